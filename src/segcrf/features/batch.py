"""Several documents as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.document import Document
from segcrf.features.characters import Characters, characters_of
from segcrf.features.keys import Indices
from segcrf.support.jit import compiled


class Batch(NamedTuple):
    """Documents laid end to end. Tokens are counted from the start of the batch.

    Attributes:
        documents: Each with its tokens settled. The rest describes their `plain` forms.
        text: All their texts.
        characters: The same, for compiled code.
        ranges: [tokens, 2]; each token's start and end in `characters`.
        sentence_bounds: [sentences + 1]; the first token of each sentence, then the number of tokens.
        document_bounds: [documents + 1]; the same for documents.
        text_starts: [documents + 1]; the first character of each document, then the number of characters.
        matches: [matches, 3]; the spans that a model's rules fix, in order: first token, token after the last, label.
    """

    documents: Sequence[Document]
    text: str
    characters: Characters
    ranges: Indices
    sentence_bounds: Indices
    document_bounds: Indices
    text_starts: Indices
    matches: Indices = np.empty((0, 3), np.int64)

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Batch":
        texts, offsets = [], []
        starts: list[int] = []
        sizes: list[int] = []
        for whole in documents:
            document = whole.plain
            texts.append(text := document.text)
            offsets.append(own_offsets := document.offsets)
            starts += (own_starts := document.sentence_starts)
            sizes += len(text), len(own_offsets) // 2, len(own_starts)
        places = _join(np.frombuffer(b"".join(offsets), np.intc), np.array(starts, np.int64), np.array(sizes, np.int64))
        text = "".join(texts)
        return cls(documents, text, characters_of(text), *places)

    @property
    def sentences(self) -> Indices:
        """[sentences, 2]; the range of each in tokens, as the lattice takes them."""
        bounds = self.sentence_bounds
        return bounds[None] if len(bounds) == 2 else _ranges_between(bounds)


@compiled
def _join(offsets: NDArray[np.intc], starts: Indices, sizes: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """Make the tokens and bounds of a `Batch`, given each document's numbers of characters, tokens and sentences."""
    count = len(sizes) // 3
    ranges, sentence_bounds = np.empty((len(offsets) // 2, 2), np.int64), np.empty(len(starts) + 1, np.int64)
    document_bounds, text_starts = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    characters = tokens = sentences = 0
    for document in range(count):
        text_starts[document], document_bounds[document] = characters, tokens
        for token in range(tokens, tokens + sizes[3 * document + 1]):
            ranges[token, 0], ranges[token, 1] = offsets[2 * token] + characters, offsets[2 * token + 1] + characters
        for sentence in range(sentences, sentences + sizes[3 * document + 2]):
            sentence_bounds[sentence] = starts[sentence] + tokens
        characters += sizes[3 * document]
        tokens += sizes[3 * document + 1]
        sentences += sizes[3 * document + 2]
    text_starts[count], document_bounds[count], sentence_bounds[sentences] = characters, tokens, tokens
    return ranges, sentence_bounds, document_bounds, text_starts


@compiled
def _ranges_between(bounds: Indices) -> Indices:
    ranges = np.empty((len(bounds) - 1, 2), np.int64)
    for index in range(len(ranges)):
        ranges[index, 0], ranges[index, 1] = bounds[index], bounds[index + 1]
    return ranges
