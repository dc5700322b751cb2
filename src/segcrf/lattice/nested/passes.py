"""The passes over a batch. Each folds a sequence's inner spans into its outer lattice, and runs a flat pass."""

import math

from segcrf.lattice.counts import count_paths
from segcrf.lattice.inference import Logs, infer
from segcrf.lattice.nested.chart import ROLES, SPAN, WINDOW, Nested, fill, fill_exactly, fold, window
from segcrf.lattice.nested.flows import descend, pour_path, pour_segments
from segcrf.lattice.potentials import BoolArray, FloatArray, IntArray, Potentials, Site, Tables, locate
from segcrf.lattice.spans import read_path, span_probability
from segcrf.lattice.vector import load, sum_lanes
from segcrf.lattice.viterbi import decode_one
from segcrf.support.jit import kernel, subroutine


@kernel
def count_sets(
    logs: Logs,
    outer: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    nested: Nested,
    opaque: BoolArray,
    counts: Potentials,
    inner: FloatArray,
    pairs: FloatArray,
) -> None:
    """Add the expected `counts` of the outer lattice, of `inner` spans [rows, L, K] and of `pairs` [B, K, K]."""
    for item in items:
        site = locate(outer, sequences, item)
        has_logs = fold(None, nested, site, outer.scores)
        totals[item] = infer(logs, outer, site, tables, True)
        if site.length == 0 or not math.isfinite(totals[item]):
            continue
        count_paths(logs, outer.transitions, site, item, tables, counts, 1.0)
        for start in range(0, site.length, WINDOW):
            part = _share_out(nested, site, start, has_logs, tables.marginals, opaque)
            for label in range(len(opaque)):
                for child in range(len(opaque)):
                    pairs[item, label, child] += sum_lanes(load(nested.tallies, (label, child, 0)))
                for d in range(inner.shape[1]):
                    for t in range(part.length):
                        inner[part.first + t, d, label] += nested.flows[d, SPAN, label, t]


@kernel
def weigh_spans(
    logs: Logs,
    outer: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    nested: Nested,
    opaque: BoolArray,
    spans: IntArray,
    owned: IntArray,
    probabilities: FloatArray,
) -> None:
    """Write the probability of each span, outer or inner. `owned` [B, 2] is each sequence's range of them."""
    for item in items:
        site, low, high = locate(outer, sequences, item), owned[item, 0], owned[item, 1]
        if low == high:
            continue
        has_logs = fold(None, nested, site, outer.scores)
        totals[item] = infer(logs, outer, site, tables, True)
        if not math.isfinite(totals[item]):
            continue
        for index in range(low, high):
            probabilities[index] = span_probability(logs, outer, site, tables, ROLES, spans, index)
        for start in range(0, site.length, WINDOW):
            part = _share_out(nested, site, start, has_logs, tables.marginals, opaque)
            low = _add_inner(nested, part, spans, low, high, probabilities)


@subroutine
def _share_out(nested: Nested, site: Site, start: int, has_logs: bool, segments: FloatArray, opaque: BoolArray) -> Site:
    """Find the flows in the window at `start`, and return that. `has_logs` is what `fold` said."""
    part = window(nested, site, start)
    has_logs = fill_exactly(None, nested, part) if start else has_logs
    pour_segments(nested, part, segments[start:], opaque)
    if has_logs:
        descend(True, None, nested, part, opaque)
    else:
        descend(None, None, nested, part, opaque)
    return part


@subroutine
def _add_inner(nested: Nested, part: Site, spans: IntArray, low: int, high: int, probabilities: FloatArray) -> int:
    """Add a window's flows to the spans from `low` on. Return the first of them that the next window may hold."""
    following = low
    for index in range(low, high):
        t, d = spans[index, 0] - part.first, spans[index, 1] - spans[index, 0] - 1
        if t >= part.length:
            break
        following += t < WINDOW
        if d < len(nested.flows):
            probabilities[index] += nested.flows[d, SPAN, spans[index, 2], t]
    return following


@kernel
def find_best_sets(
    outer: Potentials,
    sequences: IntArray,
    tables: Tables,
    totals: FloatArray,
    nested: Nested,
    opaque: BoolArray,
    path: IntArray,
    spans: IntArray,
) -> int:
    """Write the spans of each sequence's best set, given a zeroed `path`. Count them all, even past the room."""
    count = 0
    for item in range(len(sequences)):
        site = locate(outer, sequences, item)
        fold(True, nested, site, outer.scores)
        totals[item] = decode_one(outer, site, tables, path)
        if not math.isfinite(totals[item]):
            continue
        if count + site.length > len(spans):
            return count + site.length
        count = read_path(path, site.first, site.first + site.length, ROLES, spans, count)
        for start in range(0, site.length, WINDOW):
            part = window(nested, site, start)
            if start:
                fill(True, True, nested, part)
            pour_path(nested, part, path)
            descend(True, True, nested, part, opaque)
            count = _read_inner(nested, part, spans, count)
    return count


@subroutine
def _read_inner(nested: Nested, site: Site, spans: IntArray, count: int) -> int:
    flows = nested.flows
    for d in range(len(flows)):
        for label in range(flows.shape[2]):
            for t in range(site.length - d):
                if flows[d, SPAN, label, t]:
                    if count < len(spans):
                        row = site.first + t
                        spans[count, 0], spans[count, 1], spans[count, 2] = row, row + d + 1, label
                    count += 1
    return count


@kernel
def fold_best(outer: Potentials, sequences: IntArray, nested: Nested) -> None:
    for item in range(len(sequences)):
        fold(True, nested, locate(outer, sequences, item), outer.scores)


@kernel
def fill_best(nested: Nested, first: int, length: int) -> None:
    fill(True, True, nested, Site(first, length, 0, 0))
