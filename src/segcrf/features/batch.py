"""Several documents as flat arrays."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.document import Document
from segcrf.features.characters import Characters, characters_of
from segcrf.features.keys import Indices
from segcrf.jit import compiled


class Batch(NamedTuple):
    """Documents laid end to end. Tokens are counted from the start of the batch.

    Attributes:
        documents: Each with its tokens settled.
        text: All their texts.
        characters: The same, for compiled code.
        ranges: [tokens, 2]; each token's start and end in `characters`.
        sentence_bounds: [sentences + 1]; the first token of each sentence, then the number of tokens.
        document_bounds: [documents + 1]; the same for documents.
        text_starts: [documents + 1]; the first character of each document, then the number of characters.
    """

    documents: Sequence[Document]
    text: str
    characters: Characters
    ranges: Indices
    sentence_bounds: Indices
    document_bounds: Indices
    text_starts: Indices

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Batch":
        texts = [document.text for document in documents]
        offsets = [document.offsets for document in documents]
        bounds = [0, *accumulate(len(each) // 2 for each in offsets)]
        starts = [
            first + start for first, each in zip(bounds, documents, strict=False) for start in each.sentence_starts
        ]
        document_bounds = np.array(bounds, np.int64)
        text_starts = np.array([0, *accumulate(map(len, texts))], np.int64)
        ranges = _shift_offsets(np.frombuffer(b"".join(offsets), np.intc), document_bounds, text_starts)
        sentence_bounds = np.array([*starts, bounds[-1]], np.int64)
        text = "".join(texts)
        return cls(documents, text, characters_of(text), ranges, sentence_bounds, document_bounds, text_starts)

    @property
    def sentences(self) -> Indices:
        """[sentences, 2]; the range of each in tokens, as the lattice takes them."""
        sentences = np.empty((len(self.sentence_bounds) - 1, 2), np.int64)
        sentences[:, 0], sentences[:, 1] = self.sentence_bounds[:-1], self.sentence_bounds[1:]
        return sentences


@compiled
def _shift_offsets(offsets: NDArray[np.intc], document_bounds: Indices, text_starts: Indices) -> Indices:
    ranges = np.empty((len(offsets) // 2, 2), np.int64)
    for document in range(len(text_starts) - 1):
        for token in range(document_bounds[document], document_bounds[document + 1]):
            ranges[token, 0] = offsets[2 * token] + text_starts[document]
            ranges[token, 1] = offsets[2 * token + 1] + text_starts[document]
    return ranges
