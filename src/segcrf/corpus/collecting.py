"""Collecting the records of any number of files, with their labels."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from segcrf.corpus import doubts
from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.formats import Reader, Reading, ReadOptions, Record, Source
from segcrf.formats.decoding import display_name
from segcrf.formats.detection import announce, detect, find_files, sound_records
from segcrf.formats.labelling import Labeller
from segcrf.formats.report import Repair
from segcrf.support.files import PathLike

logger = logging.getLogger(__name__)

EMPTY = Repair("empty_records", "Records skipped because they have no span")


def read(source: PathLike | Iterable[PathLike], **options: Any) -> Iterator[Document]:
    """Read the documents of a labelled corpus, detecting each file's format.

    All of it is read and checked before the first document is given. The formats that were detected, any repairs and
    any warnings go to the `segcrf` logger.

    Args:
        source: A file, gzipped or not; a folder; `-` for standard input; or several of these.
        **options: The command line's flags for reading, such as `format`, `encoding`, `columns` or `label_names`.

    Raises:
        SegcrfError: The corpus is malformed or ambiguous, has no labels, or has no document.
    """
    return (record.document for record in collect(source, Reading(ReadOptions(**options))))


def collect(paths: PathLike | Iterable[PathLike], reading: Reading, *, needs_labels: bool = True) -> list[Record]:
    """Read every record, and put its spans in its document. `needs_labels` refuses mere text, and no text at all."""
    reading = replace(reading, is_corpus=True)
    files, records = find_files(paths, reading), list[Record]()
    for path in files:
        reader = announce(detect(Source(path, reading)))
        found = list(sound_records(reader))
        if not found and (len(files) > 1 or not needs_labels):
            logger.warning("%s has no documents.", reader.source.name)
        records += _label(found, reader, needs_labels)
    reading.report.log()
    if needs_labels and not records:
        names = ", ".join(map(display_name, files[:3])) or "The list of files"
        raise SegcrfError(f"{names}: there are no documents to read. Give a file with labelled text.")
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
    for record, document in Labeller(reader.source.reading).label(records):
        if record.is_marked or reader.options.empty == "keep":
            # Other fields may describe the labels as they were, or have been read into the document.
            kept = {name.lower(): value for name, value in record.fields.items() if name.lower() in ("id", "meta")}
            yield replace(record, document=document, fields=kept, labels=None)
        else:
            reader.report.note(EMPTY, record.place)
