"""Forward and backward passes over logarithms: slower than the scaled ones, but exact for scores of any range.

entered[t, j] = log Σ over i of exp(ended[t, i] + transitions[t, i, j])
ended[t, c]   = log Σ over d of exp(entered[t - d - 1, c] + scores[t - d - 1, d, c])
"""

import math
import sys

from segcrf.lattice.potentials import BACKWARD, LOGS, FloatArray, Potentials, Site, Tables, stage
from segcrf.lattice.vector import LANES, Vector, exp, load, log, maximum, read, repeat, splat, store, where_positive
from segcrf.lattice.viterbi import best_transit
from segcrf.support.jit import inlined, subroutine

# Maxima start here when they are to be subtracted, since -inf minus -inf is NaN.
_LOWEST = -sys.float_info.max


@subroutine
def forward(potentials: Potentials, site: Site, tables: Tables) -> float:
    """Fill `entered` and `ended`; return the log-partition, which is NaN if a score is NaN or +inf."""
    scores, transitions, start, end = potentials
    entered, ended = tables.entered, tables.ended
    _, max_length, states = scores.shape
    for c in range(0, states, LANES):
        store(entered, (0, c), read(start, (site.start, c)))
    for t in range(site.length):
        row, lengths = site.first + t, min(max_length, t + 1)
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, row, LOGS, tables.matrices, tables.reaches)
            _transit(ended, tables.matrices, LOGS, entered, t, states)
        for c in range(0, states, LANES):
            peak, total = splat(_LOWEST), splat(0.0)
            for d in range(lengths):
                peak = maximum(peak, load(entered, (t - d, c)) + read(scores, (row - d, d, c)))
            for d in range(lengths):
                total = total + exp(load(entered, (t - d, c)) + read(scores, (row - d, d, c)) - peak)
            store(ended, (t + 1, c), peak + log(total))
    return _close(ended, end, site)


@inlined
def _close(ended: FloatArray, end: FloatArray, site: Site) -> float:
    peak, total = _LOWEST, 0.0
    for c in range(end.shape[1]):
        peak = max(peak, ended[site.length, c] + end[site.end, c])
    for c in range(end.shape[1]):
        total += math.exp(ended[site.length, c] + end[site.end, c] - peak)
    return peak + math.log(total)


@subroutine
def backward(potentials: Potentials, site: Site, tables: Tables, log_partition: float) -> None:
    """After a forward pass with a finite result, fill `leaving`, `after` and `marginals`."""
    scores, transitions, _, end = potentials
    leaving, after = tables.leaving, tables.after
    _, max_length, states = scores.shape
    for c in range(0, states, LANES):
        store(after, (site.length, c), read(end, (site.end, c)) - log_partition)
    for t in range(site.length - 1, -1, -1):
        row, lengths = site.first + t, min(max_length, site.length - t)
        for c in range(0, states, LANES):
            peak, total = splat(_LOWEST), splat(0.0)
            for d in range(lengths):
                peak = maximum(peak, read(scores, (row, d, c)) + load(after, (t + d + 1, c)))
            for d in range(lengths):
                suffixes = read(scores, (row, d, c)) + load(after, (t + d + 1, c))
                total = total + exp(suffixes - peak)
                store(tables.marginals, (t, d, c), probability(load(tables.entered, (t, c)) + suffixes))
            store(leaving, (t, c), peak + log(total))
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, row, BACKWARD, tables.matrices, tables.reaches)
            _transit(leaving, tables.matrices, BACKWARD, after, t, states)


@subroutine
def probability(logs: Vector) -> Vector:
    """Exponentiate a vector of log probabilities, which rounding may have left above 0."""
    return exp(where_positive(logs, 0.0, logs))


@inlined
def _transit(source: FloatArray, matrices: FloatArray, form: int, target: FloatArray, t: int, states: int) -> None:
    """target[t, j] = log Σ over i of exp(source[t, i] + matrix[i, j])."""
    best_transit(source, matrices, form, target, t, states)
    for j in range(0, states, LANES):
        peak, total = maximum(load(target, (t, j)), _LOWEST), splat(0.0)
        for i in range(states):
            total = total + exp(repeat(source, (t, i)) + load(matrices, (form, i, j)) - peak)
        store(target, (t, j), peak + log(total))
