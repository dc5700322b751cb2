"""The passes over a batch. Each folds a sequence's inner spans into its outer lattice, and runs a flat pass."""

import math

from segcrf.lattice.counts import count_paths
from segcrf.lattice.inference import Logs, infer
from segcrf.lattice.nested.chart import BODY, PREFIX, ROLES, SPAN, Nested, fill, fold
from segcrf.lattice.nested.flows import clear, descend, pour
from segcrf.lattice.potentials import BoolArray, FloatArray, IntArray, Potentials, Site, Tables, locate
from segcrf.lattice.spans import SINGLE, read_path, span_probability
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
        totals[item] = _infer(logs, outer, site, tables, nested, opaque, pairs[item])
        if site.length > 0 and math.isfinite(totals[item]):
            count_paths(logs, outer.transitions, site, item, tables, counts, 1.0)
            for t in range(site.length):
                for d in range(inner.shape[1]):
                    for label in range(inner.shape[2]):
                        inner[site.first + t, d, label] = nested.flows[t, d, SPAN, label]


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
    pairs: FloatArray,
    spans: IntArray,
    owned: IntArray,
    probabilities: FloatArray,
) -> None:
    """Write the probability of each span, outer or inner. `owned` [B, 2] is each sequence's range of them."""
    for item in items:
        site, low, high = locate(outer, sequences, item), owned[item, 0], owned[item, 1]
        totals[item] = _infer(logs, outer, site, tables, nested, opaque, pairs) if low < high else 0.0
        for index in range(low, high if math.isfinite(totals[item]) else low):
            t, d, label = spans[index, 0] - site.first, spans[index, 1] - spans[index, 0] - 1, spans[index, 2]
            inner = nested.flows[t, d, SPAN, label] if d < nested.scores.shape[1] else 0.0
            probabilities[index] = min(span_probability(logs, outer, site, tables, ROLES, spans, index) + inner, 1.0)


@subroutine
def _infer(
    logs: Logs, outer: Potentials, site: Site, tables: Tables, nested: Nested, opaque: BoolArray, pairs: FloatArray
) -> float:
    has_logs = fold(None, nested, site, outer.scores)
    total: float = infer(logs, outer, site, tables, True)
    if math.isfinite(total):
        pour(nested, site.length, tables.marginals, opaque)
        if has_logs:
            descend(True, None, nested, site.first, 0, site.length, opaque, pairs)
        else:
            descend(None, None, nested, site.first, 0, site.length, opaque, pairs)
    return total


@kernel
def find_best_sets(
    outer: Potentials,
    sequences: IntArray,
    tables: Tables,
    totals: FloatArray,
    nested: Nested,
    opaque: BoolArray,
    pairs: FloatArray,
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
        for row in range(site.first, site.first + site.length):
            if path[row, 1]:
                count = _read_inside(nested, row, path, site, opaque, pairs, spans, count)
    return count


@subroutine
def _read_inside(
    nested: Nested,
    row: int,
    path: IntArray,
    site: Site,
    opaque: BoolArray,
    pairs: FloatArray,
    spans: IntArray,
    count: int,
) -> int:
    """Add the spans within the best path's segment at this row."""
    low, high = row - site.first, row - site.first + path[row, 0]
    outer, role = divmod(path[row, 1] - 1, ROLES)
    clear(nested, low, high)
    nested.flows[low, high - low - 1, BODY if role == SINGLE else PREFIX, outer] = 1.0
    descend(True, True, nested, site.first, low, high, opaque, pairs)
    for t in range(low, high):
        for d in range(high - t):
            for label in range(len(opaque)):
                if nested.flows[t, d, SPAN, label]:
                    if count < len(spans):
                        spans[count, 0], spans[count, 1], spans[count, 2] = (
                            site.first + t,
                            site.first + t + d + 1,
                            label,
                        )
                    count += 1
    return count


@kernel
def fold_best(outer: Potentials, sequences: IntArray, nested: Nested) -> None:
    for item in range(len(sequences)):
        fold(True, nested, locate(outer, sequences, item), outer.scores)


@kernel
def fill_best(nested: Nested, first: int, length: int) -> None:
    fill(True, True, nested, Site(first, length, 0, 0))
