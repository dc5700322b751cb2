"""Precision against recall, as the threshold on a span's probability rises."""

from bisect import bisect_left
from collections.abc import Sequence

from segcrf.evaluation.counts import Comparison, Counts

THRESHOLDS = (*(step / 100 for step in range(1, 100)), 0.995, 0.999)


def precision_recall_curve(candidates: Sequence[Comparison]) -> dict[float, Counts]:
    """Give the counts that `tag --threshold` would score, at each of `THRESHOLDS` that some span reaches."""
    correct = sorted(span.probability for comparison in candidates for span in comparison.correct)
    incorrect = sorted(span.probability for comparison in candidates for span in comparison.incorrect)
    gold = len(correct) + sum(len(comparison.unfound) for comparison in candidates)
    curve = {}
    for threshold in THRESHOLDS:
        right, wrong = (len(spans) - bisect_left(spans, threshold) for spans in (correct, incorrect))
        if right + wrong:
            curve[threshold] = Counts(gold, right + wrong, right)
    return curve
