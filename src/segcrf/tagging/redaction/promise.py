"""The threshold that hides a given share of spans, by conformal risk control (Angelopoulos et al., 2024)."""

import math
from collections import Counter
from collections.abc import Sequence

from segcrf.errors import SegcrfError


def threshold_for(scores: Sequence[Sequence[float]], recall: float) -> float:
    """Find the highest threshold under which the sample's missed spans, and the next that may come, are few enough.

    For independent spans the next is one span, and the promise is exact. But a document that has one name missed tends
    to have it again. So the next counts as many as there are in the document of a missed span, on average.

    Args:
        scores: For each document, the highest threshold that hides each of its spans.
        recall: The share of new spans that is to be hidden.
    """
    ranked = sorted((score, document) for document, own in enumerate(scores) for score in own)
    check_sample(len(ranked), recall)
    allowed, threshold = (1 - recall) * (len(ranked) + 1), ranked[0][0]
    missed_in, squares = Counter[int](), 0
    for missed, (score, document) in enumerate(ranked):
        if missed and missed + squares / missed > allowed:
            break
        threshold = score
        squares += 2 * missed_in[document] + 1
        missed_in[document] += 1
    return threshold


def check_sample(spans: int, recall: float) -> None:
    if spans < (needed := math.ceil(round(recall / (1 - recall), 6))):
        raise SegcrfError(
            f"To promise a recall of {recall:g} takes at least {needed:,} spans, and the sample has {spans:,}, "
            "not counting copies. Label more, or ask for less."
        )
