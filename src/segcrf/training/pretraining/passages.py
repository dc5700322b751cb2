"""Cutting text into the passages that pretraining reads."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import TypeAlias

from segcrf.corpus.collecting import collect
from segcrf.corpus.unlabelled import stream_documents
from segcrf.document import Document, Tokenizer
from segcrf.errors import SegcrfError
from segcrf.formats import Reading, ReadOptions
from segcrf.formats.detection import find_files
from segcrf.support.files import PathLike
from segcrf.training.data import MAX_LABELS
from segcrf.training.examples import cut_down
from segcrf.training.holding import count_labels

Group: TypeAlias = tuple[tuple[str, ...], list[Document]]
"""The labels of a corpus, and the passages of one of its shards."""

# Enough for a name's other mentions. The cost of an encoder's attention grows with it.
_PASSAGE_TOKENS = 160
_SHARD_TOKENS = 16_000
_SENTENCE_ENDS = frozenset(".!?。！？।")


class Sources:
    """The paths of the text and of the labelled corpora. Of the options for the corpora, few apply to the text."""

    def __init__(
        self, text: PathLike | Iterable[PathLike], labelled: PathLike | Iterable[PathLike], options: ReadOptions
    ) -> None:
        self.text, self.labelled = (
            [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
            for paths in (text, labelled)
        )
        self._options = options

    def read(self) -> tuple[list[Document], Iterator[Group]]:
        """Check the corpora and the start of the text. Return that start, and a stream of all, the corpora first."""
        options, tokenizer = self._options, Tokenizer()
        shared = ReadOptions(encoding=options.encoding, text_field=options.text_field)
        reading = Reading(shared if self.labelled else options)
        documents = stream_documents(find_files(self.text, reading), tokenizer, reading)
        corpora = [group for path in self.labelled for group in self._corpus(path, tokenizer)]
        text = group_passages(map(find_sentences, documents))
        if not (first := list(islice(text, 1))):
            raise SegcrfError(f"{', '.join(self.text[:3]) or 'The list of files'}: there is no text to pretrain on.")
        return first[0], chain(corpora, (((), passages) for passages in chain(first, text)))

    def _corpus(self, path: str, tokenizer: Tokenizer) -> Iterator[Group]:
        cut = (
            record.document.cut(tokenizer, keep_spans=True).plain for record in collect(path, Reading(self._options))
        )
        documents = list(filter(len, cut))
        labels = tuple(sorted(count_labels(documents)))
        if not 0 < len(labels) <= MAX_LABELS:
            raise SegcrfError(f"{path} has {len(labels):,} labels, and needs from 1 to {MAX_LABELS}. Check --columns.")
        return ((labels, passages) for passages in group_passages(documents))


def find_sentences(document: Document) -> Document:
    """Cut unlabelled paragraphs into sentences, as most training data is. A wrong cut does no harm."""
    pairs = enumerate(pairwise(document.tokens), 1)
    found = (place for place, (end, word) in pairs if end in _SENTENCE_ENDS and word.isalpha() and not word.islower())
    return Document(document.tokens, sentence_starts=sorted({*document.sentence_starts, *found}))


def group_passages(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Yield the passages of each shard."""
    group, tokens = list[Document](), 0
    for document in documents:
        for passage in cut_down(document, _PASSAGE_TOKENS):
            group.append(passage)
            if (tokens := tokens + len(passage)) >= _SHARD_TOKENS:
                yield group
                group, tokens = [], 0
    if group:
        yield group
