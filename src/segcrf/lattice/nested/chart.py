"""The weight of all that may lie inside each range of up to L tokens, and the way back down from it.

Directly under a parent of label c, a range is a row of items: bare tokens and child spans. With w for a span's own
weight and A for that of a parent's label with a child's, on the range of each entry:

    split[c]  = Σ over cuts of prefix[c] before the cut * item[c] after it;  1 for one token
    span[k]   = w[k] * body[k]
    body[c]   = split[c] + Σ over k > c of A[c, k] * span[k]      all that a span of label c holds
    prefix[c] = split[c] + Σ over k of A[c, k] * span[k]          a part of what it holds
    item[c]   = Σ over k of A[c, k] * span[k];  prefix[c] for one token

Spans on one range lie in the order of their labels, so every set has one derivation.

Each function serves three arithmetics, which its first two arguments choose by their types: weights, which are fast;
logarithms, which have any range; and logarithms with a maximum in place of the sum, for the best set.
"""

import math
from typing import NamedTuple

import numpy as np

from segcrf.lattice.inference import Logs
from segcrf.lattice.potentials import BoolArray, FloatArray, Site
from segcrf.lattice.spans import BEGIN, END, INSIDE, SINGLE, state_of
from segcrf.support.jit import subroutine

ROLES = 4
SPLIT, SPAN, BODY, PREFIX, ITEM = range(5)
# Unless a span is required, every body and prefix is at least 1. So under this, whatever underflows is of no account.
_HEAVIEST = 1e100
# Far under the rounding error of a probability near 1.
_NEGLIGIBLE = 1e-20


class Nested(NamedTuple):
    """The scores of a batch, and room for one sequence at a time.

    Attributes:
        scores: [rows, L, C + K]: the outer lattice's states, then each label as an inner span. Conditions add K + 1
            more, which are -inf where that label's span is required, and then where the range crosses such a span.
        pairs: [2, K, K]; A, as scores and as weights.
        chart: [T, L, 5, K]; the tables above.
        flows: The same shape; the probability that a set uses each entry.
    """

    scores: FloatArray
    pairs: FloatArray
    chart: FloatArray
    flows: FloatArray


@subroutine
def fold(best: Logs, nested: Nested, site: Site, outer: FloatArray) -> bool:
    """Write the `outer` scores [rows, L, C], each with all that its segment may hold.

    Returns:
        Whether the chart now has logarithms.
    """
    if best is None:
        if not _has_conditions(nested, site) and fill(None, None, nested, site):
            _add_contents(None, nested, site, outer)
            return False
        fill(True, None, nested, site)
    else:
        fill(True, True, nested, site)
    _add_contents(True, nested, site, outer)
    return True


@subroutine
def fill(logs: Logs, best: Logs, nested: Nested, site: Site) -> bool:
    """Fill the chart, and tell whether its weights stayed in range."""
    scores, pairs, chart, _ = nested
    labels, max_length = pairs.shape[1], scores.shape[1]
    zero, one, form = (0.0, 1.0, 1) if logs is None else (-np.inf, 0.0, 0)
    heaviest = 0.0
    for t in range(site.length - 1, -1, -1):
        row = site.first + t
        for d in range(min(max_length, site.length - t)):
            for c in range(labels):
                total = zero if d else one
                for e in range(d):
                    total = _plus(
                        logs, best, total, _times(logs, chart[t, e, PREFIX, c], chart[t + e + 1, d - e - 1, ITEM, c])
                    )
                chart[t, d, SPLIT, c] = total
            for c in range(labels - 1, -1, -1):
                required = first_required(nested, row, d, c + 1)
                total = chart[t, d, SPLIT, c] if required == labels else zero
                for k in range(c + 1, min(required + 1, labels)):
                    total = _plus(logs, best, total, _times(logs, pairs[form, c, k], chart[t, d, SPAN, k]))
                own = np.float64(scores[row, d, 1 + ROLES * labels + c])
                chart[t, d, BODY, c] = total
                chart[t, d, SPAN, c] = _times(logs, math.exp(own) if logs is None else own, total)
                heaviest += total + chart[t, d, SPAN, c]
            required, is_cut = first_required(nested, row, d, 0), _crosses(nested, row, d)
            for c in range(labels):
                total = zero
                for k in range(min(required + 1, labels)):
                    total = _plus(logs, best, total, _times(logs, pairs[form, c, k], chart[t, d, SPAN, k]))
                prefix = total if required < labels or is_cut else _plus(logs, best, total, chart[t, d, SPLIT, c])
                chart[t, d, PREFIX, c], chart[t, d, ITEM, c] = prefix, total if d else prefix
                heaviest += prefix
    return heaviest < _HEAVIEST


@subroutine
def _add_contents(logs: Logs, nested: Nested, site: Site, outer: FloatArray) -> None:
    scores, pairs, chart, _ = nested
    for t in range(site.length):
        row = site.first + t
        for d in range(min(scores.shape[1], site.length - t)):
            outer[row, d, 0] = scores[row, d, 0]
            for c in range(pairs.shape[1]):
                first, whole, part = state_of(0, c, ROLES), chart[t, d, BODY, c], chart[t, d, PREFIX, c]
                if logs is None:
                    whole, part = _log_from_one(whole), _log_from_one(part)
                outer[row, d, first + SINGLE] = scores[row, d, first + SINGLE] + whole
                for role in END, BEGIN, INSIDE:
                    outer[row, d, first + role] = scores[row, d, first + role] + part


@subroutine
def _log_from_one(weight: float) -> float:
    """Most ranges hold next to nothing, and four terms of the series are then as exact as the logarithm."""
    x = weight - 1
    return x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4))) if x < 5e-4 else math.log(weight)


@subroutine
def descend(
    logs: Logs, best: Logs, nested: Nested, site: Site, segments: FloatArray, opaque: BoolArray, counts: FloatArray
) -> None:
    """Share out the probabilities of the outer `segments` [T, L, C or more]. The flows of `SPAN` are inner spans'.

    Nothing is counted inside a span of an `opaque` label [K]. The expected pairs are added to `counts` [K, K].
    """
    flows, labels, max_length = nested.flows, nested.pairs.shape[1], nested.scores.shape[1]
    _start_flows(nested, site, segments, opaque)
    for t in range(site.length):
        for d in range(min(max_length, site.length - t) - 1, -1, -1):
            for c in range(labels):
                for table in PREFIX, ITEM:
                    if flows[t, d, table, c] > _NEGLIGIBLE:
                        _to_spans(logs, best, nested, site.first, (t, d, table, c), counts)
            for c in range(labels):
                flows[t, d, BODY, c] += 0.0 if opaque[c] else flows[t, d, SPAN, c]
                if flows[t, d, BODY, c] > _NEGLIGIBLE:
                    _to_spans(logs, best, nested, site.first, (t, d, BODY, c), counts)
                if flows[t, d, SPLIT, c] > _NEGLIGIBLE:
                    _to_cuts(logs, best, nested, t, d, c)


@subroutine
def _start_flows(nested: Nested, site: Site, segments: FloatArray, opaque: BoolArray) -> None:
    flows, max_length = nested.flows, nested.scores.shape[1]
    for t in range(site.length):
        for d in range(max_length):
            for c in range(len(opaque)):
                for table in range(flows.shape[2]):
                    flows[t, d, table, c] = 0.0
                if d < site.length - t and not opaque[c]:
                    first = state_of(0, c, ROLES)
                    flows[t, d, BODY, c] = segments[t, d, first + SINGLE]
                    for role in END, BEGIN, INSIDE:
                        flows[t, d, PREFIX, c] += segments[t, d, first + role]


@subroutine
def _to_spans(
    logs: Logs, best: Logs, nested: Nested, first: int, entry: tuple[int, int, int, int], counts: FloatArray
) -> None:
    """Share the flow of a body, a prefix or an item among its terms."""
    _, pairs, chart, flows = nested
    t, d, table, c = entry
    labels, low, flow, total = pairs.shape[1], c + 1 if table == BODY else 0, flows[entry], chart[entry]
    required = first_required(nested, first + t, d, low)
    if required == labels and (table != ITEM or d == 0):
        share = _share(logs, best, chart[t, d, SPLIT, c], total)
        flows[t, d, SPLIT, c] += flow * share
        if best is not None and share:
            return
    for k in range(low, min(required + 1, labels)):
        share = _share(logs, best, _times(logs, pairs[1 if logs is None else 0, c, k], chart[t, d, SPAN, k]), total)
        flows[t, d, SPAN, k] += flow * share
        counts[c, k] += flow * share
        if best is not None and share:
            return


@subroutine
def _to_cuts(logs: Logs, best: Logs, nested: Nested, t: int, d: int, c: int) -> None:
    _, _, chart, flows = nested
    flow, total = flows[t, d, SPLIT, c], chart[t, d, SPLIT, c]
    for e in range(d):
        share = _share(logs, best, _times(logs, chart[t, e, PREFIX, c], chart[t + e + 1, d - e - 1, ITEM, c]), total)
        flows[t, e, PREFIX, c] += flow * share
        flows[t + e + 1, d - e - 1, ITEM, c] += flow * share
        if best is not None and share:
            return


@subroutine
def first_required(nested: Nested, row: int, d: int, low: int) -> int:
    """The first label from `low` whose span on this range is required, or K if there is none."""
    scores, labels = nested.scores, nested.pairs.shape[1]
    start = 1 + (ROLES + 1) * labels
    if scores.shape[2] > start:
        for label in range(low, labels):
            if scores[row, d, start + label] == -np.inf:
                return label
    return labels


@subroutine
def _crosses(nested: Nested, row: int, d: int) -> bool:
    width = nested.scores.shape[2]
    return width > 1 + (ROLES + 1) * nested.pairs.shape[1] and nested.scores[row, d, width - 1] == -np.inf


@subroutine
def _has_conditions(nested: Nested, site: Site) -> bool:
    scores = nested.scores
    for column in range(1 + (ROLES + 1) * nested.pairs.shape[1], scores.shape[2]):
        for row in range(site.first, site.first + site.length):
            for d in range(scores.shape[1]):
                if scores[row, d, column] == -np.inf:
                    return True
    return False


@subroutine
def _times(logs: Logs, left: float, right: float) -> float:
    return left * right if logs is None else left + right


@subroutine
def _plus(logs: Logs, best: Logs, left: float, right: float) -> float:
    if logs is None:
        return left + right
    high, low = (left, right) if left > right else (right, left)
    if best is None and low != -np.inf:
        return high + math.log1p(math.exp(low - high))
    return high


@subroutine
def _share(logs: Logs, best: Logs, term: float, total: float) -> float:
    if logs is None:
        return term * (1 / total)
    if best is None:
        return math.exp(min(term - total, 0.0))
    return 1.0 if term >= total else 0.0
