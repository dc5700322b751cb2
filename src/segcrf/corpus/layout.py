"""The layout of a column file, and what each of its lines is."""

import csv
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from reprlib import repr as brief
from typing import TypeAlias

from segcrf.document.tags import has_prefix
from segcrf.errors import SegcrfError

Row: TypeAlias = list[str]

DOCUMENT_START = "-DOCSTART-"
ROLES = ("token", "tag", "sentence", "document", "_")
"""Column names with a meaning. Any other names a token feature."""
SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}
CLEAN_TAG = re.compile(r"O|[BIESLUM]-\S+")

_WHITE_SPACE = " \t\xa0\u3000"
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b", re.IGNORECASE)
_METADATA = re.compile(r"#\s*\w[\w.:]*( id)? =( |$)")  # Such as `# sent_id = 0`, whose last word only looks like a tag.


class Mark(Enum):
    """A line that holds no token."""

    BLANK = auto()
    DOCUMENT = auto()
    COMMENT = auto()  # A title or a header too.


@dataclass(frozen=True)
class Layout:
    """How to read the lines of one column file.

    Attributes:
        separator: One of `SEPARATORS`. A space stands for any run of spaces.
        names: For each column, one of `ROLES` or a feature's name.
        quoted: Whether `"` quotes a cell, as in CSV.
        preamble: The title and header lines, which are skipped wherever they recur.
        plain_tags: The tags without a prefix that were seen, by which a token such as `#` is told from a comment.
        doubt: A warning about the preamble, or an empty string.
    """

    separator: str
    names: tuple[str, ...]
    quoted: bool = False
    preamble: frozenset[str] = frozenset()
    plain_tags: frozenset[str] = frozenset()
    doubt: str = ""

    @cached_property
    def token(self) -> int:
        return self.names.index("token")

    @cached_property
    def tag(self) -> int | None:
        return self.column("tag")

    @cached_property
    def _unusual(self) -> Callable[[str], object]:
        """Find whatever keeps a line from being just its cells, which nearly every line is."""
        spaces = "".join(sorted(set(_WHITE_SPACE) - {self.separator}))
        return re.compile(f'[#"\ufeff{spaces}]|{DOCUMENT_START}').search

    def column(self, name: str) -> int | None:
        return self.names.index(name) if name in self.names else None

    def parse(self, line: str) -> Row | Mark:
        """Give a token's cells, one for each of `names`, or else what kind of line this is.

        Raises:
            SegcrfError: The row is malformed. The message leaves the place to the caller.
        """
        cells = line.split(self.separator)
        if len(cells) == len(self.names) and all(cells) and not self._unusual(line) and line not in self.preamble:
            return cells
        line = without_bom(line)
        cells = split_cells(line, self.separator, self.quoted)
        if is_blank(cells):
            return Mark.BLANK
        if DOCUMENT_START in line and starts_document(cells):
            return Mark.DOCUMENT
        if line in self.preamble:
            return Mark.COMMENT
        if cells[0].startswith("#") and not self._is_token(line, cells):
            return Mark.DOCUMENT if _NEW_DOCUMENT.match(" ".join(cells)) else Mark.COMMENT
        if len(cells) != len(self.names):
            cells = self._fit(line, cells)
        if not cells[self.token]:
            raise SegcrfError(f"the row {brief(line)} has no token. Fill it in, or delete the row.")
        if self.tag is not None and not cells[self.tag].strip():
            raise SegcrfError(f"the row {brief(line)} has no tag. Write O for a token outside every span.")
        return cells

    def features(self, rows: Iterable[Row]) -> list[dict[str, str]] | None:
        """Take the named extra columns, if there are any."""
        named = [(name, index) for index, name in enumerate(self.names) if name not in ROLES]
        return [{name: row[index] for name, index in named} for row in rows] if named else None

    def _is_token(self, line: str, cells: Row) -> bool:
        if self.separator != "\t" and _METADATA.match(line):
            return False
        fits = len(cells) >= len(self.names) and is_blank(cells[len(self.names) :])
        if self.tag is None:
            return fits and " " not in cells[0] and not _NEW_DOCUMENT.match(line)
        if not fits:  # If it has a tag it is a faulty row, to be reported, and not a comment, to be lost.
            return self.token == 0 and len(cells) < len(self.names) and bool(CLEAN_TAG.fullmatch(cells[-1]))
        tag = cells[self.tag]
        if looks_like_tag(tag) or tag in self.plain_tags:
            return True
        return bool(self.plain_tags and tag and re.fullmatch(r"#\S+", cells[0]))

    def _fit(self, line: str, cells: Row) -> Row:
        """Mend a row of the wrong width, where only one reading is possible."""
        width = len(self.names)
        if len(cells) > width and is_blank(cells[width:]):
            return cells[:width]
        if self.separator == "\t" and self.tag is not None:
            filled = [cell for cell in cells if cell] if len(cells) > 1 else split_cells(line, " ", quoted=False)
            if len(filled) == width and CLEAN_TAG.fullmatch(filled[self.tag]):
                return filled
        raise SegcrfError(
            f"the row {brief(line)} has {len(cells)} column{'s' * (len(cells) != 1)}, and the others have {width} "
            f"({','.join(self.names)}, separated by {SEPARATORS[self.separator]}). Correct the row."
        )

    def __str__(self) -> str:
        header = ", under a title or header" if self.preamble else ""
        kind = "CSV" if self.quoted else "columns"
        return f"{kind} {','.join(self.names)} (separated by {SEPARATORS[self.separator]}{header})"


def split_cells(line: str, separator: str, quoted: bool) -> Row:
    """Cut a line into cells, without the spaces around them. A no-break space never separates."""
    if separator == " ":
        line = line.strip("\t ")
        if "\t" not in line:
            cells = line.split(" ")
            return [cell for cell in cells if cell] if "  " in line else cells
        separator = "\t"
    cells = _unquote(line, separator) if quoted and '"' in line else line.split(separator)
    # A cell of nothing but spaces stays as it is, since a space can be a token.
    return [cell.strip(" ") or cell for cell in cells] if " " in line else cells


def _unquote(line: str, separator: str) -> Row:
    """Parse one line alone, so that a bare `"` is a token and never swallows the rows below it."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(separator)


def without_bom(line: str) -> str:
    """Drop the byte-order mark that a file keeps when it is joined to another, unless it is a whole token."""
    return line[1:] if line.startswith("\ufeff") and line[1:2] not in SEPARATORS else line


def is_blank(cells: Row) -> bool:
    return not "".join(cells).strip()


def starts_document(cells: Row) -> bool:
    return any(cell.split(maxsplit=1)[:1] == [DOCUMENT_START] for cell in cells)


def looks_like_tag(cell: str) -> bool:
    """Whether this is `O` or has a prefix, however sloppily typed."""
    return cell in ("O", "o", "0") or has_prefix(cell)
