"""Log-partitions and path scores. Their gradients are counts: of how often each potential is expected, or is used."""

import math
import sys
from functools import partial

import numpy as np

from segcrf.lattice import logspace
from segcrf.lattice.inference import Logs, infer, run_exactly
from segcrf.lattice.potentials import WEIGHTS, FloatArray, IntArray, Potentials, Site, Tables, locate, require_paths
from segcrf.lattice.threads import run_shared
from segcrf.lattice.vector import LANES, exp, load, read, repeat, splat, write
from segcrf.support.jit import kernel, subroutine

# Positions whose transitions are counted together: few enough for their tables to stay in the nearest cache.
_RUN = 64
_LEAST_CHANCE = 1e-20


def zero_counts(potentials: Potentials, sequences: IntArray) -> Potentials:
    """Make room for counts. They are shaped like the potentials, but what sequences share is counted for each apart."""
    scores, transitions, _, _ = potentials
    batch, states, kind = len(sequences), scores.shape[2], scores.dtype
    return Potentials(
        np.zeros(scores.shape, kind),
        np.zeros((batch if len(transitions) == 1 else len(transitions), states, states), kind),
        np.zeros((batch, states), kind),
        np.zeros((batch, states), kind),
    )


def log_partition(
    potentials: Potentials, sequences: IntArray, counts: Potentials | None = None, sign: float = 1.0, threads: int = 1
) -> FloatArray:
    """Sum over each sequence's paths: float64 [B]; 0 if it is empty, -inf if it has no legal path.

    If `counts` is given, `sign` times the expected counts are added to it.
    """
    tally = (counts, sign) if counts else (potentials, 0.0)  # The same types either way, so one compiled kernel.
    return run_shared(partial(run_exactly, _sum_paths), potentials, sequences, threads, *tally)


def token_entropies(potentials: Potentials, sequences: IntArray) -> FloatArray:
    """For each row, the entropy in nats of which segment starts there, if any: [rows]. In a chain, that of its tag."""
    counts = zero_counts(potentials, sequences)
    require_paths(log_partition(potentials, sequences, counts))
    chances = counts.scores.reshape(len(counts.scores), -1)
    ones = np.ones(chances.shape[1], chances.dtype)  # A product is several times as fast as a sum of short rows.
    nats: FloatArray = weighted_surprise(chances) @ ones
    if potentials.scores.shape[1] > 1:
        nats += weighted_surprise(1 - chances @ ones)
    return nats


def weighted_surprise(chances: FloatArray) -> FloatArray:
    clipped = chances.clip(_LEAST_CHANCE, 1)
    surprise: FloatArray = -clipped * np.log(clipped)
    return surprise


def log_likelihood(
    potentials: Potentials, sequences: IntArray, path: IntArray, counts: Potentials | None = None, threads: int = 1
) -> FloatArray:
    """Compute a path's log probability in each sequence: float64 [B]; -inf if it is illegal."""
    totals = log_partition(potentials, sequences, counts, -1.0, threads)
    return log_ratio(path_score(potentials, sequences, path, counts), totals)


def log_ratio(part: FloatArray, whole: FloatArray) -> FloatArray:
    """The log of the share that some paths have of all. It is at most 0, and -inf when there are no paths at all."""
    return np.minimum(part - np.maximum(whole, -sys.float_info.max), 0.0)


def path_score(
    potentials: Potentials, sequences: IntArray, path: IntArray, counts: Potentials | None = None, sign: float = 1.0
) -> FloatArray:
    """Score a path, which must tile each sequence with known lengths and states: float64 [B].

    If `counts` is given, `sign` is added to it for each use of a potential.
    """
    totals = np.zeros(len(sequences))
    _score_path(potentials, sequences, path, counts or potentials, sign if counts else 0.0, totals)
    return totals


@kernel
def _sum_paths(
    logs: Logs,
    potentials: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    counts: Potentials,
    sign: float,
) -> None:
    for item in items:
        site = locate(potentials, sequences, item)
        totals[item] = infer(logs, potentials, site, tables, sign != 0)
        if sign != 0 and site.length > 0 and math.isfinite(totals[item]):
            count_paths(logs, potentials.transitions, site, item, tables, counts, sign)


@subroutine
def count_paths(
    logs: Logs, transitions: FloatArray, site: Site, item: int, tables: Tables, counts: Potentials, sign: float
) -> None:
    """After a backward pass, add `sign` times a sequence's expected counts."""
    _count_segments(site, item, tables.marginals, counts, sign)
    _count_transitions(logs, transitions, site, item, tables, counts.transitions, sign)


@subroutine
def _count_segments(site: Site, item: int, marginals: FloatArray, counts: Potentials, sign: float) -> None:
    scores, _, start, end = counts
    for t in range(site.length):
        row = site.first + t
        for d in range(min(scores.shape[1], site.length - t)):
            for c in range(0, scores.shape[2], LANES):
                count = sign * load(marginals, (t, d, c))
                write(scores, (row, d, c), read(scores, (row, d, c)) + count)
                if t == 0:
                    write(start, (item, c), read(start, (item, c)) + count)
                if t + d + 1 == site.length:
                    write(end, (item, c), read(end, (item, c)) + count)


@subroutine
def _count_transitions(
    logs: Logs, transitions: FloatArray, site: Site, item: int, tables: Tables, counts: FloatArray, sign: float
) -> None:
    """Add up prefix, transition and suffix over each run of positions that shares a matrix."""
    ended, leaving, states = tables.ended, tables.leaving, transitions.shape[1]
    shared = len(transitions) == 1
    run = _RUN if shared else 1
    for low in range(1, site.length, run):
        high = min(low + run, site.length)
        row, slot = (0, item) if shared else (site.first + low, site.first + low)
        for i in range(states):
            for j in range(0, states, LANES):
                scores, total = read(transitions, (row, i, j)), splat(0.0)
                if logs is None:
                    for t in range(low, high):
                        total = total + repeat(ended, (t, i)) * load(leaving, (t, j))
                    total = total * (load(tables.matrices, (WEIGHTS, i, j)) if shared else exp(scores))
                else:
                    for t in range(low, high):
                        total = total + logspace.probability(repeat(ended, (t, i)) + scores + load(leaving, (t, j)))
                write(counts, (slot, i, j), read(counts, (slot, i, j)) + sign * total)


@kernel
def _score_path(
    potentials: Potentials, sequences: IntArray, path: IntArray, counts: Potentials, sign: float, totals: FloatArray
) -> None:
    scores, transitions, start, end = potentials
    shared = len(transitions) == 1
    for item in range(len(sequences)):
        site = locate(potentials, sequences, item)
        row, last, previous, total = site.first, site.first + site.length, -1, 0.0
        while row < last:
            length, state = path[row, 0], path[row, 1]
            total += scores[row, length - 1, state]
            total += start[site.start, state] if previous < 0 else transitions[0 if shared else row, previous, state]
            if row + length == last:
                total += end[site.end, state]
            if sign != 0:
                counts.scores[row, length - 1, state] += sign
                if previous < 0:
                    counts.start[item, state] += sign
                else:
                    counts.transitions[item if shared else row, previous, state] += sign
                if row + length == last:
                    counts.end[item, state] += sign
            row, previous = row + length, state
        totals[item] = total
