"""Reading a corpus of any format, from any number of files."""

from collections.abc import Iterable, Iterator
from typing import Any

from segcrf.corpus import doubts
from segcrf.corpus.brat import pair_files
from segcrf.corpus.context import Context, Entry
from segcrf.corpus.formats import read_file
from segcrf.corpus.options import ReadOptions
from segcrf.corpus.report import Repair, Report, logger
from segcrf.corpus.source import display_name, find_files, load_source
from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.support.files import PathLike


def read(source: PathLike | Iterable[PathLike], **options: Any) -> Iterator[Document]:
    """Read the documents of a labelled corpus, detecting each file's format, layout and encoding.

    All of it is read and checked before the first document is given. What was chosen, repaired or doubted goes to
    the `segcrf` logger.

    Args:
        source: A file, gzipped or not; a folder; `-` for standard input; or several of these.
        **options: Overrides, as on the command line: `format`, `encoding`, `columns`, `label_names`, `labels`,
            `overlaps`, `offsets` and `empty`.

    Raises:
        SegcrfError: The corpus is malformed or ambiguous, or has no document.
    """
    return (entry.document for entry in read_entries(source, ReadOptions(**options), Report()))


def read_entries(source: PathLike | Iterable[PathLike], options: ReadOptions, report: Report) -> list[Entry]:
    """Read every document with its place, and count the repairs in `report`."""
    files = find_files(source)
    if options.format in (None, "brat"):
        files = pair_files(files, report)
    entries: list[Entry] = []
    records: list[Entry] = []
    for path in files:
        context = Context(load_source(path, options.encoding), options, report)
        found = [entry for entry in read_file(context) if _is_kept(entry, options, report)]
        if len(files) > 1 and path.suffix != ".ann" and not found:
            logger.warning("%s has no documents.", context.name)
        entries += found
        # In a column file every token was given a tag, and a short sentence often recurs with another meaning.
        records += [entry for entry in found if not entry.lines]
    report.log()
    if not entries:
        names = ", ".join(map(display_name, files[:3])) or "The list of files"
        raise SegcrfError(f"{names}: there are no documents to read. Give a file with labelled text.")
    doubts.check_labels(report.labels, options)
    doubts.warn_of_empty_runs(records)
    doubts.warn_of_shifted_offsets(records)
    doubts.warn_of_conflicts(records)
    return entries


def _is_kept(entry: Entry, options: ReadOptions, report: Report) -> bool:
    if entry.labelled or options.empty == "keep":
        return True
    report.note(Repair.EMPTY_RECORDS, entry.place)
    return False
