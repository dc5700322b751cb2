"""The columns of a file with one token a row, and what each of its lines is."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import product

from segcrf.errors import SegcrfError, brief
from segcrf.formats.cells import (
    CLEAN_TAG,
    DOCUMENT_START,
    SEPARATORS,
    Row,
    is_blank,
    looks_like_tag,
    split_cells,
    starts_document,
    without_bom,
)
from segcrf.formats.layers import OUTSIDE_CELLS
from segcrf.formats.options import split_names
from segcrf.formats.roles import name_columns
from segcrf.formats.source import Reading
from segcrf.formats.table import Table, check_width

NEW_DOCUMENT = re.compile(r"#\s*newdoc\b", re.IGNORECASE)
_ROLES = ("token", "tag", "sentence", "document", "_")
_METADATA = re.compile(r"#\s*\w[\w.:]*( id)? =( |$)")  # Such as `# sent_id = 0`, whose last word only looks like a tag.


class Mark(Enum):
    """A line that holds no token."""

    BLANK = auto()
    DOCUMENT = auto()
    COMMENT = auto()  # A title or a header too.


class Columns:
    """How to read the lines of one column file.

    Attributes:
        names: For each column, one of `_ROLES` or a feature's name.
        token, tag, sentence, document: The index of that column; all but the first may be None.
        layers: The index of each column of tags. The first is `tag`.
        features: The name and index of each other named column.

    Args:
        is_guess: Whether the names were worked out for a corpus, from a sample that may not have shown every layer.
    """

    def __init__(self, table: Table, names: Sequence[str], is_guess: bool) -> None:
        self.names, self.separator, self.quoted, self.preamble = names, table.separator, table.quoted, table.preamble
        self.token = names.index("token")
        self.tag, self.sentence, self.document = (names.index(role) if role in names else None for role in _ROLES[1:4])
        self.layers = [index for index, name in enumerate(names) if name == "tag"]
        self.features = [(name, index) for index, name in enumerate(names) if name not in _ROLES]
        tags = table.columns[self.tag] if table.columns and self.tag is not None else ()
        self._plain_tags = {tag for tag in set(tags) if tag and not looks_like_tag(tag)}
        ignored = (index for index, name in enumerate(names) if is_guess and name == "_")
        self._unseen = [index for index in ignored if OUTSIDE_CELLS.issuperset(table.columns[index])]
        # Whatever keeps a line from being just its cells, which nearly every line is.
        spaces = " \t\xa0\u3000".replace(self.separator, "")
        self._is_unusual = re.compile(f'[#"\ufeff{spaces}]|{DOCUMENT_START}').search

    @classmethod
    def of(cls, table: Table, reading: Reading) -> "Columns":
        """Take the user's `--columns`, or else a model's where they fit the table, or else those that it shows."""
        check_width(len(table.columns))

        def named(given: str | Sequence[str] | None) -> Columns:
            names = name_columns(table, split_names(given), wants_tags=reading.is_corpus)
            return cls(table, names, is_guess=reading.is_corpus and not given and not table.declared)

        if reading.options.columns or not reading.model_columns:
            return named(reading.options.columns)
        try:
            remembered = named(reading.model_columns)
        except SegcrfError:
            return named(None)
        with suppress(SegcrfError):
            shown = named(None)
            if not remembered.features and (
                shown.tag == remembered.token or (shown.tag is None) > (remembered.tag is None)
            ):
                return shown
        return remembered

    def parse(self, line: str) -> Row | Mark:
        """Give a row's cells, one for each of `names`, or else what kind of line this is. Its token may be empty."""
        cells = line.split(self.separator)
        if len(cells) == len(self.names) and all(cells) and not self._is_unusual(line) and line not in self.preamble:
            return cells
        line = without_bom(line)
        cells = split_cells(line, self.separator, self.quoted)
        if is_blank(cells):
            return Mark.BLANK
        if DOCUMENT_START in line and starts_document(cells):
            return Mark.DOCUMENT
        if line in self.preamble:
            return Mark.COMMENT
        if cells[0].startswith("#") and not self._is_row(line, cells):
            return Mark.DOCUMENT if NEW_DOCUMENT.match(" ".join(cells)) else Mark.COMMENT
        if len(cells) != len(self.names):
            cells = self._fit(line, cells)
        if self.tag is not None and not cells[self.tag].strip():
            raise SegcrfError(f"the row {brief(line)} has no tag. Write O for a token outside every span.")
        return cells

    def check_ignored(self, rows: Mapping[int, Row]) -> None:
        """Refuse a tag in a column that was ignored for having none. The `rows` are by the number of their line."""
        for index, (number, row) in product(self._unseen, rows.items()):
            if row[index] not in OUTSIDE_CELLS and CLEAN_TAG.fullmatch(row[index]):
                with_it = ",".join([*self.names[:index], "tag", *self.names[index + 1 :]])
                raise SegcrfError(
                    f"column {index + 1} has its first tag only on line {number}, too late to tell what it holds. "
                    f"To read it, give --columns {with_it}. To ignore it, give --columns {','.join(self.names)}."
                )

    def _is_row(self, line: str, cells: Row) -> bool:
        """Tell a token that starts with `#` from a comment. A faulty row must be reported, and not lost as one."""
        fits = len(cells) >= len(self.names) and is_blank(cells[len(self.names) :])
        if self.separator != "\t" and _METADATA.match(line):
            return False
        if self.tag is None:
            return fits and " " not in cells[0] and not NEW_DOCUMENT.match(line)
        if fits and (looks_like_tag(cells[self.tag]) or cells[self.tag] in self._plain_tags):
            return True
        if self.token != 0 or NEW_DOCUMENT.match(line):
            return False
        if (len(cells) < len(self.names) or cells[0] != "#") and CLEAN_TAG.fullmatch(cells[-1]):
            return True
        # Between spaces, `#my remark` is as wide as a row.
        may_be_words = self.separator == " " and (not fits or (cells[-1].islower() and not self._plain_tags))
        return len(cells) > 1 and not may_be_words and (bool(re.fullmatch(r"#\S+", cells[0])) or cells[-1] == "#")

    def _fit(self, line: str, cells: Row) -> Row:
        """Mend a row of the wrong width, where only one reading is possible."""
        width = len(self.names)
        if len(cells) > width and is_blank(cells[width:]):
            return cells[:width]
        mended = [cell for cell in cells if cell] if len(cells) > 1 else split_cells(line, " ", quoted=False)
        if self.separator == " " and self.token == 0 and line[0].isspace():
            mended = ["", *cells]  # The token was white space.
        is_mended = len(mended) == width and self.tag is not None and CLEAN_TAG.fullmatch(mended[self.tag])
        if is_mended and not self.separator.strip():
            return mended
        raise SegcrfError(
            f"the row {brief(line)} has {len(cells)} column{'s' * (len(cells) != 1)}, and the others have {width} "
            f"({','.join(self.names)}, separated by {SEPARATORS[self.separator]}). Correct the row."
        )

    def __str__(self) -> str:
        header = ", under a title or header" if self.preamble else ""
        kind = "CSV" if self.quoted else "columns"
        return f"{kind} {','.join(self.names)} (separated by {SEPARATORS[self.separator]}{header})"
