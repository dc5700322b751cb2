"""The way back down the chart: from the probabilities of outer segments to those of the spans inside them.

An entry's flow is the probability that a set uses it. It is shared among the entry's terms by their weights or, for the
best set, all given to the first of the best. Each `site` here is a window.
"""

from segcrf.lattice.inference import Logs
from segcrf.lattice.logspace import probability
from segcrf.lattice.nested.chart import BODY, ITEM, PREFIX, ROLES, SPAN, SPLIT, TABLES, WINDOW, Nested, if_free, times
from segcrf.lattice.potentials import BoolArray, FloatArray, IntArray, Site
from segcrf.lattice.spans import BEGIN, END, INSIDE, SINGLE, state_of
from segcrf.lattice.vector import LANES, Vector, load, repeat, splat, store, sum_lanes, where_positive
from segcrf.support.jit import subroutine

# Far under the rounding error of a probability near 1.
_NEGLIGIBLE = 1e-20


@subroutine
def pour_segments(nested: Nested, site: Site, segments: FloatArray, opaque: BoolArray) -> None:
    """Start from the probabilities of the outer `segments` [T, L, C or more], but for the `opaque` labels'."""
    flows = nested.flows
    _clear(nested, site)
    for c in range(len(opaque)):
        first = state_of(0, c, ROLES)
        for d in range(0 if opaque[c] else len(flows)):
            for t in range(min(site.length - d, WINDOW)):
                pieces = segments[t, d, first + END] + segments[t, d, first + BEGIN] + segments[t, d, first + INSIDE]
                flows[d, BODY, c, t], flows[d, PREFIX, c, t] = segments[t, d, first + SINGLE], pieces


@subroutine
def pour_path(nested: Nested, site: Site, path: IntArray) -> None:
    """Start from the segments of one outer path."""
    _clear(nested, site)
    for t in range(min(site.length, WINDOW)):
        length, state = path[site.first + t, 0], path[site.first + t, 1]
        if state:
            table = BODY if (state - 1) % ROLES == SINGLE else PREFIX
            nested.flows[length - 1, table, (state - 1) // ROLES, t] = 1.0


@subroutine
def _clear(nested: Nested, site: Site) -> None:
    max_length, _, labels, _ = nested.flows.shape
    for c in range(labels):
        for k in range(labels):
            store(nested.tallies, (c, k, 0), splat(0.0))
        for d in range(max_length):
            for table in range(TABLES):
                for t in range(0, site.length, LANES):
                    store(nested.flows, (d, table, c, t), splat(0.0))


@subroutine
def descend(logs: Logs, best: Logs, nested: Nested, site: Site, opaque: BoolArray) -> None:
    """Share out what was poured in, so that the flows of `SPAN` are the inner spans' probabilities.

    Nothing is counted inside a span of an `opaque` label [K].
    """
    flows = nested.flows
    for t in range(0, site.length, LANES):
        for d in range(min(len(flows), site.length - t) - 1, -1, -1):
            for c in range(len(opaque)):
                _to_spans(logs, best, nested, (d, PREFIX, c, t))
                _to_spans(logs, best, nested, (d, ITEM, c, t))
            for c in range(len(opaque)):
                if not opaque[c]:
                    _add(flows, (d, BODY, c, t), load(flows, (d, SPAN, c, t)))
                _to_spans(logs, best, nested, (d, BODY, c, t))
                _to_cuts(logs, best, nested, (d, SPLIT, c, t))


@subroutine
def _to_spans(logs: Logs, best: Logs, nested: Nested, entry: tuple[int, int, int, int]) -> None:
    """Share the flow of a body, a prefix or an item among its terms."""
    _, pairs, chart, flows, tallies = nested
    d, table, c, t = entry
    flow, total = load(flows, entry), load(chart, entry)
    if sum_lanes(flow) < _NEGLIGIBLE:
        return
    for k in range(c + 1 if table == BODY else 0, len(tallies)):
        term = times(logs, repeat(pairs, (1 if logs is None else 0, c, k)), load(chart, (d, SPAN, k, t)))
        given = _share(logs, best, flow, term, total)
        _add(flows, (d, SPAN, k, t), given)
        store(tallies, (c, k, 0), load(tallies, (c, k, 0)) + given)
        flow = if_free(nested, t, d, k, flow if best is None else flow - given, 0.0)
    if table != ITEM or d == 0:
        _add(flows, (d, SPLIT, c, t), _share(logs, best, flow, load(chart, (d, SPLIT, c, t)), total))


@subroutine
def _to_cuts(logs: Logs, best: Logs, nested: Nested, entry: tuple[int, int, int, int]) -> None:
    chart, flows = nested.chart, nested.flows
    d, _, c, t = entry
    flow, total = load(flows, entry), load(chart, entry)
    for e in range(0 if sum_lanes(flow) < _NEGLIGIBLE else d):
        left, right = (e, PREFIX, c, t), (d - e - 1, ITEM, c, t + e + 1)
        given = _share(logs, best, flow, times(logs, load(chart, left), load(chart, right)), total)
        _add(flows, left, given)
        _add(flows, right, given)
        if best is not None:
            flow = flow - given


@subroutine
def _share(logs: Logs, best: Logs, flow: Vector, term: Vector, total: Vector) -> Vector:
    """A lane with no flow may hold anything in the chart."""
    if logs is None:
        given = flow * (term * (1.0 / total))
    elif best is None:
        given = flow * probability(term - total)
    else:
        given = where_positive(total - term, 0.0, flow)
    return where_positive(flow - _NEGLIGIBLE, given, 0.0)


@subroutine
def _add(flows: FloatArray, entry: tuple[int, int, int, int], flow: Vector) -> None:
    store(flows, entry, load(flows, entry) + flow)
