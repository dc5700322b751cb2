"""Passes over logarithms: Viterbi, and the forward and backward passes that are exact for scores of any range.

    entered[t, j] = ⊕ over i of ended[t, i] + transitions[t, i, j]
    ended[t, c]   = ⊕ over d of entered[t - d - 1, c] + scores[t - d - 1, d, c]

Here ⊕ is log-sum-exp if `soft`, and otherwise the maximum.
"""

import math
import sys
from typing import Any

import numpy as np

from segcrf.kernels.potentials import BACKWARD, LOGS, FloatArray, Place, Potentials, Tables, stage
from segcrf.kernels.subroutine import subroutine
from segcrf.kernels.vector import LANES, exp, largest, load, log, magnitude, maximum, read, splat, store, where_positive

# Maxima start here when they are to be subtracted, since -inf minus -inf is NaN.
_LOWEST = -sys.float_info.max


@subroutine
def forward(potentials: Potentials, place: Place, tables: Tables, soft: bool) -> float:
    """Fill `entered` and `ended`; return the log-partition or the best score, or NaN if a score is NaN or +inf."""
    scores, transitions, start, end = potentials
    entered, ended = tables.entered, tables.ended
    _, max_length, states = scores.shape
    reach = splat(0.0)
    for c in range(0, states, LANES):
        opening = read(start, (place.start, c))
        store(entered, (0, c), opening)
        reach = maximum(reach, maximum(magnitude(opening), magnitude(read(end, (place.end, c)))))
    for t in range(place.length):
        row = place.first + t
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, row, tables, LOGS)
            reach = maximum(reach, tables.reaches[LOGS])
            _transit(ended, tables.matrices, LOGS, entered, t, states, soft)
        for c in range(0, states, LANES):
            peak = splat(-np.inf)
            for d in range(min(max_length, t + 1)):
                segment = read(scores, (row - d, d, c))
                reach = maximum(reach, magnitude(segment))
                peak = maximum(peak, load(entered, (t - d, c)) + segment)
            if soft and max_length > 1:
                peak, total = maximum(peak, _LOWEST), splat(0.0)
                for d in range(min(max_length, t + 1)):
                    total = total + exp(load(entered, (t - d, c)) + read(scores, (row - d, d, c)) - peak)
                peak = peak + log(total)
            store(ended, (t + 1, c), peak)
    return _finish(ended, end, place, soft) if largest(reach) < np.inf else np.nan


@subroutine
def _finish(ended: FloatArray, end: FloatArray, place: Place, soft: bool) -> float:
    peak = -np.inf
    for c in range(end.shape[1]):
        peak = max(peak, ended[place.length, c] + end[place.end, c])
    if not soft or peak == -np.inf:
        return peak
    total = 0.0
    for c in range(end.shape[1]):
        total += math.exp(ended[place.length, c] + end[place.end, c] - peak)
    return peak + math.log(total)


@subroutine
def backward(potentials: Potentials, place: Place, tables: Tables, log_partition: float) -> None:
    """After a soft forward pass with a finite result, fill `leaving`, `after` and `marginals`."""
    scores, transitions, _, end = potentials
    leaving, after = tables.leaving, tables.after
    _, max_length, states = scores.shape
    for c in range(0, states, LANES):
        store(after, (place.length, c), read(end, (place.end, c)) - log_partition)
    for t in range(place.length - 1, -1, -1):
        row, lengths = place.first + t, min(max_length, place.length - t)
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
                stage(transitions, row, tables, BACKWARD)
            _transit(leaving, tables.matrices, BACKWARD, after, t, states, True)


@subroutine
def probability(logs: Any) -> Any:
    """Exponentiate a vector of log probabilities, which rounding may have left above 0."""
    return exp(where_positive(logs, 0.0, logs))


@subroutine
def _transit(
    source: FloatArray, matrices: FloatArray, form: int, target: FloatArray, t: int, states: int, soft: bool
) -> None:
    """target[t, j] = ⊕ over i of source[t, i] + matrix[i, j]."""
    for j in range(0, states, LANES):
        even = odd = splat(-np.inf)  # Two chains, so that each maximum need not wait for the last.
        for i in range(0, states, 2):
            even = maximum(source[t, i] + load(matrices, (form, i, j)), even)
            odd = maximum(source[t, i + 1] + load(matrices, (form, i + 1, j)), odd)
        peak = maximum(even, odd)
        if soft:
            peak, total = maximum(peak, _LOWEST), splat(0.0)
            for i in range(states):
                total = total + exp(source[t, i] + load(matrices, (form, i, j)) - peak)
            peak = peak + log(total)
        store(target, (t, j), peak)
