"""The fast forward and backward passes: exponentiate each score once, multiply, and rescale at every position.

    entered[t, j] = Σ over i of ended[t, i] * exp(transitions[t, i, j])
    ended[t, c]   = Σ over d of entered[t - d - 1, c] * exp(scores[t - d - 1, d, c]) * the scales since t - d - 1

Every term is positive, so only overflow and underflow can spoil the result. A term has four factors: an entry of
`ended`, a transition, a segment and a run of scales. The forward pass keeps the most extreme of each, and if even their
product fits a float64, nothing was lost.

Otherwise a term may have underflowed, as one with a mask of -10000 always does. Its paths are lost silently, and may be
the ones that win later. So `_lost_share` bounds their weight, and the sequence is declined unless that is negligible.
"""

import math

import numpy as np

from segcrf.lattice.potentials import BACKWARD, WEIGHTS, FloatArray, Potentials, Site, Tables, stage
from segcrf.lattice.vector import (
    LANES,
    exp,
    largest,
    load,
    magnitude,
    maximum,
    read,
    repeat,
    splat,
    store,
    sum_lanes,
    where_positive,
)
from segcrf.support.jit import inlined, subroutine

# A float64 spans e^±708. The rest is room for sums over states, lengths and positions.
_RANGE = 660.0
# The logarithm of a share of the partition, and so of an error in any probability, that is under the least float32.
_NEGLIGIBLE = -110.0


@subroutine
def forward(potentials: Potentials, site: Site, tables: Tables) -> float:
    """Fill `entered`, `ended` and `scales`; return the log-partition, or NaN if it cannot be vouched for."""
    transitions = potentials.transitions
    entered, ended, weights, scales = tables.entered, tables.ended, tables.marginals, tables.scales
    _, max_length, states = potentials.scores.shape
    segment_reach, transition_reach = _exponentiate(potentials, site, tables)
    faintest = splat(-1.0)  # Negated, so that it is a maximum too.
    low_run = high_run = scales[0] = 1.0
    halvings = 0
    for t in range(site.length):
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, site.first + t, WEIGHTS, tables.matrices, tables.reaches)
            transition_reach = max(transition_reach, tables.reaches[WEIGHTS])
            _transit(ended, tables.matrices, WEIGHTS, entered, t, states)
        lengths, peaks = min(max_length, t + 1), splat(0.0)
        for c in range(0, states, LANES):
            total, run = load(entered, (t, c)) * load(weights, (t, 0, c)), 1.0
            for d in range(1, lengths):
                run *= scales[t + 1 - d]
                weight = load(weights, (t - d, d, c)) * run
                store(weights, (t - d, d, c), weight)
                total = total + load(entered, (t - d, c)) * weight
            store(ended, (t + 1, c), total)
            peaks = maximum(peaks, total)
        power, scale = _rescaling(largest(peaks))
        halvings, scales[t + 1] = halvings + power, scale
        for c in range(0, states, LANES):
            total = load(ended, (t + 1, c))
            store(ended, (t + 1, c), total * scale)
            faintest = maximum(faintest, where_positive(total, total * -scale, -1.0))
        run = 1.0
        for d in range(lengths):
            run *= scales[t + 1 - d]
            low_run, high_run = min(low_run, run), max(high_run, run)
    partition, run_reach = _close(ended, tables.after, site.length, states), math.log(max(high_run, 1 / low_run))
    reach = transition_reach + segment_reach + run_reach - math.log(-largest(faintest))
    if reach < _RANGE or _lost_share(potentials, site, tables, partition, run_reach) < _NEGLIGIBLE:
        return math.log(partition) + halvings * math.log(2)
    return np.nan


@subroutine
def _lost_share(potentials: Potentials, site: Site, tables: Tables, partition: float, run_reach: float) -> float:
    """After a forward pass, bound the logarithm of what underflow took from the scaled partition, over what is left.

    A factor or a product that underflows is under e^-708, and its term's other factors are at most e^height. So no
    step takes more than one unit, e^(height - _RANGE), from an entry. The recurrence is linear, so running it again
    from nothing, with a unit added at every step, bounds all that each entry lacks, whatever its paths go on to gain.

    That takes the true `ended` to be of the order of 1, as the computed one is. So what it lacks must be negligible
    at every position, and not only at the end. An overflow here, or a NaN, gives a result that passes no test.
    """
    transitions, weights = potentials.transitions, tables.marginals
    entered, ended = tables.after, tables.leaving  # What those lack, in rows that only the backward pass will need.
    _, max_length, states = potentials.scores.shape
    on_the_way = splat(0.0)
    for c in range(0, states, LANES):
        store(entered, (0, c), splat(0.0))
    for t in range(site.length):
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, site.first + t, WEIGHTS, tables.matrices, tables.reaches)
            _transit(ended, tables.matrices, WEIGHTS, entered, t, states)
        for c in range(0, states, LANES):
            total = splat(1.0)
            for d in range(min(max_length, t + 1)):
                total = total + (load(entered, (t - d, c)) + 1.0) * load(weights, (t - d, d, c))
            total = total * tables.scales[t + 1] + 1.0
            store(ended, (t + 1, c), total)
            on_the_way = on_the_way + total
    at_the_end = (_close(ended, tables.after, site.length, states) + 1.0) / partition
    height = 2 * _highest_score(potentials, site) + run_reach
    return math.log(sum_lanes(on_the_way) + at_the_end) + height - _RANGE


@subroutine
def _highest_score(potentials: Potentials, site: Site) -> float:
    """The highest of any kind that a sequence has, or 0 if that is higher."""
    scores, transitions, start, end = potentials
    _, max_length, states = scores.shape
    low, high = (0, 1) if len(transitions) == 1 else (site.first + 1, site.first + site.length)
    highest = splat(0.0)
    for c in range(0, states, LANES):
        highest = maximum(maximum(highest, read(start, (site.start, c))), read(end, (site.end, c)))
        for t in range(site.length):
            for d in range(min(max_length, site.length - t)):
                highest = maximum(highest, read(scores, (site.first + t, d, c)))
        for row in range(low, high):
            for i in range(states):
                highest = maximum(highest, read(transitions, (row, i, c)))
    return float(largest(highest))


@inlined
def _exponentiate(potentials: Potentials, site: Site, tables: Tables) -> tuple[float, float]:
    """Put the weights of segments in `marginals`, of starting in `entered` and of ending in `after`.

    Returns:
        The largest magnitude of a segment's score, and of a start or end score.
    """
    scores, _, start, end = potentials
    _, max_length, states = scores.shape
    segment_reach = edge_reach = splat(0.0)
    for c in range(0, states, LANES):
        opening, closing = read(start, (site.start, c)), read(end, (site.end, c))
        edge_reach = maximum(edge_reach, maximum(magnitude(opening), magnitude(closing)))
        store(tables.entered, (0, c), exp(opening))
        store(tables.after, (site.length, c), exp(closing))
        for t in range(site.length):
            for d in range(min(max_length, site.length - t)):
                segment = read(scores, (site.first + t, d, c))
                segment_reach = maximum(segment_reach, magnitude(segment))
                store(tables.marginals, (t, d, c), exp(segment))
    return largest(segment_reach), largest(edge_reach)


@subroutine
def _rescaling(peak: float) -> tuple[int, float]:
    """Return k and 2^-k, which brings the peak into [1, 2), from its bits: no division, logarithm or rounding."""
    power = (np.float64(peak).view(np.int64) >> 52) - 1023 if peak > 0 else 0  # 0: no segment can end here.
    return power, np.int64((1023 - power) << 52).view(np.float64)  # type: ignore[return-value]


@inlined
def _close(ended: FloatArray, after: FloatArray, length: int, states: int) -> float:
    """The scaled weight of whole paths."""
    total = 0.0
    for c in range(states):
        total += ended[length, c] * after[length, c]
    return total


@subroutine
def backward(potentials: Potentials, site: Site, tables: Tables) -> None:
    """After a forward pass with a finite result, fill `leaving`, `after` and `marginals`.

    It reuses the forward scales, so a prefix times a suffix is a probability. That bounds the suffixes of every state
    that a prefix reaches; the others could overflow, and are zeroed. Where prefixes underflowed, `_lost_share` has
    bounded every suffix, since a unit times any of them is part of its result.
    """
    transitions = potentials.transitions
    leaving, after, marginals = tables.leaving, tables.after, tables.marginals
    _, max_length, states = potentials.scores.shape
    normaliser = 1 / _close(tables.ended, after, site.length, states)
    for t in range(site.length - 1, -1, -1):
        for c in range(0, states, LANES):
            suffixes = load(after, (t + 1, c)) * normaliser * tables.scales[t + 1]
            store(after, (t + 1, c), where_positive(load(tables.ended, (t + 1, c)), suffixes, 0.0))
            total, prefixes = splat(0.0), load(tables.entered, (t, c))
            for d in range(min(max_length, site.length - t)):
                suffixes = load(marginals, (t, d, c)) * load(after, (t + d + 1, c))
                store(marginals, (t, d, c), prefixes * suffixes)
                total = total + suffixes
            store(leaving, (t, c), total)
        normaliser = 1.0
        if t > 0:
            if len(transitions) > 1:
                stage(transitions, site.first + t, BACKWARD + WEIGHTS, tables.matrices, tables.reaches)
            _transit(leaving, tables.matrices, BACKWARD + WEIGHTS, after, t, states)


@inlined
def _transit(source: FloatArray, matrices: FloatArray, form: int, target: FloatArray, t: int, states: int) -> None:
    """target[t] = source[t] @ matrix, in two sums that do not wait for each other. Rows of padding are 0."""
    for j in range(0, states, LANES):
        even = odd = splat(0.0)
        for i in range(0, states, 2):
            even = even + repeat(source, (t, i)) * load(matrices, (form, i, j))
            odd = odd + repeat(source, (t, i + 1)) * load(matrices, (form, i + 1, j))
        store(target, (t, j), even + odd)
