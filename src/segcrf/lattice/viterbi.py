"""The best path.

    entered[t, j] = max over i of ended[t, i] + transitions[t, i, j]
    ended[t, c]   = max over d of entered[t - d - 1, c] + scores[t - d - 1, d, c]

The forward pass keeps only the maxima, which vectorise. The traceback finds their arguments again, along one path.
"""

import math

import numpy as np

from segcrf.lattice.potentials import LOGS, FloatArray, IntArray, Potentials, Site, Tables, locate, require_paths, stage
from segcrf.lattice.threads import run_shared
from segcrf.lattice.vector import LANES, largest, load, magnitude, maximum, read, repeat, splat, store
from segcrf.support.jit import inlined, kernel, subroutine


def best_path(potentials: Potentials, sequences: IntArray, threads: int = 1) -> IntArray:
    """Find each sequence's best path. Ties go to the lowest state, then the shortest segment, from the end."""
    path = np.zeros((len(potentials.scores), 2), np.int64)
    require_paths(run_shared(decode, potentials, sequences, threads, path))
    return path


@kernel
def decode(
    potentials: Potentials, sequences: IntArray, items: IntArray, tables: Tables, totals: FloatArray, path: IntArray
) -> None:
    """Write the best paths and scores of some of the sequences."""
    for item in items:
        totals[item] = decode_one(potentials, locate(potentials, sequences, item), tables, path)


@subroutine
def decode_one(potentials: Potentials, site: Site, tables: Tables, path: IntArray) -> float:
    """Return a sequence's best score and, if that is finite, write its path."""
    if site.length == 0:
        return 0.0
    best = _forward(potentials, site, tables)
    if math.isfinite(best):
        tables.entered[site.length, 0] = best
        trace(potentials, site, tables.entered, tables.ended, site.length, path)
    return best


@subroutine
def _forward(potentials: Potentials, site: Site, tables: Tables) -> float:
    """Fill `entered` and `ended`; return the best score, or NaN if any score is NaN or +inf."""
    scores, transitions, start, end = potentials
    entered, ended = tables.entered, tables.ended
    _, max_length, states = scores.shape
    taint = splat(0.0)  # A maximum can drop a NaN; this sum keeps it.
    for c in range(0, states, LANES):
        opening = read(start, (site.start, c))
        store(entered, (0, c), opening)
        taint = taint + maximum(opening, 0.0) + maximum(read(end, (site.end, c)), 0.0)
    for t in range(site.length):
        row = site.first + t
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, row, LOGS, tables.matrices, tables.reaches)
            taint = maximum(taint, tables.reaches[LOGS])
            best_transit(ended, tables.matrices, LOGS, entered, t, states)
        for c in range(0, states, LANES):
            peak = splat(-np.inf)
            for d in range(min(max_length, t + 1)):
                segment = read(scores, (row - d, d, c))
                taint = taint + maximum(segment, 0.0)
                peak = maximum(peak, load(entered, (t - d, c)) + segment)
            store(ended, (t + 1, c), peak)
    peak = splat(-np.inf)
    for c in range(0, states, LANES):
        peak = maximum(peak, load(ended, (site.length, c)) + read(end, (site.end, c)))
    best: float = largest(peak)
    return best if largest(magnitude(taint)) < np.inf else np.nan


@inlined
def best_transit(source: FloatArray, matrices: FloatArray, form: int, target: FloatArray, t: int, states: int) -> None:
    """target[t, j] = max over i of source[t, i] + matrix[i, j]."""
    for j in range(0, states, LANES):
        peak = splat(-np.inf)
        for i in range(states):
            peak = maximum(peak, repeat(source, (t, i)) + load(matrices, (form, i, j)))
        store(target, (t, j), peak)


@subroutine
def trace(potentials: Potentials, site: Site, entered: FloatArray, ended: FloatArray, t: int, path: IntArray) -> None:
    """Write the best path up to position t, where `path` already has a segment, or else the sequence ends.

    At the end, `entered[t, 0]` must be the best score. Each search stops at the first sum that reaches the known
    maximum, which in tagging is nearly always the first one tried: O.
    """
    scores, transitions, _, end = potentials
    _, max_length, states = scores.shape
    following = path[site.first + t, 1] if t < site.length else 0
    while t > 0:
        row = site.first + t
        matrix = row if len(transitions) > 1 else 0
        state, d = 0, 0
        while state < states - 1:
            onward = end[site.end, state] if t == site.length else transitions[matrix, state, following]
            if ended[t, state] + onward >= entered[t, following]:
                break
            state += 1
        while d < min(max_length, t) - 1:
            if entered[t - d - 1, state] + scores[row - d - 1, d, state] >= ended[t, state]:
                break
            d += 1
        path[row - d - 1, 0], path[row - d - 1, 1] = d + 1, state
        t, following = t - d - 1, state
