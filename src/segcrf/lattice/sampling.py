"""Random paths, and the entropy of the distribution that they are drawn from.

Read from its end, a path is a run of choices: the state of the segment that ends at a position, then its length. The
log-space forward tables give each choice's probability.
"""

import math

import numpy as np

from segcrf.lattice import logspace
from segcrf.lattice.potentials import FloatArray, IntArray, Potentials, Site, Tables, locate, require_paths
from segcrf.lattice.threads import run_shared
from segcrf.lattice.vector import LANES, Vector, load, read, repeat, splat, sum_lanes, where_positive
from segcrf.support.jit import kernel, subroutine


def sample_paths(potentials: Potentials, sequences: IntArray, uniforms: FloatArray, threads: int = 1) -> IntArray:
    """Draw n paths, [n, rows, 2], given float64 numbers of the same shape from [0, 1)."""
    paths = np.zeros((len(uniforms), len(potentials.scores), 2), np.int64)
    require_paths(run_shared(_sample, potentials, sequences, threads, uniforms, paths))
    return paths


def entropy(potentials: Potentials, sequences: IntArray, threads: int = 1) -> FloatArray:
    """Compute each sequence's entropy in nats: float64 [B].

    It is summed over the choices. The log-partition less the expected score would cancel to noise for large scores.
    """
    nats = run_shared(_sum_entropies, potentials, sequences, threads)
    require_paths(nats)
    return nats


@kernel
def _sample(
    potentials: Potentials,
    sequences: IntArray,
    items: IntArray,
    tables: Tables,
    totals: FloatArray,
    uniforms: FloatArray,
    paths: IntArray,
) -> None:
    for item in items:
        site = locate(potentials, sequences, item)
        if site.length > 0:
            totals[item] = logspace.forward(potentials, site, tables)
            if math.isfinite(totals[item]):
                for draw in range(len(paths)):
                    _draw(potentials, site, tables, totals[item], uniforms[draw], paths[draw])


@subroutine
def _draw(
    potentials: Potentials, site: Site, tables: Tables, total: float, uniforms: FloatArray, path: IntArray
) -> None:
    """Invert each choice's distribution. Only an option of some probability is taken, even if rounding leaves some."""
    scores, transitions, _, end = potentials
    entered, ended = tables.entered, tables.ended
    t, state, length = site.length, 0, 1
    while t > 0:
        row, following = site.first + t, state
        matrix = row if len(transitions) > 1 else 0
        left = uniforms[row - 1, 0]
        for i in range(scores.shape[2]):
            onward = end[site.end, i] if t == site.length else transitions[matrix, i, following]
            share = math.exp(ended[t, i] + onward - total)
            if share > 0 and left >= 0:
                state, left = i, left - share
        left = uniforms[row - 1, 1]
        for d in range(min(scores.shape[1], t)):
            share = math.exp(entered[t - d - 1, state] + scores[row - d - 1, d, state] - ended[t, state])
            if share > 0 and left >= 0:
                length, left = d + 1, left - share
        path[row - length, 0], path[row - length, 1] = length, state
        t -= length
        total = entered[t, state]


@kernel
def _sum_entropies(
    potentials: Potentials, sequences: IntArray, items: IntArray, tables: Tables, totals: FloatArray
) -> None:
    """Write each sequence's entropy, or its log-partition if that is not finite."""
    for item in items:
        site = locate(potentials, sequences, item)
        if site.length > 0:
            totals[item] = logspace.forward(potentials, site, tables)
            if math.isfinite(totals[item]):
                logspace.backward(potentials, site, tables, totals[item])
                totals[item] = _entropy(potentials, site, tables, totals[item])


@subroutine
def _entropy(potentials: Potentials, site: Site, tables: Tables, log_partition: float) -> float:
    scores, transitions, _, end = potentials
    entered, ended = tables.entered, tables.ended
    _, max_length, states = scores.shape
    nats = splat(0.0)
    for c in range(0, states, LANES):
        last = load(ended, (site.length, c)) + read(end, (site.end, c)) - log_partition
        nats = nats + _surprise(logspace.probability(last), last)
        for t in range(site.length):
            row = site.first + t
            for d in range(min(max_length, site.length - t)):
                choice = load(entered, (t, c)) + read(scores, (row, d, c)) - load(ended, (t + d + 1, c))
                nats = nats + _surprise(load(tables.marginals, (t, d, c)), choice)
            for i in range(states if t > 0 else 0):
                prefixes = repeat(ended, (t, i)) + read(transitions, (row if len(transitions) > 1 else 0, i, c))
                made = logspace.probability(prefixes + load(tables.leaving, (t, c)))
                nats = nats + _surprise(made, prefixes - load(entered, (t, c)))
    return max(0.0, sum_lanes(nats))


@subroutine
def _surprise(made: Vector, log_share: Vector) -> Vector:
    """A choice's part of the entropy: how often it is made, times minus the log of its share among its rivals."""
    return where_positive(made, 0.0 - made * log_share, 0.0)
