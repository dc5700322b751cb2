"""`Pyramid._parents` after its products, and the gradient of that, in compiled loops.

Each loop touches few arrays, or LLVM would not vectorise it.
"""

import math

import numpy as np

from segcrf.lattice.matrices import Floats
from segcrf.lattice.potentials import IntArray
from segcrf.support.jit import compiled

_ONE = np.float32(1)  # A plain 1 would widen the loops to float64.
_LOG2_E = np.float32(math.log2(math.e))
# Keeps a sum of exponentials within float32. A gate is 0 or 1, to the last bit, long before this.
_LARGEST_POWER = np.float32(115)
# Taylor's series of 2^r, from its highest term. For |r| ≤ 1/2 it is as exact as float32.
_SERIES = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(7, -1, -1))


@compiled
def mix(below: Floats, rows: IntArray, factors: Floats, parents: Floats) -> None:
    """Write to each of the `rows` of `parents` the node over that row of `below` and the next.

    A node's row of `factors` holds the argument of its merge, then the logits of its left and right gates less that of
    the merge's gate. They are replaced by m / 2, θ_L and θ_R.
    """
    width = parents.shape[1]
    _exponentiate(factors.ravel())
    for node, row in enumerate(rows):
        left, right, parent = below[row], below[row + 1], parents[row]
        half, keep_left, keep_right = factors[node], factors[node, width:], factors[node, 2 * width :]
        for index in range(width):
            half[index] = (half[index] - _ONE) / (half[index] + _ONE)
        for index in range(width):
            keep_merged = _ONE / (keep_left[index] + keep_right[index] + _ONE)
            keep_left[index] *= keep_merged
            keep_right[index] *= keep_merged
        for index in range(width):
            merged = half[index] + half[index]
            parent[index] = (
                merged + keep_left[index] * (left[index] - merged) + keep_right[index] * (right[index] - merged)
            )


@compiled
def unmix(
    by_parent: Floats,
    rows: IntArray,
    children: Floats,
    factors: Floats,
    factor_rows: IntArray,
    by_below: Floats,
    by_logit: Floats,
) -> None:
    """The gradient of `mix`: added to `by_below`, and written to `by_logit` [nodes, 3 * width]."""
    width = by_parent.shape[1]
    for node, row in enumerate(rows):
        upstream, own, by_own = by_parent[row], factors[factor_rows[node]], by_logit[node]
        left, right = children[node], children[node, width:]
        by_left, by_right = by_below[row], by_below[row + 1]
        half, keep_left, keep_right = own, own[width:], own[2 * width :]
        by_merge, by_left_gate, by_right_gate = by_own, by_own[width:], by_own[2 * width :]
        for index in range(width):
            by_left[index] += upstream[index] * keep_left[index]
            by_right[index] += upstream[index] * keep_right[index]
        for index in range(width):
            keep_merged = _ONE - keep_left[index] - keep_right[index]
            by_merge[index] = upstream[index] * keep_merged * (_ONE - half[index] * half[index])
        for index in range(width):
            merged = half[index] + half[index]
            parent = merged + keep_left[index] * (left[index] - merged) + keep_right[index] * (right[index] - merged)
            by_left_gate[index] = upstream[index] * keep_left[index] * (left[index] - parent)
            by_right_gate[index] = upstream[index] * keep_right[index] * (right[index] - parent)


@compiled
def _exponentiate(values: Floats) -> None:
    """In place. Numba's `exp` would call the C library for each number."""
    for index in range(len(values)):
        power = values[index] * _LOG2_E
        power = _LARGEST_POWER if power > _LARGEST_POWER else power  # Unlike `min`, this keeps a NaN.
        power = -_LARGEST_POWER if power < -_LARGEST_POWER else power
        whole = np.rint(power)
        series = np.float32(0)
        for coefficient in _SERIES:
            series = series * (power - whole) + coefficient
        values[index] = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
