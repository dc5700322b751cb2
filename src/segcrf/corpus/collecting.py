"""Collecting the records of any number of files, or of rows, with their labels."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from segcrf.corpus import doubts
from segcrf.document import Document
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Place, Reader, Reading, ReadOptions, Record, Source
from segcrf.formats.detection import announce, detect, find_files, sound_records
from segcrf.formats.json_records import reader_of
from segcrf.formats.labelling import Labeller
from segcrf.formats.report import UNANNOTATED, Repair
from segcrf.formats.rows import Rows
from segcrf.support.files import PathLike

logger = logging.getLogger(__name__)

Row: TypeAlias = Mapping[str, Any] | tuple[str, Mapping[str, Any]]
Corpus: TypeAlias = PathLike | Iterable[PathLike] | Iterable[Document] | Iterable[Row]

EMPTY = Repair("empty_records", "Records skipped because they have no span")


def read(source: Corpus, **options: Any) -> Iterator[Document]:
    """Read the documents of a labelled corpus, detecting each file's format.

    All of it is read and checked before the first document is given. The formats that were detected, any repairs and
    any warnings go to the `segcrf` logger.

    Args:
        source: A file, gzipped or not; a folder; `-` for standard input; or several of these. Or else records as
            dicts, in any of the JSON formats: a list of them, a Hugging Face dataset or a pandas frame.
        **options: The command line's flags for reading, such as `format`, `encoding`, `columns` or `label_names`.

    Raises:
        SegcrfError: The corpus is malformed or ambiguous, has no labels, or has no document.
    """
    if not (documents := collect_documents(source, Reading(ReadOptions(**options)))):
        raise SegcrfError("The list is empty: there are no documents to read. Give a file with labelled text.")
    return iter(documents)


def items_of(source: Corpus) -> list[Any]:
    """List its paths, rows or `Document`s."""
    if isinstance(source, Document | Mapping):
        raise TypeError(
            f"Expected a list, not one {type(source).__name__}. Put it in one, or choose a dataset's split."
        )
    given: Any = source.to_dict("records") if hasattr(source, "itertuples") else source  # type: ignore[union-attr]
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def collect_documents(source: Corpus, reading: Reading) -> list[Document]:
    return [record.document for record in collect_records(source, reading)]


def collect_records(source: Corpus, reading: Reading) -> list[Record]:
    """Read paths or rows as `collect` does, or take `Document`s as they are."""
    items = items_of(source)
    if all(isinstance(item, Document) for item in items):
        if items and reading.options != ReadOptions():
            logger.warning("Options for reading apply only to files and rows, not to the Documents that were given.")
        places = (Place("the documents", number, "record") for number in count(1))
        return [Record(place, item, gold=item.marks) for place, item in zip(places, items, strict=False)]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return collect(items, reading)
    reading = replace(reading, is_corpus=True)
    described = getattr(source, "features", None)  # By a Hugging Face dataset.
    reader = read_rows(items, reading, described.to_dict() if described else None)
    return _collect([reader], reading, needs_labels=True)


def read_rows(items: list[Any], reading: Reading, features: object = None) -> Reader:
    if not all(map(_is_row, items)):
        raise TypeError(
            f"Expected paths, dicts or Documents, not {brief(items)}. For tagged tokens, use Document.from_tags."
        )
    return reader_of(Rows(Path("the rows"), reading, items, features))


def collect(paths: PathLike | Iterable[PathLike], reading: Reading, *, needs_labels: bool = True) -> list[Record]:
    """Read every record, and put its spans in its document. `needs_labels` refuses mere text, and no text at all."""
    reading = replace(reading, is_corpus=True)
    files = find_files(paths, reading)
    return _collect((detect(Source(path, reading)) for path in files), reading, needs_labels, len(files) > 1)


def _collect(
    readers: Iterable[Reader], reading: Reading, needs_labels: bool, are_several: bool = False
) -> list[Record]:
    names, records = list[str](), list[Record]()
    for reader in map(announce, readers):
        names.append(reader.source.name)
        found = list(sound_records(reader))
        if not found and (are_several or not needs_labels):
            logger.warning("%s has no documents.", reader.source.name)
        records += _label(found, reader, needs_labels)
    reading.report.log()
    if needs_labels and not records:
        shown = ", ".join(names[:3]) or "The list of files"
        raise SegcrfError(f"{shown}: there are no documents to read. Give a file with labelled text.")
    doubts.look_over([record for record in records if record.gold is not None], reading)
    return records


def _label(records: list[Record], reader: Reader, needs_labels: bool) -> Iterator[Record]:
    if all(record.labels is None for record in records):
        if needs_labels and any(record.text.strip() for record in records):
            raise SegcrfError(
                f"{reader.source.name}: this looks like text with no labels: read as {reader.title}, it has no 'tag' "
                "column and no spans. If it has a token and its tag on each line, name those with --columns."
            )
        yield from () if needs_labels else records
        return
    for record in records:
        reader.report.note(UNANNOTATED, record.place, record.labels is None)
    for record, document in Labeller(reader.source.reading).label(records):
        if record.is_marked or reader.options.empty == "keep":
            # Other fields may describe the labels as they were, or have been read into the document.
            kept = {name.lower(): value for name, value in record.fields.items() if name.lower() in ("id", "meta")}
            yield replace(record, document=document, fields=kept, labels=None)
        else:
            reader.report.note(EMPTY, record.place)


def _is_row(item: object) -> bool:
    match item:
        case Mapping() | [str(), Mapping()]:
            return True
    return False
