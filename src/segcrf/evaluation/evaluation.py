"""Everything that `segcrf eval` finds out about one model on one test set."""

from __future__ import annotations

import logging
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from segcrf.document.spans import LOWEST_THRESHOLD, Span
from segcrf.evaluation.calibration import measure_calibration
from segcrf.evaluation.counts import Comparison, Counts, Scores, compare, tally
from segcrf.evaluation.mistakes import Mistake, find_mistakes

if TYPE_CHECKING:
    from segcrf.document import Document
    from segcrf.formats import Place, Record

logger = logging.getLogger(__name__)


class Predictor(Protocol):
    """What is needed of a tagger's `Runtime`."""

    @property
    def labels(self) -> Sequence[str]: ...

    def tag_many(self, texts: Iterable[Document], threshold: float | None = None) -> Iterator[list[Span]]: ...

    def has_seen(self, text: str) -> bool: ...


class Finding(NamedTuple):
    """A mistake, the number of its document from 1, and its place in a file."""

    mistake: Mistake
    document: int
    place: Place

    def to_json(self) -> dict[str, Any]:
        where = {"file": self.place.file, "document": self.document}
        if self.place.number:
            where[self.place.unit] = self.place.number
        return self.mistake.to_json() | where


class Evaluation:
    """Tags a test set, and scores it. What needs a second pass of the model is worked out when first asked for.

    Args:
        labels: The only labels to score; all, if empty.

    Attributes:
        seen, unseen: Scores of the gold and predicted spans whose text was, or was not, a span in training.
    """

    def __init__(self, model: Predictor, records: Sequence[Record], labels: Collection[str] = ()) -> None:
        self._model, self._records, self._labels = model, records, labels
        self.comparisons = self._compare(threshold=None)
        self.scores = tally(self.comparisons)
        self.seen = tally(each.only(lambda span: model.has_seen(span.text)) for each in self.comparisons)
        self.unseen = tally(each.only(lambda span: not model.has_seen(span.text)) for each in self.comparisons)
        self.calibration = measure_calibration(self.comparisons)
        self._warn_of_labels()

    @cached_property
    def candidates(self) -> list[Comparison]:
        """The gold spans against every span of any likelihood, on the best path or not."""
        return self._compare(LOWEST_THRESHOLD)

    @cached_property
    def findings(self) -> list[Finding]:
        """The mistakes, most confident first."""
        documents = zip(self._records, self.comparisons, self.candidates, strict=True)
        findings = [
            Finding(mistake, number, record.place_of(bisect_right(record.document.offsets, mistake.start) // 2))
            for number, (record, comparison, candidates) in enumerate(documents, start=1)
            for mistake in find_mistakes(comparison, candidates.correct + candidates.incorrect)
        ]
        return sorted(findings, key=lambda finding: -finding.mistake.confidence)

    def to_json(self) -> dict[str, Any]:
        parts = {"seen": _to_json(self.seen), "unseen": _to_json(self.unseen)}
        return _to_json(self.scores) | parts | {"calibration": self.calibration.to_json()}

    def _compare(self, threshold: float | None) -> list[Comparison]:
        documents = [record.document for record in self._records]
        predictions = self._model.tag_many(documents, threshold=threshold)
        if self._labels:
            predictions = ([span for span in spans if span.label in self._labels] for spans in predictions)
        return list(compare(documents, predictions))

    def _warn_of_labels(self) -> None:
        known = self._model.labels
        unknown = [label for label in self.scores.labels if label not in known]
        absent = [label for label, counts in self.scores.labels.items() if not counts.gold]
        if unknown:
            logger.warning(
                "The test set has labels that the model lacks, so their spans count as missed: %s. The model has: %s.",
                ", ".join(unknown),
                ", ".join(known),
            )
        if not self.scores.gold:
            logger.warning("The test set has no gold spans, so every score is 0.")
        elif absent:
            logger.warning(
                "The model predicts labels that the test set lacks, so their spans count as wrong: %s. "
                "To leave them out, name the others in --labels.",
                ", ".join(absent),
            )


def _to_json(scores: Scores) -> dict[str, Any]:
    def figures(counts: Counts) -> dict[str, Any]:
        return {name: getattr(counts, name) for name in ("precision", "recall", "f1", "gold", "predicted", "correct")}

    return figures(scores) | {"labels": {label: figures(counts) for label, counts in scores.labels.items()}}
