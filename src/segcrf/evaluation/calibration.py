"""Whether predicted spans are right as often as their probabilities say."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from segcrf.evaluation.counts import Comparison

BINS = 10


@dataclass(frozen=True)
class Bin:
    """The predicted spans with a probability in `[lower, upper)`; the last bin takes 1 too.

    Attributes:
        probability: Their mean probability.
        accuracy: The share of them that are correct, from 0 to 1.
    """

    lower: float
    upper: float
    spans: int
    probability: float
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    """Those of ten equal bins that hold any span, in rising order."""

    bins: tuple[Bin, ...]

    @property
    def error(self) -> float:
        """The expected calibration error: the gap between probability and accuracy in a span's bin, on average."""
        gaps = [abs(group.probability - group.accuracy) for group in self.bins]
        return fmean(gaps, [group.spans for group in self.bins]) if gaps else 0.0

    def to_json(self) -> dict[str, Any]:
        return {"error": self.error, "bins": [asdict(group) for group in self.bins]}


def measure_calibration(comparisons: Iterable[Comparison]) -> Calibration:
    spans, correct, probability = [0] * BINS, [0] * BINS, [0.0] * BINS
    for comparison in comparisons:
        for is_correct, predictions in ((True, comparison.correct), (False, comparison.incorrect)):
            for span in predictions:
                index = min(int(span.probability * BINS), BINS - 1)
                spans[index] += 1
                correct[index] += is_correct
                probability[index] += span.probability
    return Calibration(
        tuple(
            Bin(index / BINS, (index + 1) / BINS, count, probability[index] / count, correct[index] / count)
            for index, count in enumerate(spans)
            if count
        )
    )
