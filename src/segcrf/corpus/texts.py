"""The documents of any files or rows, without their labels, and with raw text left uncut."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from typing import Any, NamedTuple

from segcrf.corpus.collecting import Corpus, items_of, read_rows
from segcrf.corpus.unlabelled import MOST_SENTENCES
from segcrf.document import Document, Tokenizer
from segcrf.document.schemes import OUTSIDE
from segcrf.errors import SegcrfError
from segcrf.formats import Reading, Record, Source
from segcrf.formats.detection import announce, detect, find_files, sound_records
from segcrf.formats.rows import plain
from segcrf.support.files import PathLike

_SAMPLE_CHARACTERS = 1_000_000


class Texts(NamedTuple):
    """Documents that have no spans.

    Attributes:
        labelled: For each path that was given, the name of a file under it whose spans were ignored, or None.
    """

    documents: list[Document]
    labelled: Sequence[str | None] = ()

    def sample(self, tokenizer: Tokenizer) -> list[Document]:
        """Cut enough of them, from all through, to judge their words by."""
        step = sum(len(each.text) for each in self.documents) // _SAMPLE_CHARACTERS + 1
        return [each.cut(tokenizer, keep_spans=False).plain for each in self.documents[::step]]


def read_texts(source: Corpus, reading: Reading) -> Texts:
    """Strings are paths, unless they are a column of a table. Empty texts and cells are left out."""
    items, labelled = items_of(source), []
    if hasattr(source, "tolist") and all(isinstance(plain(item), str | None) for item in items):
        items = [Document.from_text(item) for item in map(plain, items) if item]
    elif all(isinstance(item, str | os.PathLike) for item in items):
        paths, items = items, []
        labelled = [_read_path(path, reading, items) for path in paths]
    elif not all(isinstance(item, Document) for item in items):
        items = _read_rows(items, reading)
    reading.report.log()
    return Texts([_without_labels(document) for document in items if document.text.strip()], labelled)


def _read_path(path: PathLike, reading: Reading, documents: list[Document]) -> str | None:
    """Add to the `documents`, and name the first file that has spans."""
    # Unlike `Path.exists`, this takes a name that is too long.
    if isinstance(path, str) and " " in path and not os.path.exists(path):  # noqa: PTH110
        raise SegcrfError(f"There is no file {path[:60]!r}. If that is a text, give it as Document.from_text(text).")
    labelled = None
    for file in find_files(path, reading):
        records = list(sound_records(reader := announce(detect(Source(file, reading)))))
        if "text" in reader.names and reading.options.unit == "line":
            documents += _joined(record.text for record in records)
        else:
            documents += (record.document for record in records)
            labelled = labelled or (reader.source.name if any(map(_has_spans, records)) else None)
    return labelled


def _read_rows(rows: list[Any], reading: Reading) -> list[Document]:
    field = reading.options.text_field
    rows = [row for row in rows if not (isinstance(row, dict) and field in row and plain(row[field]) is None)]
    return [record.document for record in sound_records(read_rows(rows, reading))]


def _joined(lines: Iterable[str]) -> Iterator[Document]:
    """A line is a sentence, and a blank one ends a document."""
    for is_filled, group in groupby(lines, key=lambda line: bool(line.strip())):
        while is_filled and (sentences := list(islice(group, MOST_SENTENCES))):
            yield Document.from_text("\n\n".join(sentences))  # A single break may be read as wrapping.


def _has_spans(record: Record) -> bool:
    with suppress(SegcrfError):
        labels = record.labels(record) if callable(record.labels) else record.labels
        return bool(labels and (labels.annotations or set().union(*labels.layers) - {"", OUTSIDE}))
    return True


def _without_labels(document: Document) -> Document:
    if not document.has_tokens:
        return Document.from_text(document.text)
    return Document.from_text(document.text, tokens=document.tokens, sentence_starts=document.sentence_starts)
