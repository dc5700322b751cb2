"""Everything that `segcrf eval` finds out about a model on a test set."""

from __future__ import annotations

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from segcrf.document.nesting import is_flat
from segcrf.document.spans import LOWEST_THRESHOLD, Span, Threshold
from segcrf.evaluation.bootstrap import Bootstrap, bootstrap
from segcrf.evaluation.calibration import measure_calibration
from segcrf.evaluation.counts import Comparison, Counts, Scores, compare, tally
from segcrf.evaluation.mistakes import Mistake, find_mistakes

if TYPE_CHECKING:
    from segcrf.document import Document
    from segcrf.formats import Place, Record
    from segcrf.model.signature import LatticeShape

logger = logging.getLogger(__name__)


class Predictor(Protocol):
    """What is needed of a tagger's `Runtime`."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def lattice(self) -> LatticeShape: ...

    def tag_many(self, texts: Iterable[Document], threshold: Threshold = None) -> Iterator[list[Span]]: ...

    def has_seen(self, text: str) -> bool: ...


class Finding(NamedTuple):
    """A mistake, the number of its document from 1, its place in a file, and in an audit how suspect its labels are."""

    mistake: Mistake
    document: int
    place: Place
    suspicion: float | None = None

    def describe(self) -> str:
        """Say on one line what each side has."""

        def side(spans: Sequence[Span]) -> str:
            return ", ".join(f'{span.label} "{" ".join(span.text.split())[:100]}"' for span in spans[:3]) or "no span"

        return f"the labels have {side(self.mistake.gold)}; the model has {side(self.mistake.predicted)}"

    def to_json(self) -> dict[str, Any]:
        where = {"file": self.place.file, "document": self.document}
        if self.place.number:
            where[self.place.unit] = self.place.number
        return self.mistake.to_json() | where | ({} if self.suspicion is None else {"suspicion": self.suspicion})


class Evaluation:
    """Tags a test set, and scores it. What needs a second pass of the model is worked out when first asked for.

    Args:
        models: The one for each record.
        labels: The only labels to score; all, if empty.
        threshold: As for `Tagger.tag`.

    Attributes:
        seen, unseen: Scores of the gold and predicted spans whose text was, or was not, a span in training.
        layers: The scores of `outer` and of `inner` spans, if the gold spans or the model's nest. Otherwise empty.
    """

    def __init__(
        self,
        models: Sequence[Predictor],
        records: Sequence[Record],
        labels: Collection[str] = (),
        threshold: Threshold = None,
    ) -> None:
        self._models, self.records, self._labels = models, records, labels
        self.comparisons = self._compare(threshold)
        self.scores = tally(self.comparisons)
        self.seen, self.unseen = (
            tally(map(partial(_only_if_seen, is_seen), models, self.comparisons)) for is_seen in (True, False)
        )
        self.layers: dict[str, Scores] = {}
        if any(model.lattice.nested for model in models) or not all(
            is_flat(record.document.marks) for record in records
        ):
            outer, inner = zip(*map(Comparison.outer_and_inner, self.comparisons), strict=True)
            self.layers = {"outer": tally(outer), "inner": tally(inner)}
        self.calibration = measure_calibration(self.comparisons)
        self._warn_of_labels()

    @cached_property
    def candidates(self) -> list[Comparison]:
        """The gold spans against every span of any likelihood, on the best path or not."""
        return self._compare(LOWEST_THRESHOLD)

    @cached_property
    def resampled(self) -> Bootstrap | None:
        return bootstrap(self.comparisons)

    @cached_property
    def findings(self) -> list[Finding]:
        """The mistakes, most confident first."""
        return sorted(self._find(), key=lambda finding: -finding.mistake.confidence)

    def to_json(self) -> dict[str, Any]:
        scores = self.layers | {"seen": self.seen, "unseen": self.unseen}
        parts = {name: _to_json(part) for name, part in scores.items()}
        return _to_json(self.scores) | parts | {"calibration": self.calibration.to_json()}

    def _find(self) -> list[Finding]:
        documents = zip(self._models, self.records, self.comparisons, self.candidates, strict=True)
        return [
            Finding(mistake, number, record.place_of(bisect_right(record.document.offsets, mistake.start) // 2))
            for number, (model, record, comparison, others) in enumerate(documents, start=1)
            for mistake in find_mistakes(comparison, others.correct + others.incorrect, nested=model.lattice.nested)
        ]

    def _compare(self, threshold: Threshold) -> list[Comparison]:
        documents, own = [record.document for record in self.records], defaultdict(list)
        for model, document in zip(self._models, documents, strict=True):
            own[model].append(document)
        found = {model: model.tag_many(texts, threshold=threshold) for model, texts in own.items()}
        predictions = (next(found[model]) for model in self._models)
        if self._labels:
            predictions = ([span for span in spans if span.label in self._labels] for spans in predictions)
        return list(compare(documents, predictions))

    def _warn_of_labels(self) -> None:
        known = self._models[0].labels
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


def _only_if_seen(is_seen: bool, model: Predictor, comparison: Comparison) -> Comparison:
    return comparison.only(lambda span: model.has_seen(span.text) == is_seen)


def _to_json(scores: Scores) -> dict[str, Any]:
    def figures(counts: Counts) -> dict[str, Any]:
        return {name: getattr(counts, name) for name in ("precision", "recall", "f1", "gold", "predicted", "correct")}

    return figures(scores) | {"labels": {label: figures(counts) for label, counts in scores.labels.items()}}
