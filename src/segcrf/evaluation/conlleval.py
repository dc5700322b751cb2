"""The input and the report of conlleval.pl, the scorer of the CoNLL shared tasks.

The text and the separator come from `formats`, but not its `Columns`. That judges a line by one column of tags, so it
takes for comments and headings some lines that conlleval.pl counts, above all with `-r` or `-o`.
"""

import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise, starmap
from operator import eq
from typing import NamedTuple, TypeAlias

from segcrf.document.schemes import OUTSIDE, spans_from_tags
from segcrf.document.spans import LabelledRange
from segcrf.document.tags import TagError, read_tags
from segcrf.errors import SegcrfError
from segcrf.evaluation.counts import Counts, Scores, percent, scores_from
from segcrf.formats import Place, Source
from segcrf.formats.cells import DOCUMENT_START, Row, looks_like_tag, split_cells
from segcrf.formats.columns import NEW_DOCUMENT
from segcrf.formats.layers import are_layers
from segcrf.formats.table import Table, glance

logger = logging.getLogger(__name__)

_Splitter: TypeAlias = Callable[[str], Row]

_SENTENCE_BREAK = "-X-"
_LAYOUT = "The last two columns must be the gold tag and the predicted one."
_QUOTED = re.compile(r'^"(.+)"$')


class TagScores(NamedTuple):
    """Span scores, and how many tokens there are and how many of them have the gold tag itself."""

    spans: Scores
    tokens: int
    correct_tags: int


def score_columns(
    sources: Iterable[Source], *, delimiter: str | None = None, raw: bool = False, outside: str = OUTSIDE
) -> TagScores:
    """Score files whose last two columns are gold and predicted tags, each in any scheme.

    Args:
        delimiter: A regular expression between columns; by default white space, or what separates a CSV file.
        raw: Take each tag as written, for a span of one token.
        outside: Another spelling of `O`.
    """
    split = None if delimiter is None else _compile_splitter(delimiter)
    columns: tuple[list[str], list[str]] = [], []
    places: dict[str, Place] = {}
    breaks = 0
    for source in sources:
        _warn_of_layers(source)
        for number, pair in _Rows(source, split or _detect_splitter(source), raw, outside).pairs():
            breaks += pair is None
            for column, tag in zip(columns, pair or (OUTSIDE, OUTSIDE), strict=True):  # A row of `O` ends any span.
                column.append(sys.intern(tag))
                if tag not in places:
                    places[tag] = Place(source.name, number)
    gold, predicted = (tags if raw else _clean(tags, places) for tags in columns)
    find_spans = _spans_of_one_token if raw else spans_from_tags
    gold_spans, predicted_spans = set(find_spans(gold)), set(find_spans(predicted))
    groups = gold_spans, predicted_spans, gold_spans & predicted_spans
    scores = scores_from(*(Counter(label for _, _, label in spans) for spans in groups))
    tokens = len(gold) - breaks
    if not tokens:
        logger.warning("There are no tokens to score.")
    elif gold_spans and predicted_spans and not any(row.gold and row.predicted for row in scores.labels.values()):
        logger.warning("Gold and predicted spans have no label in common. %s", _LAYOUT)
    return TagScores(scores, tokens, sum(map(eq, gold, predicted)) - breaks)


def format_text(result: TagScores) -> str:
    def shares(counts: Counts) -> str:
        return f"precision: {counts.precision:6.2f}%; recall: {counts.recall:6.2f}%; FB1: {counts.f1:6.2f}"

    scores = result.spans
    lines = [
        f"processed {result.tokens} tokens with {scores.gold} phrases; "
        f"found: {scores.predicted} phrases; correct: {scores.correct}."
    ]
    if result.tokens:
        lines.append(f"accuracy: {percent(result.correct_tags, result.tokens):6.2f}%; {shares(scores)}")
    lines += [f"{_padding(label, 17)}{label}: {shares(row)}  {row.predicted}" for label, row in scores.labels.items()]
    return "\n".join(lines)


def format_latex(result: TagScores) -> str:
    def row(name: str, counts: Counts) -> str:
        shares = rf"{counts.precision:6.2f}\% & {counts.recall:6.2f}\% & {counts.f1:6.2f}"
        return rf"{name}{_padding(name, 7)} &  {shares} \\"

    lines = [r"        & Precision &  Recall  & F$_{\beta=1} \\\hline"]
    lines += [row(label, counts) for label, counts in result.spans.labels.items()]
    return "\n".join(lines) + "\\hline\n" + row("Overall", result.spans) + "\\hline"


def _padding(label: str, width: int) -> str:
    """Perl pads to a number of bytes."""
    return " " * (width - len(label.encode(errors="replace")))


class _Rows:
    """Tells a file's rows from its breaks, its comments, and a title or header above them."""

    def __init__(self, source: Source, split: _Splitter, raw: bool, outside: str) -> None:
        self.source, self.split, self.outside, self.lines = source, split, outside, list(source.lines())
        # Only where tags have prefixes can a tag be told from any other word.
        self.prefixed = not raw and any(
            cell.startswith(("B-", "I-", "S-", "U-")) for _, cells in self._likely_rows() for cell in cells[-2:]
        )
        rows = ((number, len(cells)) for number, cells in self._likely_rows() if any(map(self._is_tag, cells[-2:])))
        self.first_row, self.width = next(rows, (0, 0))

    def pairs(self) -> Iterator[tuple[int, Row | None]]:
        """Yield line numbers, each with a token's gold and predicted tags, or with None where a sentence ends."""
        for number, line, cells in self._lines():
            if not cells or cells[0] == _SENTENCE_BREAK:
                yield number, None
            elif cells[0] == DOCUMENT_START:  # A token to conlleval.pl, and so in published counts.
                yield number, [tag if looks_like_tag(tag) and len(tag) > 1 else OUTSIDE for tag in ["", *cells][-2:]]
            elif self._is_comment(line, cells):
                if NEW_DOCUMENT.match(line):
                    yield number, None
            elif number < self.first_row and not any(map(self._is_tag, cells[-2:])):
                logger.warning("%s: no tags, so skipped as a heading.", Place(self.source.name, number))
            else:
                yield number, self._tags(cells, number)
        yield 0, None

    def _lines(self) -> Iterator[tuple[int, str, Row]]:
        for number, line in self.lines:
            cells = self.split(line)
            while cells and not cells[-1].strip():
                cells.pop()
            # R and some spreadsheets quote every cell, which would make `"O"` a label.
            yield number, line, [_QUOTED.sub(r"\1", cell) for cell in cells] if '"' in line else cells

    def _likely_rows(self) -> Iterator[tuple[int, Row]]:
        for number, _, cells in self._lines():
            if cells and cells[0] not in (_SENTENCE_BREAK, DOCUMENT_START) and not cells[0].startswith("#"):
                yield number, cells

    def _is_tag(self, cell: str) -> bool:
        return not self.prefixed or cell == self.outside or looks_like_tag(cell)

    def _is_comment(self, line: str, cells: Row) -> bool:
        if not cells[0].startswith("#"):
            return False
        fits = len(cells) > 1 and self.width in (0, len(cells)) and self._is_tag(cells[-1])
        has_two_tags = self.prefixed and all(map(self._is_tag, cells[-2:]))
        return " = " in line or not (fits or has_two_tags)  # `# sent_id = 0` only seems to end in a tag.

    def _tags(self, cells: Row, number: int) -> Row:
        if self.width not in (0, len(cells)):
            problem = f"{len(cells)} columns, but line {self.first_row} has {self.width}. Correct the row"
        elif len(cells) < 2 or not cells[-2]:
            problem = f"a tag is missing. {_LAYOUT} Add it"
        else:
            return [OUTSIDE if tag == self.outside else tag for tag in cells[-2:]]
        raise SegcrfError(f"{self.source.name}, line {number}: {problem}, or give the delimiter with -d.")


def _warn_of_layers(source: Source) -> None:
    table = Table(source)
    if table.declared or any(starmap(are_layers, pairwise(table.columns[-3:]))):
        logger.warning(
            "%s seems to have layers of nested spans, and only its last two columns are scored, as gold and "
            "prediction. `segcrf eval` scores all layers.",
            source.name,
        )


def _detect_splitter(source: Source) -> _Splitter:
    separator = glance(source).separator
    return partial(split_cells, separator=separator, quoted=True) if separator.strip() else _split_at_tabs_or_spaces


def _compile_splitter(delimiter: str) -> _Splitter:
    try:
        pattern = re.compile(delimiter)
    except re.error as error:
        raise SegcrfError(f"-d takes a regular expression, and {delimiter!r} is not one: {error}.") from error
    if pattern.match(""):
        raise SegcrfError(f"-d takes a regular expression, and {delimiter!r} matches everywhere. For | write '\\|'.")
    return lambda line: [(cell or "").strip(" \t") for cell in pattern.split(line)]


def _split_at_tabs_or_spaces(line: str) -> Row:
    line = line.rstrip()
    # One tab alone is what `paste` leaves, between columns that spaces separate and a prediction.
    return (
        [cell.strip(" ") for cell in line.split("\t")]
        if line.count("\t") > 1
        else split_cells(line.replace("\t", " "), " ", quoted=False)
    )


def _clean(tags: list[str], places: dict[str, Place]) -> list[str]:
    """Read one column as a corpus's tags are read, with no regard to the other."""
    try:
        reading = read_tags(tags)
    except TagError as error:
        raise SegcrfError(
            f"{places[str(error.tag)]}: cannot read {error.tag!r} as a span's tag. {_LAYOUT} "
            "Use -r if each token has a label of its own, such as a part of speech or a number."
        ) from error
    if reading.repairs:
        logger.warning("%s", reading.warning)
    return [reading.clean[tag] for tag in tags]


def _spans_of_one_token(tags: list[str]) -> list[LabelledRange]:
    return [(index, index + 1, tag) for index, tag in enumerate(tags) if tag != OUTSIDE]
