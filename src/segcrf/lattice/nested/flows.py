"""The way back down the chart: from the probabilities of outer segments to those of the spans inside them.

An entry's flow is the probability that a set uses it. It is shared among the entry's terms by their weights or, for the
best set, all given to the best. Few ranges have any to speak of, so this goes entry by entry.
"""

import math

from segcrf.lattice.inference import Logs
from segcrf.lattice.nested.chart import BODY, ITEM, PREFIX, ROLES, SPAN, SPLIT, TABLES, Nested, first_required, times
from segcrf.lattice.potentials import BoolArray, FloatArray
from segcrf.lattice.spans import BEGIN, END, INSIDE, SINGLE, state_of
from segcrf.support.jit import subroutine


@subroutine
def clear(nested: Nested, low: int, high: int) -> None:
    """Empty the flows of the ranges that start at the sequence's tokens [low, high)."""
    flows = nested.flows
    for t in range(low, high):
        for d in range(flows.shape[1]):
            for table in range(TABLES):
                for c in range(flows.shape[3]):
                    flows[t, d, table, c] = 0.0


@subroutine
def pour(nested: Nested, length: int, segments: FloatArray, opaque: BoolArray) -> None:
    """Start from the probabilities of a sequence's outer `segments` [T, L, C or more], but for the `opaque` labels'."""
    flows = nested.flows
    clear(nested, 0, length)
    for t in range(length):
        for d in range(min(flows.shape[1], length - t)):
            for c in range(len(opaque)):
                if not opaque[c]:
                    first = state_of(0, c, ROLES)
                    pieces = (
                        segments[t, d, first + END] + segments[t, d, first + BEGIN] + segments[t, d, first + INSIDE]
                    )
                    flows[t, d, BODY, c], flows[t, d, PREFIX, c] = segments[t, d, first + SINGLE], pieces


@subroutine
def descend(
    logs: Logs, best: Logs, nested: Nested, first: int, low: int, high: int, opaque: BoolArray, counts: FloatArray
) -> None:
    """Share out the flows within the tokens [low, high) of the sequence that starts at the row `first`.

    Those of `SPAN` are then the inner spans' probabilities. Nothing is counted inside a span of an `opaque` label [K].
    The expected pairs are added to `counts` [K, K].
    """
    flows, negligible = nested.flows, nested.negligible
    for t in range(low, high):
        for d in range(min(flows.shape[1], high - t) - 1, -1, -1):
            for c in range(len(opaque)):
                if flows[t, d, PREFIX, c] > negligible:
                    _to_spans(logs, best, nested, first, (t, d, PREFIX, c), counts)
                if flows[t, d, ITEM, c] > negligible:
                    _to_spans(logs, best, nested, first, (t, d, ITEM, c), counts)
            for c in range(len(opaque)):
                flows[t, d, BODY, c] += 0.0 if opaque[c] else flows[t, d, SPAN, c]
                if flows[t, d, BODY, c] > negligible:
                    _to_spans(logs, best, nested, first, (t, d, BODY, c), counts)
                if flows[t, d, SPLIT, c] > negligible:
                    _to_cuts(logs, best, nested, t, d, c)


@subroutine
def _to_spans(
    logs: Logs, best: Logs, nested: Nested, first: int, entry: tuple[int, int, int, int], counts: FloatArray
) -> None:
    """Share the flow of a body, a prefix or an item among its terms."""
    _, pairs, chart, flows, _ = nested
    t, d, table, c = entry
    labels, low, flow, total = pairs.shape[1], c + 1 if table == BODY else 0, flows[entry], chart[d, table, c, t]
    required = first_required(nested, first + t, d, low)
    if required == labels and (table != ITEM or d == 0):
        share = _share(logs, best, chart[d, SPLIT, c, t], total)
        flows[t, d, SPLIT, c] += flow * share
        if best is not None and share:
            return
    for k in range(low, min(required + 1, labels)):
        share = _share(logs, best, times(logs, pairs[1 if logs is None else 0, c, k], chart[d, SPAN, k, t]), total)
        flows[t, d, SPAN, k] += flow * share
        counts[c, k] += flow * share
        if best is not None and share:
            return


@subroutine
def _to_cuts(logs: Logs, best: Logs, nested: Nested, t: int, d: int, c: int) -> None:
    chart, flows = nested.chart, nested.flows
    flow, total = flows[t, d, SPLIT, c], chart[d, SPLIT, c, t]
    for e in range(d):
        share = _share(logs, best, times(logs, chart[e, PREFIX, c, t], chart[d - e - 1, ITEM, c, t + e + 1]), total)
        flows[t, e, PREFIX, c] += flow * share
        flows[t + e + 1, d - e - 1, ITEM, c] += flow * share
        if best is not None and share:
            return


@subroutine
def _share(logs: Logs, best: Logs, term: float, total: float) -> float:
    if logs is None:
        return term * (1 / total)
    if best is None:
        return math.exp(min(term - total, 0.0))
    return 1.0 if term >= total else 0.0
