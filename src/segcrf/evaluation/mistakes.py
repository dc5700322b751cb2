"""Where predictions and gold spans disagree, and how sure the model was of its side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from segcrf.document.spans import LOWEST_THRESHOLD, Span
from segcrf.evaluation.counts import Comparison

_CONTEXT = 60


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
            none, that the most doubtful part of the gold span lies outside every span.
        support: Its probability of what gold says: of the least likely gold span or, if there is none, of no span.
        text: The whole text of the document.
    """

    gold: tuple[Span, ...]
    predicted: tuple[Span, ...]
    confidence: float
    support: float
    text: str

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


def find_mistakes(comparison: Comparison, candidates: Iterable[Span]) -> Iterator[Mistake]:
    """Yield a document's mistakes in the order of its text. Each unmatched span is in exactly one.

    Args:
        candidates: Every span to which the model gives at least `LOWEST_THRESHOLD`.
    """
    probabilities = {span[:3]: span.probability for span in candidates}
    # The probability that a character lies in some span. Spans that overlap exclude each other, so it is a sum.
    coverage = np.zeros(len(comparison.document.text))
    for (start, end, _), probability in probabilities.items():
        coverage[start:end] += probability
    unfound = [span._replace(probability=probabilities.get(span[:3], 0.0)) for span in comparison.unfound]
    for gold, predicted in _overlapping(unfound, comparison.incorrect):
        spans = gold + predicted
        outside = max(1 - float(coverage[min(spans).start : max(span.end for span in spans)].max()), 0.0)
        # What lies under the threshold is unknown, so no more certainty than that is claimed.
        confidence = max((span.probability for span in predicted), default=min(outside, 1 - LOWEST_THRESHOLD))
        support = min((span.probability for span in gold), default=outside)
        yield Mistake(tuple(gold), tuple(predicted), confidence, support, comparison.document.text)


def _overlapping(gold: Sequence[Span], predicted: Sequence[Span]) -> list[tuple[list[Span], list[Span]]]:
    """Group spans that overlap, directly or through others, keeping the two sides apart."""
    groups: list[tuple[list[Span], list[Span]]] = []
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
