"""The fast forward and backward passes: exponentiate each score once, multiply, and rescale at every position.

    entered[t, j] = Σ over i of ended[t, i] * exp(transitions[t, i, j])
    ended[t, c]   = Σ over d of entered[t - d - 1, c] * exp(scores[t - d - 1, d, c]) * the scales since t - d - 1

Every term is positive, so only overflow and underflow can spoil the result. A term has four factors: an entry of
`ended`, a transition, a segment and a run of scales. The forward pass keeps the most extreme of each, and declines the
sequence unless even their product fits a float64. Waiting for a NaN would not do: a path that underflows is lost
silently, and may be the one that wins later.
"""

import math

import numpy as np

from segcrf.kernels.potentials import BACKWARD, WEIGHTS, FloatArray, Place, Potentials, Tables, stage
from segcrf.kernels.subroutine import subroutine
from segcrf.kernels.vector import LANES, exp, largest, load, magnitude, maximum, read, splat, store, where_positive

# A float64 spans e^±708. The rest is room for sums over states, lengths and positions.
_RANGE = 660.0


@subroutine
def forward(potentials: Potentials, place: Place, tables: Tables) -> float:
    """Fill `entered`, `ended` and `scales`; return the log-partition, or NaN if the scores' range is too wide.

    The segments' weights are left in `marginals`, and the last row of `after` is set, for the backward pass.
    """
    scores, transitions, start, end = potentials
    entered, ended, scales = tables.entered, tables.ended, tables.scales
    _, max_length, states = scores.shape
    transition_reach = segment_reach = splat(0.0)
    faintest = splat(-1.0)  # Negated, so that it is a maximum too.
    low_run = high_run = scales[0] = 1.0
    log_scale = 0.0
    for c in range(0, states, LANES):
        opening, closing = read(start, (place.start, c)), read(end, (place.end, c))
        transition_reach = maximum(transition_reach, maximum(magnitude(opening), magnitude(closing)))
        store(entered, (0, c), exp(opening))
        store(tables.after, (place.length, c), exp(closing))
    for t in range(place.length):
        row, lengths = place.first + t, min(max_length, t + 1)
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, row, tables, WEIGHTS)
            transition_reach = maximum(transition_reach, tables.reaches[WEIGHTS])
            _transit(ended, tables.matrices, WEIGHTS, entered, t, states)
        peaks = splat(0.0)
        for c in range(0, states, LANES):
            total, run = splat(0.0), 1.0
            for d in range(lengths):
                segment = read(scores, (row - d, d, c))
                segment_reach = maximum(segment_reach, magnitude(segment))
                weight = exp(segment) * run
                store(tables.marginals, (t - d, d, c), weight)
                total = total + load(entered, (t - d, c)) * weight
                run *= scales[t - d]
            store(ended, (t + 1, c), total)
            peaks = maximum(peaks, total)
        peak = largest(peaks)
        scale = scales[t + 1] = 1 / peak if peak > 0 else 1.0  # There may be no way to end a segment here.
        log_scale += math.log(scale)
        for c in range(0, states, LANES):
            total = load(ended, (t + 1, c))
            store(ended, (t + 1, c), total * scale)
            faintest = maximum(faintest, where_positive(total, total * -scale, -1.0))
        run = 1.0
        for d in range(lengths):
            run *= scales[t + 1 - d]
            low_run, high_run = min(low_run, run), max(high_run, run)
    spread = max(high_run, 1 / low_run) / abs(largest(faintest))
    if largest(transition_reach) + largest(segment_reach) + math.log(spread) < _RANGE:
        return math.log(_close(tables, place.length, states)) - log_scale
    return np.nan


@subroutine
def _close(tables: Tables, length: int, states: int) -> float:
    """The scaled partition."""
    total = 0.0
    for c in range(states):
        total += tables.ended[length, c] * tables.after[length, c]
    return total


@subroutine
def backward(potentials: Potentials, place: Place, tables: Tables) -> None:
    """After a forward pass with a finite result, fill `leaving`, `after` and `marginals`.

    It reuses the forward scales, so a prefix times a suffix is a probability. That bounds the suffixes of every state
    that a prefix reaches; the others could overflow, and are zeroed.
    """
    transitions = potentials.transitions
    leaving, after, marginals = tables.leaving, tables.after, tables.marginals
    _, max_length, states = potentials.scores.shape
    normaliser = 1 / _close(tables, place.length, states)
    for t in range(place.length - 1, -1, -1):
        for c in range(0, states, LANES):
            suffixes = load(after, (t + 1, c)) * normaliser * tables.scales[t + 1]
            store(after, (t + 1, c), where_positive(load(tables.ended, (t + 1, c)), suffixes, 0.0))
            total, prefixes = splat(0.0), load(tables.entered, (t, c))
            for d in range(min(max_length, place.length - t)):
                suffixes = load(marginals, (t, d, c)) * load(after, (t + d + 1, c))
                store(marginals, (t, d, c), prefixes * suffixes)
                total = total + suffixes
            store(leaving, (t, c), total)
        normaliser = 1.0
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, place.first + t, tables, BACKWARD + WEIGHTS)
            _transit(leaving, tables.matrices, BACKWARD + WEIGHTS, after, t, states)


@subroutine
def _transit(source: FloatArray, matrices: FloatArray, form: int, target: FloatArray, t: int, states: int) -> None:
    """target[t] = source[t] @ matrix."""
    for j in range(0, states, LANES):
        even = odd = splat(0.0)  # Two chains, so that each multiply-add need not wait for the last.
        for i in range(0, states, 2):
            even = even + source[t, i] * load(matrices, (form, i, j))
            odd = odd + source[t, i + 1] * load(matrices, (form, i + 1, j))
        store(target, (t, j), even + odd)
