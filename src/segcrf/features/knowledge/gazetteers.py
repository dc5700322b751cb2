"""Gazetteer files: lists of names, one a line."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from segcrf.corpus.source import load_source
from segcrf.errors import SegcrfError
from segcrf.support.files import PathLike, atomic_write

logger = logging.getLogger(__name__)

# How a spreadsheet saves a cell that holds a comma or a quote.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# In a name, a comma comes before a space or between digits.
_CELL_BREAK = re.compile(r"[,;](?!\s)(?!(?<=\d,)\d)")


def read_gazetteer(path: PathLike) -> list[str]:
    """Read the distinct entries of a list, plain or gzipped, in order and without the space around them."""
    source = load_source(Path(path))
    if source.encoding != "utf-8":
        logger.info("Read %s as %s.", path, source.encoding)
    entries: dict[str, None] = {}
    all_in_cells = True
    for number, line in enumerate(source.lines(), 1):
        entry = line.lstrip("\ufeff").strip()  # Lists are often joined with `cat`, byte order marks and all.
        if "\t" in entry:
            raise SegcrfError(
                f"{path}, line {number}: several columns, with a tab between them. "
                "A gazetteer has one entry a line: keep only the column of names."
            )
        if quoted := _QUOTED.fullmatch(entry):
            entry = quoted[1].replace('""', '"').strip()
        if entry:
            entries[entry] = None
            all_in_cells = all_in_cells and not quoted and bool(_CELL_BREAK.search(entry))
    if all_in_cells and len(entries) > 1:
        raise SegcrfError(
            f"{path}: every line has several columns, with a comma or semicolon between them. "
            "Keep only the column of names or, if each line is one name, put it in double quotes."
        )
    if not entries:
        raise SegcrfError(f"{path}: there are no entries in it. Give a list with one entry a line.")
    return list(entries)


def write_gazetteer(entries: Iterable[str], path: PathLike) -> None:
    """Write one entry a line, as UTF-8."""
    with atomic_write(path) as file:
        file.writelines(f"{entry}\n".encode() for entry in entries)
