"""Lifting scores so low that they would swallow all others, such as a position filled with -1e20 or `finfo.min`.

Even in float64, -1e20 + 1 is -1e20. But adding one number to every path changes no probability, so a depth that all
paths must pass through can be taken out before any sum is made. A chain loses each position's depth. Longer segments
may step over a position, so in general, with `reached[t]` the least deep way to position t,

    levelled[t, d, c] = (scores[t, d, c] - depths[t, d]) + (reached[t] + depths[t, d] - reached[t + d + 1])

Along any path the `reached` cancel but for the last, and on the least deep paths the second term is exactly 0.
"""

import numpy as np

from segcrf.lattice.potentials import FloatArray, IntArray, Potentials
from segcrf.support.jit import kernel, subroutine

# A sum with one score this low still keeps ten decimal places.
_DEEP = -1e6
# Depths are added in this unit, so that many times the lowest float64 is still finite.
_UNIT = 2.0**64


def level(potentials: Potentials, sequences: IntArray) -> tuple[Potentials, FloatArray | None]:
    """Give potentials with the same probabilities, and what each sequence's paths had scored more: [B].

    In the usual case, where nothing is deep, give the potentials themselves and None.
    """
    scores, transitions, start, end = potentials
    matrices = transitions.reshape(len(transitions), 1, scores.shape[2] ** 2)  # A masked row alone leaves other ways.
    if not _needs_levelling(scores, matrices, start[None], end[None], sequences):
        return potentials, None
    (scores, depths), (start, opening), (end, closing) = _lift(scores, 2), _lift(start, 1), _lift(end, 1)
    transitions, entering = _lift(transitions, (1, 2))
    slack, totals = np.zeros_like(depths), np.zeros(len(sequences))
    _find_slack(depths, entering, sequences, np.empty(len(depths) + 1), slack, totals)
    totals += np.where(sequences[:, 1] > sequences[:, 0], opening + closing, 0)
    lowest = float(np.finfo(scores.dtype).min) / _UNIT
    with np.errstate(over="ignore"):  # A segment that is lower than any float, beside a way round it, is forbidden.
        scores += (slack * _UNIT).astype(scores.dtype)[:, :, None]
    return Potentials(scores, transitions, start, end), np.maximum(totals, lowest) * _UNIT


def _lift(scores: FloatArray, axes: int | tuple[int, ...]) -> tuple[FloatArray, FloatArray]:
    """Subtract the highest score along the axes wherever it is deep. Also give those depths: else 0, or -inf."""
    highest = scores.max(axes, keepdims=True)
    depths = np.where(highest < _DEEP, highest, 0)
    return scores - np.where(depths > -np.inf, depths, 0), depths.squeeze(axes).astype(np.float64) / _UNIT


@kernel
def _needs_levelling(
    scores: FloatArray, transitions: FloatArray, start: FloatArray, end: FloatArray, sequences: IntArray
) -> bool:
    shared = len(transitions) == 1
    for item in range(len(sequences)):
        first, last = sequences[item, 0], sequences[item, 1]
        if _has_deep(scores, first, last) or (not shared and _has_deep(transitions, first + 1, last)):
            return True
    return _has_deep(start, 0, 1) or _has_deep(end, 0, 1) or (shared and _has_deep(transitions, 0, 1))


@subroutine
def _has_deep(scores: FloatArray, first: int, last: int) -> bool:
    """Whether any `scores[first:last, i]` is deep throughout, and not all -inf. Its first score nearly always tells."""
    for row in range(first, min(last, len(scores))):
        for i in range(scores.shape[1]):
            highest, c = -np.inf, 0
            while highest < _DEEP and c < scores.shape[2]:
                highest, c = max(highest, scores[row, i, c]), c + 1
            if -np.inf < highest < _DEEP:
                return True
    return False


@kernel
def _find_slack(
    depths: FloatArray,
    entering: FloatArray,
    sequences: IntArray,
    reached: FloatArray,
    slack: FloatArray,
    totals: FloatArray,
) -> None:
    """Write the second term of the formula, [rows, L], and each sequence's last `reached`.

    A transition's depth, in `entering` [1 or rows], counts towards the segment that it leads to.
    """
    for item in range(len(sequences)):
        first, last = sequences[item, 0], sequences[item, 1]
        reached[first] = 0.0
        for t in range(first + 1, last + 1):
            reached[t], lengths = -np.inf, min(depths.shape[1], t - first)
            for d in range(lengths):
                row = t - d - 1
                slack[row, d] = reached[row] + depths[row, d] + (entering[row % len(entering)] if row > first else 0.0)
                reached[t] = max(reached[t], slack[row, d])
            for d in range(lengths):
                slack[t - d - 1, d] = slack[t - d - 1, d] - reached[t] if reached[t] > -np.inf else 0.0
        totals[item] = reached[last]
