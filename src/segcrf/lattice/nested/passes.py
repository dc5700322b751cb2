"""The passes over a batch. Each folds a sequence's inner spans into its outer lattice, and runs a flat pass."""

import math

from segcrf.lattice.counts import count_paths
from segcrf.lattice.inference import Logs, infer
from segcrf.lattice.nested.chart import ROLES, SPAN, Nested, fill, fold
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
    """Write the expected `counts` of the outer lattice, of `inner` spans [rows, L, K] and of `pairs` [B, K, K]."""
    for item in items:
        site = locate(outer, sequences, item)
        totals[item] = _infer(logs, outer, site, tables, nested, opaque)
        if site.length > 0 and math.isfinite(totals[item]):
            count_paths(logs, outer.transitions, site, item, tables, counts, 1.0)
            for label in range(len(opaque)):
                for child in range(len(opaque)):
                    pairs[item, label, child] = sum_lanes(load(nested.tallies, (label, child, 0)))
                for d in range(inner.shape[1]):
                    for t in range(site.length):
                        inner[site.first + t, d, label] = nested.flows[d, SPAN, label, t]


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
        totals[item] = _infer(logs, outer, site, tables, nested, opaque) if low < high else 0.0
        for index in range(low, high if math.isfinite(totals[item]) else low):
            t, d, label = spans[index, 0] - site.first, spans[index, 1] - spans[index, 0] - 1, spans[index, 2]
            inner = nested.flows[d, SPAN, label, t] if d < nested.scores.shape[1] else 0.0
            probabilities[index] = min(span_probability(logs, outer, site, tables, ROLES, spans, index) + inner, 1.0)


@subroutine
def _infer(logs: Logs, outer: Potentials, site: Site, tables: Tables, nested: Nested, opaque: BoolArray) -> float:
    has_logs = fold(None, nested, site, outer.scores)
    total: float = infer(logs, outer, site, tables, True)
    if math.isfinite(total):
        pour_segments(nested, site, tables.marginals, opaque)
        if has_logs:
            descend(True, None, nested, site, opaque)
        else:
            descend(None, None, nested, site, opaque)
    return total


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
        pour_path(nested, site, path)
        descend(True, True, nested, site, opaque)
        count = _read_inner(nested, site, spans, count)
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
