"""The report's tables: scores with their intervals, and the confusion matrix."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TypeAlias

from markupsafe import Markup

from segcrf.evaluation.bootstrap import Bootstrap, Intervals
from segcrf.evaluation.counts import Counts, Scores
from segcrf.evaluation.evaluation import Evaluation
from segcrf.evaluation.mistakes import Kind, Mistake
from segcrf.html.markup import Content, element

_Side: TypeAlias = tuple[str, bool]
"""A heading of the matrix, and whether it is a label: a label may have any name, even that of another heading."""

_OTHER_BOUNDS, _NO_SPAN = ("other bounds", False), ("no span", False)


def scores_table(evaluation: Evaluation, resampled: Bootstrap | None) -> Markup:
    intervals = resampled.labels if resampled else {}
    return _table(
        "scores",
        map(_heading, ("Label", "Precision", "Recall", "F1", "Gold", "Predicted", "Correct")),
        element("tbody", (_row(label, row, intervals.get(label)) for label, row in evaluation.scores.labels.items())),
        element(
            "tfoot",
            _row("Overall", evaluation.scores, resampled.overall if resampled else None),
            (_row(f"{name.title()} spans", scores, None) for name, scores in evaluation.layers.items()),
            _row("Seen in training", evaluation.seen, None),
            _row("Unseen", evaluation.unseen, None),
        ),
    )


def curve_table(rows: Sequence[Sequence[str]]) -> Markup:
    """The first row has the headings, and the last is the overall one."""
    headings, *others = rows
    *body, last = (
        element("tr", _heading(name, "row"), (element("td", each) for each in rest)) for name, *rest in others
    )
    return _table("curve", map(_heading, headings), element("tbody", body), element("tfoot", last))


def confusion_table(scores: Scores, mistakes: Iterable[Mistake], labels: Sequence[str]) -> Markup:
    """Count gold spans by row and predicted ones by column, for the given labels."""
    counts = _confusions(scores, mistakes)
    sides = [*((label, True) for label in labels), _OTHER_BOUNDS, _NO_SPAN]
    most = max((count for (gold, predicted), count in counts.items() if gold != predicted), default=1)

    def cell(gold: _Side, predicted: _Side) -> Markup:
        count = counts[gold, predicted]
        if not count:
            return element("td")
        if gold == predicted:
            return element("td", f"{count:,}", class_="agreed")
        return element("td", f"{count:,}", class_="confused", style=f"--share:{count / most:.2f}")

    rows = [element("tr", _heading(gold[0], "row"), (cell(gold, predicted) for predicted in sides)) for gold in sides]
    headings = ["Gold ↓ Predicted →", *(name for name, _ in sides)]
    return _table("confusion", map(_heading, headings), element("tbody", rows))


def _confusions(scores: Scores, mistakes: Iterable[Mistake]) -> Counter[tuple[_Side, _Side]]:
    counts = Counter({((label, True), (label, True)): row.correct for label, row in scores.labels.items()})
    for mistake in mistakes:
        gold, predicted = ([(span.label, True) for span in spans] for spans in (mistake.gold, mistake.predicted))
        if mistake.kind is Kind.WRONG_LABEL:
            counts.update(zip_longest(gold, predicted, fillvalue=_NO_SPAN))  # A range may have several labels.
        else:
            other = _OTHER_BOUNDS if mistake.kind is Kind.WRONG_BOUNDARY else _NO_SPAN
            counts.update([(side, other) for side in gold] + [(other, side) for side in predicted])
    return counts


def _row(name: str, counts: Counts, intervals: Intervals | None) -> Markup:
    shares = [f"{share:.2f}" for share in (counts.precision, counts.recall, counts.f1)]
    ranges = [f"{low:.1f}–{high:.1f}" for low, high in intervals] if intervals else [""] * 3
    return element(
        "tr",
        _heading(name, "row"),
        (element("td", share, " ", element("small", bounds)) for share, bounds in zip(shares, ranges, strict=True)),
        (element("td", f"{count:,}") for count in (counts.gold, counts.predicted, counts.correct)),
    )


def _heading(name: str, scope: str = "col") -> Markup:
    return element("th", name, scope=scope)


def _table(name: str, headings: Content, *groups: Markup) -> Markup:
    table = element("table", element("thead", element("tr", headings)), groups, id=name)
    return element("div", table, class_="scroll", tabindex="0", role="region", aria_label=name)
