"""The weight of all that may lie inside each range of up to L tokens.

Directly under a parent of label c, a range is a row of items: bare tokens and child spans. With w for a span's own
weight and A for that of a parent's label with a child's, on the range of each entry:

    split[c]  = Σ over cuts of prefix[c] before the cut * item[c] after it;  1 for one token
    span[k]   = w[k] * body[k]
    body[c]   = split[c] + Σ over k > c of A[c, k] * span[k]      all that a span of label c holds
    prefix[c] = split[c] + Σ over k of A[c, k] * span[k]          a part of what it holds
    item[c]   = Σ over k of A[c, k] * span[k];  prefix[c] for one token

Spans on one range lie in the order of their labels, so every set has one derivation. Ranges of one length do not
depend on each other, so a vector's lanes hold neighbouring ones.

Each function serves three arithmetics, which its first two arguments choose by their types: weights, which are fast;
logarithms, which have any range; and logarithms with a maximum in place of the sum, for the best set.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from segcrf.lattice.inference import Logs
from segcrf.lattice.potentials import FloatArray, Site, aligned
from segcrf.lattice.spans import BEGIN, END, INSIDE, SINGLE, state_of
from segcrf.lattice.vector import (
    LANES,
    Vector,
    exp,
    largest,
    load,
    log,
    magnitude,
    maximum,
    repeat,
    splat,
    store,
    sum_lanes,
    where_positive,
)
from segcrf.support.jit import subroutine

ROLES = 4
TABLES = 5
SPLIT, SPAN, BODY, PREFIX, ITEM = range(TABLES)
# Beside those: the logarithms of a body and a prefix; whether a label's span is not required; and, as a table's first
# label, whether the range lies in the sequence, and whether it crosses no required span.
_WHOLE, _PART, _FREE, _FITS, _UNCUT = range(TABLES, TABLES + 5)
WINDOW = 10 * LANES
"""The chart holds the ranges that start at so many tokens of a sequence, so it stays small however long that is."""
# The product of two weights within e to the power of ± this is still a float64.
_RANGE = 340.0
_LOWEST = -sys.float_info.max


class Nested(NamedTuple):
    """The scores of a batch, and room for one window at a time.

    Attributes:
        scores: [rows, L, C + K]: the outer lattice's states, then each label as an inner span. Conditions add K + 1
            more, which are -inf where that label's span is required, and then where the range crosses such a span.
        pairs: [2, K, K]; A, as scores and as weights.
        chart: [L, tables, K, T and padding].
        flows: [L, 5, K, T and padding]; the probability that a set uses each entry.
        tallies: [K, K, lanes]; the expected number of each pair, once its lanes are added up.
    """

    scores: FloatArray
    pairs: FloatArray
    chart: FloatArray
    flows: FloatArray
    tallies: FloatArray


def make_room(length: int, max_length: int, labels: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Give a `chart`, `flows` and `tallies` for sequences of up to this `length`."""
    columns = (min(length, WINDOW + max_length) + max_length) // LANES * LANES + 2 * LANES
    shapes = ((max_length, tables, labels, columns) for tables in (_UNCUT + 1, TABLES))
    chart, flows = map(aligned, shapes)
    return chart, flows, aligned((labels, labels, LANES))


@subroutine
def window(nested: Nested, site: Site, start: int) -> Site:
    """The tokens of all the ranges that start in one window. Its `start` counts from the sequence's."""
    return Site(site.first + start, min(site.length - start, WINDOW + nested.scores.shape[1] - 1), 0, 0)


@subroutine
def fold(best: Logs, nested: Nested, site: Site, outer: FloatArray) -> bool:
    """Write the `outer` scores [rows, L, C], each with all that its segment may hold.

    Returns:
        Whether the chart, which is left with the first window, has logarithms.
    """
    scores, chart, has_logs = nested.scores, nested.chart, True
    for start in range((site.length - 1) // WINDOW * WINDOW, -1, -WINDOW):
        part = window(nested, site, start)
        has_logs = fill_exactly(best, nested, part)
        for t in range(min(part.length, WINDOW)):
            row = part.first + t
            for d in range(min(scores.shape[1], part.length - t)):
                outer[row, d, 0] = scores[row, d, 0]
                for c in range(chart.shape[2]):
                    first = state_of(0, c, ROLES)
                    outer[row, d, first + SINGLE] = scores[row, d, first + SINGLE] + chart[d, _WHOLE, c, t]
                    for role in END, BEGIN, INSIDE:
                        outer[row, d, first + role] = scores[row, d, first + role] + chart[d, _PART, c, t]
    return has_logs


@subroutine
def fill_exactly(best: Logs, nested: Nested, site: Site) -> bool:
    """Fill the chart, with weights if they will do. Tell whether it has logarithms."""
    if best is not None:
        fill(True, True, nested, site)
    elif fill(None, None, nested, site):
        return False
    else:
        fill(True, None, nested, site)
    return True


@subroutine
def fill(logs: Logs, best: Logs, nested: Nested, site: Site) -> bool:
    """Fill the chart, and tell whether weights would have stayed in range.

    Unless a span is required, every body and prefix is at least 1, so whatever underflows is of no account.
    """
    heaviest, reach = splat(0.0), 0.0
    for t in range((site.length - 1) // LANES * LANES, -1, -LANES):
        for d in range(min(nested.scores.shape[1], site.length - t)):
            _stage(nested, site, t, d)
            if logs is None and _has_conditions(nested):
                reach = max(reach, _own_reach(nested, t, d))
            _fill_spans(logs, best, nested, t, d)
            heaviest = heaviest + _fill_rows(logs, best, nested, t, d)
            if logs is None and _has_conditions(nested):
                reach = max(reach, _depth(nested, t, d))
    return bool(sum_lanes(heaviest) < np.exp(_RANGE) and reach < _RANGE)


@subroutine
def _stage(nested: Nested, site: Site, t: int, d: int) -> None:
    """Turn the scores of a vector of ranges, so that they lie along the chart's last axis. Their own go in `SPAN`."""
    scores, chart, labels = nested.scores, nested.chart, nested.chart.shape[2]
    own, free, count = 1 + ROLES * labels, 1 + (ROLES + 1) * labels, min(LANES, site.length - d - t)
    store(chart, (d, _FITS, 0, t), splat(0.0))
    store(chart, (d, _UNCUT, 0, t), splat(1.0))
    for c in range(labels):
        store(chart, (d, SPAN, c, t), splat(-np.inf))
        store(chart, (d, _FREE, c, t), splat(1.0))
    for lane in range(t, t + count):
        row = site.first + lane
        chart[d, _FITS, 0, lane] = 1.0
        for c in range(labels):
            chart[d, SPAN, c, lane] = scores[row, d, own + c]
        if _has_conditions(nested):
            chart[d, _UNCUT, 0, lane] = scores[row, d, free + labels] != -np.inf
            for c in range(labels):
                chart[d, _FREE, c, lane] = scores[row, d, free + c] != -np.inf


@subroutine
def _fill_spans(logs: Logs, best: Logs, nested: Nested, t: int, d: int) -> None:
    """Fill `SPLIT`, `BODY` and `SPAN`."""
    chart, zero = nested.chart, 0.0 if logs is None else -np.inf
    for c in range(chart.shape[2] - 1, -1, -1):
        split = splat(zero if d else 1.0 if logs is None else 0.0)
        for e in range(d):
            left, right = load(chart, (e, PREFIX, c, t)), load(chart, (d - e - 1, ITEM, c, t + e + 1))
            split = _plus(logs, best, split, times(logs, left, right))
        split = where_positive(load(chart, (d, _FITS, 0, t)), split, zero)
        body, own = _with_children(logs, best, nested, t, d, c, c + 1, split), load(chart, (d, SPAN, c, t))
        if logs is None:
            own = exp(where_positive(own - 2 * _RANGE, 2 * _RANGE, own))
        store(chart, (d, SPLIT, c, t), split)
        store(chart, (d, BODY, c, t), body)
        store(chart, (d, SPAN, c, t), times(logs, own, body))
        store(chart, (d, _WHOLE, c, t), log(body) if logs is None else body)


@subroutine
def _fill_rows(logs: Logs, best: Logs, nested: Nested, t: int, d: int) -> Vector:
    """Fill `PREFIX` and `ITEM`. Return a sum that no weight of these ranges exceeds."""
    chart, zero, heaviest = nested.chart, 0.0 if logs is None else -np.inf, splat(0.0)
    may_split = load(chart, (d, _UNCUT, 0, t))
    for k in range(chart.shape[2]):
        may_split = if_free(nested, t, d, k, may_split, 0.0)
    for c in range(chart.shape[2]):
        item = _with_children(logs, best, nested, t, d, c, 0, splat(zero))
        prefix = _plus(logs, best, item, where_positive(may_split, load(chart, (d, SPLIT, c, t)), zero))
        store(chart, (d, PREFIX, c, t), prefix)
        store(chart, (d, ITEM, c, t), item if d else prefix)
        store(chart, (d, _PART, c, t), log(prefix) if logs is None else prefix)
        heaviest = heaviest + prefix + load(chart, (d, BODY, c, t)) + load(chart, (d, SPAN, c, t))
    return heaviest


@subroutine
def _with_children(logs: Logs, best: Logs, nested: Nested, t: int, d: int, c: int, low: int, total: Vector) -> Vector:
    """Add each span of a label from `low` on, as a child of c. One that is required holds all the later terms."""
    chart = nested.chart
    for k in range(chart.shape[2] - 1, low - 1, -1):
        total = if_free(nested, t, d, k, total, 0.0 if logs is None else -np.inf)
        pair = repeat(nested.pairs, (1 if logs is None else 0, c, k))
        total = _plus(logs, best, total, times(logs, pair, load(chart, (d, SPAN, k, t))))
    return total


@subroutine
def _own_reach(nested: Nested, t: int, d: int) -> float:
    """How far from 0 any staged score is, or any of A."""
    reach = splat(0.0)
    for c in range(nested.chart.shape[2]):
        reach = maximum(reach, magnitude(load(nested.chart, (d, SPAN, c, t))))
        for k in range(nested.chart.shape[2]):
            reach = maximum(reach, magnitude(repeat(nested.pairs, (0, c, k))))
    return float(largest(reach))


@subroutine
def _depth(nested: Nested, t: int, d: int) -> float:
    """How far under 0 the logarithm of any weight of these ranges is."""
    faintest = splat(-1.0)  # Negated, so that it is a maximum.
    for table in range(TABLES):
        for c in range(nested.chart.shape[2]):
            weight = load(nested.chart, (d, table, c, t))
            faintest = maximum(faintest, where_positive(weight, weight * -1.0, -1.0))
    return float(-np.log(-largest(faintest)))


@subroutine
def if_free(nested: Nested, t: int, d: int, label: int, value: Vector, otherwise: float) -> Vector:
    """Keep the lanes on whose range this label's span is not required."""
    if _has_conditions(nested):
        return where_positive(load(nested.chart, (d, _FREE, label, t)), value, otherwise)
    return value


@subroutine
def _has_conditions(nested: Nested) -> bool:
    return bool(nested.scores.shape[2] > 1 + (ROLES + 1) * nested.pairs.shape[1])


@subroutine
def times(logs: Logs, left: Any, right: Any) -> Any:
    return left * right if logs is None else left + right


@subroutine
def _plus(logs: Logs, best: Logs, left: Vector, right: Vector) -> Vector:
    if logs is None:
        return left + right
    if best is not None:
        return maximum(left, right)
    peak = maximum(maximum(left, right), _LOWEST)
    return peak + log(exp(left - peak) + exp(right - peak))
