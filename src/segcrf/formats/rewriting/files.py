"""Choosing how a file is rewritten."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from segcrf.errors import SegcrfError
from segcrf.formats.catalog.brat import BratReader
from segcrf.formats.catalog.conll import ColumnReader
from segcrf.formats.catalog.conllu import ConlluReader
from segcrf.formats.catalog.csv import CsvReader
from segcrf.formats.catalog.docbin import DocBinReader
from segcrf.formats.catalog.parquet import ParquetReader
from segcrf.formats.catalog.pubtator import PubTatorReader
from segcrf.formats.catalog.text import TextReader
from segcrf.formats.catalog.webanno import WebAnnoReader
from segcrf.formats.catalog.xml import XmlReader
from segcrf.formats.json_records import JsonReader
from segcrf.formats.parts import Reader
from segcrf.formats.rewriting.binary import rewrite_docbin, rewrite_parquet
from segcrf.formats.rewriting.conllu import rewrite_conllu
from segcrf.formats.rewriting.json import rewrite_json
from segcrf.formats.rewriting.lines import rewrite_columns, rewrite_csv, rewrite_text
from segcrf.formats.rewriting.pages import Censor
from segcrf.formats.rewriting.standoff import rewrite_brat, rewrite_pubtator
from segcrf.formats.rewriting.webanno import rewrite_webanno
from segcrf.formats.rewriting.xml import rewrite_xml

_REWRITERS: dict[Any, Callable[[Any, Censor], Iterator[bytes]]] = {
    TextReader: rewrite_text,
    CsvReader: rewrite_csv,
    ColumnReader: rewrite_columns,
    JsonReader: rewrite_json,
    ParquetReader: rewrite_parquet,
    DocBinReader: rewrite_docbin,
    ConlluReader: rewrite_conllu,
    WebAnnoReader: rewrite_webanno,
    PubTatorReader: rewrite_pubtator,
    XmlReader: rewrite_xml,
}


def rewrite(reader: Reader, censor: Censor) -> dict[Path, Iterable[bytes]]:
    """Give the new content of each file that the reader reads. A bad record raises, and none of it is given."""
    if isinstance(reader, BratReader):
        return rewrite_brat(reader, censor)
    for kind, rewriter in _REWRITERS.items():
        if isinstance(reader, kind):
            return {reader.source.path: rewriter(reader, censor)}
    raise SegcrfError(f"{reader.source.name}: {reader.title} cannot be redacted. Convert it to JSON Lines first.")
