"""Reading a corpus of any format."""

from collections.abc import Iterable, Iterator
from typing import Any

from segcrf.corpus.columns import read_columns
from segcrf.corpus.context import Context, Entry
from segcrf.corpus.options import ReadOptions
from segcrf.corpus.report import Report
from segcrf.corpus.source import find_files, load_source
from segcrf.document import Document
from segcrf.files import PathLike


def read(source: PathLike | Iterable[PathLike], **options: Any) -> Iterator[Document]:
    """Read the documents of a labelled corpus."""
    return (entry.document for entry in read_entries(source, ReadOptions(**options), Report()))


def read_entries(source: PathLike | Iterable[PathLike], options: ReadOptions, report: Report) -> Iterator[Entry]:
    for path in find_files(source):
        yield from read_columns(Context(load_source(path, options.encoding), options, report))
    report.log()
