"""Telling what kind of input this is, from its name and the lines that have arrived."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from segcrf.corpus.layout import CLEAN_TAG, DOCUMENT_START, looks_like_tag, split_cells
from segcrf.errors import SegcrfError
from segcrf.records.options import TagOptions
from segcrf.records.table import find_header

_SAMPLE_LINES = 500
_MAX_ROW_LENGTH = 300
_MAX_HEADING_WORDS = 3
_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".conll", ".iob", ".iob2", ".bio", ".bmes"), "conll"),
}
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_TOKEN_HEADINGS = ("token", "word")


def detect_kind(head: Sequence[str], name: str, options: TagOptions) -> str:
    """Choose `text`, `jsonl`, `table` (CSV with a text in each row) or `columns` (a token in each row, CSV or not).

    `head` holds the first lines, which may be just one.
    """
    lines = [line for line in head[:_SAMPLE_LINES] if line.strip()]
    format = options.format or _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix)
    if format == "text":
        return "text"
    if _JSON_ARRAY.match("".join(line[:_MAX_ROW_LENGTH] for line in lines[:3])):
        raise SegcrfError(f"{name}: this is one JSON array. Give one object a line, as `jq -c '.[]'` writes them.")
    if format == "jsonl" or (not options.format and any(map(_JSON_OBJECT.match, lines[:1]))):
        return "jsonl"
    if format == "conll" or options.columns:
        return "columns"
    if _has_tags(lines) and not _has_texts(lines, options.text_field):
        return "columns"
    if format == "csv":
        has_tokens = any(find_header(lines, heading) for heading in _TOKEN_HEADINGS)
        return "columns" if has_tokens and not find_header(lines, options.text_field) else "table"
    if options.text_field != TagOptions.text_field or _is_table(lines, options.text_field):
        return "table"
    return "columns" if _has_one_token_a_line(head[:_SAMPLE_LINES]) else "text"


def _has_tags(lines: Sequence[str]) -> bool:
    """Whether most lines are rows of one width with a column of tags. One line, such as `a B-52`, proves nothing."""
    if any(line.startswith(DOCUMENT_START) for line in lines):
        return True
    content = [line for line in lines if not line.startswith("#")]
    for separator in (None, "\t", ",", ";", "|"):
        rows = _commonest_rows(content, separator)
        if len(rows) >= max(2, 0.6 * len(content)) and len(rows[0]) > 1:
            columns = [[cell.strip(' "') for cell in column] for column in zip(*rows, strict=True)]
            if any(map(_is_tag_column, columns)) and any(map(_is_token_column, columns)):
                return True
    return False


def _is_tag_column(cells: Sequence[str]) -> bool:
    prefixes = {cell[0].upper() for cell in cells if CLEAN_TAG.fullmatch(cell.upper())}
    tagged = sum(map(looks_like_tag, cells))
    return 2 * tagged >= len(cells) and (len(prefixes) > 1 or (prefixes == {"O"} and len(cells) > 2))


def _is_token_column(cells: Sequence[str]) -> bool:
    return 2 * sum(cell.isalpha() and not looks_like_tag(cell) for cell in cells) >= len(cells)


def _has_texts(lines: Sequence[str], text_field: str) -> bool:
    """Whether a column is headed as the text, and most of its cells hold several words."""
    header = find_header(lines, text_field)
    if header is None:
        return False
    rows = [split_cells(line, header.separator, quoted=True) for line in lines[header.position + 1 :]]
    return 2 * sum(len(row) > header.text and " " in row[header.text] for row in rows) > len(rows)


def _is_table(lines: Sequence[str], text_field: str) -> bool:
    """Whether a line of short headings names the text, and has a row as wide below it or is all that has come."""
    header = find_header(lines, text_field)
    if header is None or len(header.names) < 2 or any(len(name.split()) > _MAX_HEADING_WORDS for name in header.names):
        return False
    is_bare_first_line = header.position == 0 and " " not in lines[0]
    return is_bare_first_line or header.fits(lines[header.position + 1 :])


def _has_one_token_a_line(head: Sequence[str]) -> bool:
    """Whether these are untagged rows: of one width, in sentences, with some punctuation as a token."""
    content = [line for line in head if line.strip()]
    rows = _commonest_rows(content, None)
    return (
        len(content) < len(head)
        and len(rows) >= max(5, 0.95 * len(content))
        and any(row[0] in (".", ",", "。", "，") for row in rows)
    )


def _commonest_rows(lines: Sequence[str], separator: str | None) -> list[list[str]]:
    rows = [line.split(separator) for line in lines if len(line) <= _MAX_ROW_LENGTH]
    widths = Counter(map(len, rows))
    width = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == width]
