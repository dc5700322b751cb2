"""Where predictions and gold spans disagree, and how sure the model was of its side."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from segcrf.document.nesting import is_flat, layers, outer_first
from segcrf.document.spans import LOWEST_THRESHOLD, Span
from segcrf.evaluation.counts import Comparison

_CONTEXT = 60

_Group: TypeAlias = tuple[list[Span], list[Span]]
"""Gold spans, and predicted ones."""


class Kind(StrEnum):
    WRONG_LABEL = "wrong label"
    WRONG_BOUNDARY = "wrong boundary"
    MISSED = "missed"
    SPURIOUS = "spurious"


@dataclass(frozen=True)
class Mistake:
    """Unmatched gold and predicted spans that overlap, or one such span alone.

    Attributes:
        gold: With the model's probability of each, or 0 if that is under `LOWEST_THRESHOLD`.
        confidence: The model's probability of what it said instead: of its likeliest predicted span or, if there is
            none, that the most doubtful part of the gold span lies outside every span. For a nested model, that its
            range is no span.
        support: Its probability of what gold says: of the least likely gold span or, if there is none, of no span.
        text: The whole text of the document.
        agreed: Where spans nest, the correct ones that overlap these.
    """

    gold: tuple[Span, ...]
    predicted: tuple[Span, ...]
    confidence: float
    support: float
    text: str
    agreed: tuple[Span, ...] = ()

    @property
    def kind(self) -> Kind:
        if not self.predicted:
            return Kind.MISSED
        if not self.gold:
            return Kind.SPURIOUS
        same_range = len({span[:2] for span in self.gold + self.predicted}) == 1
        return Kind.WRONG_LABEL if same_range else Kind.WRONG_BOUNDARY

    @property
    def start(self) -> int:
        return min(span.start for span in self.gold + self.predicted)

    @property
    def end(self) -> int:
        return max(span.end for span in self.gold + self.predicted)

    def context(self) -> tuple[int, str]:
        """Give the text around the spans, in whole words where it has spaces, after the offset at which it starts."""
        start, end = max(self.start - _CONTEXT, 0), self.end + _CONTEXT
        if start > 0:
            start = max(start, self.text.find(" ", start - 1, self.start) + 1)
        if end < len(self.text) and (space := self.text.rfind(" ", self.end, end + 1)) >= 0:
            end = space
        return start, self.text[start:end]

    def to_json(self) -> dict[str, Any]:
        start, context = self.context()
        return {
            "kind": self.kind.value,
            "confidence": round(self.confidence, 6),
            "gold": list(map(_span_to_json, self.gold)),
            "predicted": list(map(_span_to_json, self.predicted)),
            "context": context,
            "context_start": start,
        }


def find_mistakes(comparison: Comparison, candidates: Iterable[Span], *, nested: bool = False) -> Iterator[Mistake]:
    """Yield a document's mistakes in the order of its text. Each unmatched span is in exactly one.

    Args:
        candidates: Every span to which the model gives at least `LOWEST_THRESHOLD`.
        nested: Whether the model's spans may lie in one another.
    """
    document, probabilities = comparison.document, {span[:3]: span.probability for span in candidates}
    chance_of_a_span = (_chance_on_range if nested else _chance_of_cover)(comparison, probabilities)
    unfound = [span._replace(probability=probabilities.get(span[:3], 0.0)) for span in comparison.unfound]
    if nested or not is_flat(document.marks):
        groups, correct_near = _by_layer(comparison, unfound), _finder(comparison.correct)
    else:
        groups, correct_near = _overlapping(unfound, comparison.incorrect), _finder(())
    for gold, predicted in groups:
        spans = gold + predicted
        start, end = min(spans).start, max(span.end for span in spans)
        outside = max(1 - chance_of_a_span(start, end), 0.0)
        # What lies under the threshold is unknown, so no more certainty than that is claimed.
        confidence = max((span.probability for span in predicted), default=min(outside, 1 - LOWEST_THRESHOLD))
        support = min((span.probability for span in gold), default=outside)
        yield Mistake(tuple(gold), tuple(predicted), confidence, support, document.text, correct_near(start, end))


def reweigh(
    mistakes: Iterable[Mistake], comparison: Comparison, candidates: Iterable[Span], *, nested: bool
) -> Iterator[tuple[float, float]]:
    """For each of a document's mistakes, yield another model's probability of what was predicted, and of the gold."""
    probabilities = {span[:3]: span.probability for span in candidates}
    chance_of_a_span = (_chance_on_range if nested else _chance_of_cover)(comparison, probabilities)
    for mistake in mistakes:
        end = max(span.end for span in mistake.gold + mistake.predicted)
        outside = max(1 - chance_of_a_span(mistake.start, end), 0.0)
        predicted, gold = (
            min((probabilities.get(span[:3], 0.0) for span in side), default=outside)
            for side in (mistake.predicted, mistake.gold)
        )
        yield predicted, gold


def _chance_of_cover(comparison: Comparison, probabilities: dict[Any, float]) -> Callable[[int, int], float]:
    """That a range's likeliest character lies in some span. Spans that overlap exclude each other, so it is a sum."""
    coverage = np.zeros(len(comparison.document.text))
    for (start, end, _), probability in probabilities.items():
        coverage[start:end] += probability
    return lambda start, end: float(coverage[start:end].max())


def _chance_on_range(comparison: Comparison, probabilities: dict[Any, float]) -> Callable[[int, int], float]:
    """At most, that a range has a label beside its correct ones. A span around it or in it says nothing of that."""
    totals, correct = defaultdict[tuple[int, int], float](float), {span[:3] for span in comparison.correct}
    for mark, probability in probabilities.items():
        totals[mark[:2]] += 0.0 if mark in correct else probability
    return lambda start, end: totals[start, end]


def _finder(spans: Iterable[Span]) -> Callable[[int, int], tuple[Span, ...]]:
    """Make a function that gives those of the spans that overlap a range."""
    ordered = sorted(spans)
    reaches = list(accumulate((span.end for span in ordered), max))
    return lambda start, end: tuple(
        span for span in ordered[bisect_right(reaches, start) : bisect_left(ordered, (end,))] if span.end > start
    )


def _by_layer(comparison: Comparison, unfound: Sequence[Span]) -> list[_Group]:
    """Group the spans of a range that both sides have, and others only if they lie equally deep in their readings."""
    sides = unfound, comparison.incorrect
    readings = comparison.document.marks, sorted(comparison.correct + comparison.incorrect, key=outer_first)
    shared = {span[:2] for span in unfound} & {span[:2] for span in comparison.incorrect}
    parts = defaultdict[object, _Group](lambda: ([], []))
    for side, reading in enumerate(readings):
        depths = {span[:3]: depth for depth, layer in enumerate(layers(reading)) for span in layer}
        for span in sides[side]:
            parts[span[:2] if span[:2] in shared else depths[span[:3]]][side].append(span)
    groups = (group for part in parts.values() for group in _overlapping(*part))
    return sorted(groups, key=lambda group: min(map(outer_first, group[0] + group[1])))


def _overlapping(gold: Sequence[Span], predicted: Sequence[Span]) -> list[_Group]:
    """Group spans that overlap, directly or through others, keeping the two sides apart."""
    groups: list[_Group] = []
    end = 0
    for span, side in sorted((span, side) for side, spans in enumerate((gold, predicted)) for span in spans):
        if span.start >= end:
            groups.append(([], []))
        groups[-1][side].append(span)
        end = max(end, span.end)
    return groups


def _span_to_json(span: Span) -> dict[str, Any]:
    # No `token_span`: in raw text, gold and predicted spans count different tokens.
    fields = {"start": span.start, "end": span.end, "label": span.label, "text": span.text}
    return fields | {"probability": round(span.probability, 6)}
