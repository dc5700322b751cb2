"""An evaluation in which each document was tagged by a model that had not learnt it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from segcrf.document.spans import LOWEST_THRESHOLD
from segcrf.evaluation.counts import Counts, Scores
from segcrf.evaluation.evaluation import Evaluation, Finding, Predictor
from segcrf.evaluation.mistakes import Mistake, reweigh
from segcrf.evaluation.suspicion import suspicion

if TYPE_CHECKING:
    from segcrf.formats import Record

_MOST_ASKED = 5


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
        found = self._find()
        ranked = (
            each._replace(suspicion=suspicion(each.mistake, self.records[each.document - 1].document, odds))
            for each, odds in zip(found, self._odds_once_learnt(found), strict=True)
        )
        return sorted(ranked, key=lambda finding: -(finding.suspicion or 0))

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

    def _odds_once_learnt(self, found: Sequence[Finding]) -> list[float]:
        """Ask the other folds' models, which have learnt these very labels. They resist only those that fit nothing."""
        mistakes, totals = defaultdict[int, list[Mistake]](list), defaultdict[int, Any](float)
        for finding in found:
            mistakes[finding.document - 1].append(finding.mistake)
        for model in list(dict.fromkeys(self._models))[:_MOST_ASKED]:
            learnt = [index for index in mistakes if self._models[index] is not model]
            tagged = model.tag_many((self.records[index].document for index in learnt), LOWEST_THRESHOLD)
            for index, spans in zip(learnt, tagged, strict=True):
                chances = reweigh(mistakes[index], self.comparisons[index], spans, nested=model.lattice.nested)
                totals[index] += np.array(list(chances)) + LOWEST_THRESHOLD
        return [math.log(predicted / gold) for index in mistakes for predicted, gold in totals[index]]

    def _warn_of_labels(self) -> None:
        """The models have the corpus's own."""
