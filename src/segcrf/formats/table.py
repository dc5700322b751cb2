"""The one sniffer: a file's first lines as a table, with its separator, quoting, title and header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from segcrf.errors import SegcrfError, brief
from segcrf.formats.cells import (
    CLEAN_TAG,
    DOCUMENT_START,
    Row,
    is_blank,
    looks_like_tag,
    split_cells,
    starts_document,
    without_bom,
)
from segcrf.formats.layers import declared_names
from segcrf.formats.source import Source

MAX_COLUMNS = 1000
_MAX_TITLE_LINES = 10
_GLANCED_LINES = 100
_SEPARATORS_OF = {None: "\t,;| ", "csv": "\t,;|", "conll": "\t "}
_HEADINGS = re.compile(
    r"(?P<token>(token|word|form|char|character)s?)"
    r"|(?P<tag>(ner?|bio|iob2?|entity|gold|chunk)(tags?|labels?)?|tags?|labels?|entities|class)"
    r"|(?P<sentence>sent(ence)?(id|idx|index|no|nr|num|number)?)"
    r"|(?P<document>(doc|document|article|file)(id|idx|index|no|nr|num|number|name)?)"
    r"|(?P<other>[ux]?pos(tags?)?|lemma|id|index)"
)
_QUOTED_BETWEEN_TABS = re.compile(r'(?<![^\t\n])"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)')


class Header(NamedTuple):
    """A line of headings. Each has a role, which is `text`, a group of `_HEADINGS`, or empty."""

    position: int
    separator: str
    cells: Row
    roles: list[str]

    @property
    def known(self) -> int:
        return len(set(self.roles) - {""})


class _Line(NamedTuple):
    text: str
    cells: Row
    after_gap: bool


class Table:
    """What can be seen of a file before its columns have names.

    Attributes:
        header: The line that names the text or several kinds of column, if there is one.
        declared: The columns' names, if the file begins as one with layers is written.
        preamble: The lines of the title and the header.
        doubt: A warning if those were only guessed, or an empty string.
        columns: [width][rows], without those, comments and rows of another width.
        roles: For each column, what its heading says of it.
        breaks: How many of the rows follow a blank line, a comment or a document boundary.
        regularity: The share of the rows that have the table's width.
    """

    def __init__(self, source: Source, most_rows: int | None = None) -> None:
        format, lines = source.options.format, list(map(without_bom, source.sample))
        content = [line for line in lines if line.strip() and DOCUMENT_START not in line]
        content = [line for line in content if not line.startswith("#")] or content
        self.declared = declared_names(lines)
        self.header = _find_header(lines, _SEPARATORS_OF.get(format, ""), source)
        self.separator = _choose_separator(content[:_GLANCED_LINES], format, self.header)
        self.quoted = self.separator != " " and format != "conll"
        if self.separator == "\t" and format is None:
            self.quoted = has_quoted_cells(content, source.suffix == ".csv")
        rows = self._cut(lines, most_rows)
        skipped, headings, self.doubt = self._find_preamble(lines, rows)
        self.preamble, body = frozenset(row.text for row in rows[:skipped]), rows[skipped:]
        widths = Counter(len(row.cells) for row in body)
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        self.columns = list(zip(*(row.cells for row in body if len(row.cells) == width), strict=True))
        headings = headings if len(headings) <= width else []
        while self.columns and not any(self.columns[-1]) and not any(headings[len(self.columns) - 1 :]):
            self.columns.pop()
        self.roles = headings[: len(self.columns)] if len(headings) >= len(self.columns) else [""] * len(self.columns)
        self.breaks = sum(row.after_gap for row in body[1:])
        self.regularity = widths[width] / max(len(body), 1)

    def _cut(self, lines: Sequence[str], most_rows: int | None) -> list[_Line]:
        """Keep the lines that are surely rows; if there are none, those that start with a token such as `#tag`."""
        rows: list[_Line] = []
        doubtful, after_gap = [], False
        for line in lines:
            cells = split_cells(line, self.separator, self.quoted)
            is_header = self.header is not None and cells == self.header.cells
            if is_blank(cells) or (DOCUMENT_START in line and starts_document(cells)):
                after_gap = True
            elif cells[0].startswith("#") and not is_header and (" = " in line or not CLEAN_TAG.fullmatch(cells[-1])):
                doubtful.append(_Line(line, cells, after_gap))
                after_gap = after_gap or cells[0][:2] in ("#", "# ")
            else:
                rows.append(_Line(line, cells, after_gap))
                after_gap = False
                if len(rows) == most_rows:
                    break
        return rows or [row for row in doubtful if row.cells[0][:2] not in ("#", "# ")]

    def _find_preamble(self, lines: Sequence[str], rows: Sequence[_Line]) -> tuple[int, list[str], str]:
        """Count the title and header rows; give the headings' roles, and a warning if these were only guessed."""
        texts = [row.text for row in rows[:_MAX_TITLE_LINES]]
        header = self.header
        if header and header.known > 1 and header.separator == self.separator and lines[header.position] in texts:
            return texts.index(lines[header.position]) + 1, header.roles, ""
        tagged = [any(map(looks_like_tag, row.cells)) for row in rows[:_GLANCED_LINES]]
        first = tagged.index(True) if True in tagged[:_MAX_TITLE_LINES] else 0
        if first and all(tagged[first:]) and _is_title_or_header(rows[first - 1], rows[first:]):
            doubt = f"skipped {', '.join(map(brief, texts[:first]))} as a title or header, for it has no tag."
            return first, [_role(cell, "text") for cell in rows[first - 1].cells], doubt
        return 0, [], ""


def glance(source: Source) -> Table:
    """Enough of a table to tell whether it is one."""
    return Table(source, _GLANCED_LINES)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise SegcrfError(f"the rows have more than {MAX_COLUMNS:,} columns. Keep only those that are needed.")


def _find_header(lines: Sequence[str], separators: str, source: Source) -> Header | None:
    candidates = ((at, line) for at, line in enumerate(lines) if line.strip() and not line.startswith("# "))
    for position, line in islice(candidates, _MAX_TITLE_LINES):
        for separator in separators:
            if separator not in line and separator != ("\t" if source.suffix == ".tsv" else ","):
                continue
            cells = split_cells(line, separator, quoted=True)
            header = Header(position, separator, cells, [_role(cell, source.options.text_field) for cell in cells])
            # Between spaces, any sentence may have a word or two that could be headings.
            is_header = header.known > max(1, len(cells) / 2 * (separator == " "))
            if is_header or ("text" in header.roles and separator != " "):
                above = (cell for title in lines[:position] for cell in split_cells(title, separator, quoted=True))
                return None if any(map(CLEAN_TAG.fullmatch, [*cells, *above])) else header
    return None


def _role(heading: str, text_field: str) -> str:
    if heading.casefold() == text_field.casefold():
        return "text"
    match = _HEADINGS.fullmatch(re.sub(r"[\W_]", "", heading.lower())) if len(heading) < 30 else None
    return str(match.lastgroup) if match else ""


def _choose_separator(lines: Sequence[str], format: str | None, header: Header | None) -> str:
    if 2 * sum("\t" in line.strip("\t") for line in lines) > len(lines) and not (header and header.separator in ",;|"):
        return "\t"
    if format == "conll":
        return " "
    if header and header.separator != " ":
        return header.separator
    scores = {separator: _score(lines, separator) for separator in ",;|"}
    best = max(scores, key=scores.__getitem__)
    # Spaces lose a close contest: they would cut `Mira, B-PER` evenly too, and leave the comma on the token.
    return best if format == "csv" or (scores[best] >= 0.5 and scores[best] >= 0.9 * _score(lines, " ")) else " "


def _score(lines: Sequence[str], separator: str) -> float:
    """Add the share of rows of one width to the share that have a tag as a cell."""
    rows = [split_cells(line, separator, quoted=separator != " ") for line in lines]
    filled = [row for row in rows if not is_blank(row)]
    split = [row for row in filled if sum(map(bool, row)) > 1]
    even = max(Counter(map(len, split)).values(), default=0)
    return (even + sum(any(map(looks_like_tag, row)) for row in split)) / max(len(filled), 1)


def has_quoted_cells(lines: Sequence[str], is_named_csv: bool) -> bool:
    """Between tabs a quote is text, unless a spreadsheet has evidently quoted the cells."""
    text = "\n".join(lines)
    rest = _QUOTED_BETWEEN_TABS.sub("", text)
    # One with a tab in it may as well be two stray quotes with whole rows between them.
    cells = [cell[1:-1] for cell in _QUOTED_BETWEEN_TABS.findall(text) if "\t" not in cell]
    needed = '"\n' if "," in rest else '"\n,'
    is_evident = is_named_csv or len(cells) > len(lines) or any(mark in cell for cell in cells for mark in needed)
    return (is_evident or "," in cells) and not re.search(r'(?<![^\t\n])"', rest)


def _is_title_or_header(line: _Line, body: Sequence[_Line]) -> bool:
    """Tell a line of words from a first row whose tag is missing or mistyped, which has to be an error."""
    model = body[0].cells
    tags = {cell for row in body for cell in row.cells if CLEAN_TAG.fullmatch(cell)}
    if tags <= {"O"}:  # Labels may have no prefix here, and then any word could be one.
        return False
    if len(line.cells) != len(model) or sum(map(bool, line.cells)) == 1:
        return body[0].after_gap or len(line.text.split()) > len(model)
    heading = line.cells[max(index for index, cell in enumerate(model) if looks_like_tag(cell))]
    is_word = heading.replace("_", "").replace(" ", "").isalpha() and not heading.isupper()
    return bool(_role(heading, "")) or (is_word and heading.casefold() not in {tag[2:].casefold() for tag in tags})
