"""The first lines of a column file as a table: its separator, width, title and header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from reprlib import repr as brief
from typing import NamedTuple

from segcrf.corpus.layout import (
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

_MAX_PREAMBLE = 10
_ROWS_FOR_SEPARATOR = 200
_HEADINGS = {
    "token": re.compile(r"(token|word|form|text|char|character)s?"),
    "tag": re.compile(r"(ner?|bio|iob2?|entity|gold|chunk)(tags?|labels?)?|tags?|labels?|entities|class"),
    "sentence": re.compile(r"sent(ence)?(id|idx|index|no|nr|num|number)?"),
    "document": re.compile(r"(doc|document|article|file)(id|idx|index|no|nr|num|number|name)?"),
    "other": re.compile(r"[ux]?pos(tags?)?|lemma|id|index"),
}


class _Line(NamedTuple):
    text: str
    cells: Row
    after_gap: bool


@dataclass(frozen=True)
class Sample:
    """What can be seen of a file before its columns have names.

    Attributes:
        columns: [width][rows], without the title, header, comments and malformed rows.
        headings: For each column, the role that its heading names, or an empty string.
        breaks: How many of the rows follow a blank line, a comment or a document boundary.
        malformed: How many rows were left out for their width.
    """

    separator: str
    quoted: bool
    columns: list[tuple[str, ...]]
    headings: list[str]
    preamble: frozenset[str]
    doubt: str
    breaks: int
    malformed: int


def take_sample(lines: Sequence[str], format: str | None, named_csv: bool) -> Sample:
    """Cut the lines into a table. It has no columns if there are no rows."""
    lines = list(map(without_bom, lines))
    content = [line for line in lines if line.strip() and DOCUMENT_START not in line]
    content = [line for line in content if not line.startswith("#")] or content
    separator = _choose_separator(content[:_ROWS_FOR_SEPARATOR], format)
    quoted = format == "csv" or (format is None and _is_quoted(content, separator, named_csv))
    table = _cut(lines, separator, quoted)
    preamble, header, doubt = _find_preamble(table)
    body = table[preamble:]
    width = _commonest([len(line.cells) for line in body])
    columns = list(zip(*(line.cells for line in body if len(line.cells) == width), strict=True))
    while columns and not any(columns[-1]):
        columns.pop()
    headings = [_role(cell) for cell in header[: len(columns)]] if len(columns) <= len(header) <= width else []
    return Sample(
        separator,
        quoted,
        columns,
        headings or [""] * len(columns),
        frozenset(line.text for line in table[:preamble]),
        doubt,
        sum(line.after_gap for line in body[1:]),
        sum(len(line.cells) != width for line in body),
    )


def _choose_separator(lines: Sequence[str], format: str | None) -> str:
    if 2 * sum("\t" in line.strip("\t") for line in lines) > len(lines):
        return "\t"
    scores = {separator: _score(lines, separator) for separator in SEPARATORS}
    best = max(",;|", key=scores.__getitem__)
    # Spaces lose a close contest: they would cut `Mira, B-PER` evenly too, and leave the comma on the token.
    if format == "csv" or (format is None and scores[best] >= max(0.5, 0.9 * scores[" "])):
        return best
    return " "


def _score(lines: Sequence[str], separator: str) -> float:
    """Add the share of rows of one width to the share that have a tag as a cell."""
    rows = [split_cells(line, separator, quoted=separator != " ") for line in lines]
    filled = [row for row in rows if not is_blank(row)]
    split = [row for row in filled if sum(map(bool, row)) > 1]
    even = max(Counter(map(len, split)).values(), default=0)
    return (even + sum(any(map(looks_like_tag, row)) for row in split)) / max(len(filled), 1)


def _is_quoted(lines: Sequence[str], separator: str, named_csv: bool) -> bool:
    if separator != "\t":
        return separator != " "
    # Between tabs a quote is a token like any other, unless a spreadsheet has plainly quoted the cells.
    quotes = [cell for line in lines if '"' in line for cell in line.split("\t") if cell.startswith('"')]
    if not all(re.fullmatch(r'"([^"]|"")*+"', cell) for cell in quotes):
        return False
    return named_csv or '""""' in quotes or '","' in quotes or len(quotes) > len(lines)


def _cut(lines: Sequence[str], separator: str, quoted: bool) -> list[_Line]:
    """Keep the lines that are surely rows; if there are none, those that start with a token such as `#tag`."""
    rows: list[_Line] = []
    doubtful, after_gap = [], False
    for line in lines:
        cells = split_cells(line, separator, quoted)
        if is_blank(cells) or (DOCUMENT_START in line and starts_document(cells)):
            after_gap = True
        elif cells[0].startswith("#") and (" = " in line or not CLEAN_TAG.fullmatch(cells[-1])):
            doubtful.append(_Line(line, cells, after_gap))
            after_gap = after_gap or cells[0][:2] in ("#", "# ")
        else:
            rows.append(_Line(line, cells, after_gap))
            after_gap = False
    return rows or [line for line in doubtful if line.cells[0][:2] not in ("#", "# ")]


def _find_preamble(table: Sequence[_Line]) -> tuple[int, Row, str]:
    """Count the title and header rows; give the header's cells, and a warning if these were only guessed."""
    for index, line in enumerate(table[:_MAX_PREAMBLE]):
        if any(map(CLEAN_TAG.fullmatch, line.cells)):
            break
        if len({_role(cell) for cell in line.cells} - {""}) > 1:
            return index + 1, line.cells, ""
    tagged = [any(map(looks_like_tag, line.cells)) for line in table[:_ROWS_FOR_SEPARATOR]]
    first = tagged.index(True) if True in tagged[:_MAX_PREAMBLE] else 0
    if first and all(tagged[first:]) and _is_title_or_header(table[first - 1], table[first:]):
        skipped = ", ".join(brief(line.text) for line in table[:first])
        return first, table[first - 1].cells, f"skipped {skipped} as a title or header, for it has no tag."
    return 0, [], ""


def _is_title_or_header(line: _Line, body: Sequence[_Line]) -> bool:
    """Tell a line of words from a first row whose tag is missing or mistyped, which has to be an error."""
    model = body[0].cells
    tags = {cell for row in body for cell in row.cells if CLEAN_TAG.fullmatch(cell)}
    if tags <= {"O"}:  # Labels may have no prefix here, and then any word could be one.
        return False
    if len(line.cells) != len(model) or sum(map(bool, line.cells)) == 1:
        return body[0].after_gap or len(line.text.split()) > len(model)
    heading = line.cells[max(index for index, cell in enumerate(model) if looks_like_tag(cell))]
    labels = {tag[2:].casefold() for tag in tags}
    is_word = heading.replace("_", "").replace(" ", "").isalpha() and not heading.isupper()
    return bool(_role(heading)) or (is_word and heading.casefold() not in labels)


def _role(heading: str) -> str:
    letters = re.sub(r"[\W_]", "", heading.lower())
    return next((role for role, pattern in _HEADINGS.items() if pattern.fullmatch(letters)), "")


def _commonest(widths: Sequence[int]) -> int:
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width), default=0)
