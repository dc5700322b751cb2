"""An evaluation in which each document was tagged by a model that had not learnt it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from segcrf.evaluation.counts import Counts, Scores
from segcrf.evaluation.evaluation import Evaluation, Finding, Predictor
from segcrf.evaluation.suspicion import suspicions

if TYPE_CHECKING:
    from segcrf.formats import Record


class Point(NamedTuple):
    """The scores on the whole corpus of models that learnt so much of it, on average."""

    documents: int
    tokens: int
    spans: int
    scores: Scores

    def f1(self, label: str | None = None) -> float:
        return (self.scores if label is None else self.scores.labels.get(label, Counts(0, 0, 0))).f1

    def to_json(self) -> dict[str, Any]:
        sizes = {"documents": self.documents, "tokens": self.tokens, "spans": self.spans}
        return sizes | {"f1": self.f1(), "labels": {label: self.f1(label) for label in self.scores.labels}}


class CrossValidation(Evaluation):
    """Adds a learning curve, and puts first the mistakes that are likeliest to be the labels'.

    Args:
        size: The documents, tokens and spans that a fold has learnt.
        smaller: The other points of the curve, in rising order.
    """

    def __init__(
        self,
        models: Sequence[Predictor],
        records: Sequence[Record],
        labels: Sequence[str],
        size: tuple[int, int, int],
        smaller: Sequence[Point],
    ) -> None:
        super().__init__(models, records, labels)
        self.curve = [*smaller, Point(*size, self.scores)]

    @cached_property
    def findings(self) -> list[Finding]:
        found, corpus = self._find(), [record.document for record in self.records]
        scores = suspicions([(each.mistake, corpus[each.document - 1]) for each in found], corpus)
        ranked = sorted(zip(scores, found, strict=True), key=lambda pair: -pair[0])
        return [finding._replace(suspicion=score) for score, finding in ranked]

    def gain(self, label: str | None = None) -> float:
        """What each doubling of the data has added to F1, from the curve's first point to its last."""
        first, last = self.curve[0], self.curve[-1]
        doublings = math.log2(last.tokens / first.tokens)
        return (last.f1(label) - first.f1(label)) / doublings if doublings > 0 else 0.0

    def by_need(self) -> list[str]:
        """The corpus's labels, first those that have gained most. Of two that have gained alike, the weaker."""
        present = (label for label, counts in self.scores.labels.items() if counts.gold)
        return sorted(present, key=lambda label: (-self.gain(label), self.scores.labels[label].f1))

    def to_json(self) -> dict[str, Any]:
        figures, resampled = super().to_json(), self.resampled
        for label, own in figures["labels"].items():
            own |= {"interval": resampled and resampled.labels[label].f1, "gain": self.gain(label)}
        curve = [point.to_json() for point in self.curve]
        return figures | {"interval": resampled and resampled.overall.f1, "gain": self.gain(), "curve": curve}

    def _warn_of_labels(self) -> None:
        """The models have the corpus's own."""
