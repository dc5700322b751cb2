"""The pyramid's levels on a CPU, with their gradient written out.

Only the nodes that lie inside a sequence are computed. They are packed level after level, so that each level takes one
matrix product each way, and the weights' gradient takes one in all.

The backward pass leaves out a node whose gradient is below the rounding error of the batch's largest. Most long
segments soon become that improbable.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from segcrf.jit import compiled
from segcrf.kernels.potentials import FloatArray, IntArray

# Keeps a sum of exponentials within float32. A gate is 0 or 1, to the last bit, long before this.
_LARGEST_LOGIT = 80.0
_ONE = np.float32(1)  # A plain 1 would widen the loops to float64.


def build_levels(states: Tensor, mask: Tensor, weight: Tensor, bias: Tensor, levels: int) -> Tensor:
    """Compute `Pyramid.forward`.

    Args:
        states: [rows, width], zero where `mask` is.
        mask: [rows].
        weight: [3 * width, 2 * width]; from two children to the argument of the merge, and to the logits of the left
            and right gates less that of the merge's gate.
        bias: [3 * width].
        levels: How many to return.
    """
    inside, starts = mask.bool().numpy(), []
    for _ in range(1, levels):
        inside = inside[:-1] & inside[1:]
        starts.append(inside.nonzero()[0])
    nodes: Tensor = _Levels.apply(states, weight, bias, starts)  # type: ignore[no-untyped-call]
    return nodes


class _Levels(torch.autograd.Function):
    """`starts` lists, for each level above the first, the rows that have a node."""

    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor, starts: list[IntArray]) -> Tensor:
        (rows, width), sizes = states.shape, [len(each) for each in starts]
        nodes = states.new_zeros(len(starts) + 1, rows, width)
        nodes[0] = states
        children, factors = states.new_empty(sum(sizes), 2 * width), states.new_empty(sum(sizes), 3 * width)
        levels, transposed = nodes.numpy(), weight.T.contiguous()
        for below, (pairs, logits) in enumerate(zip(children.split(sizes), factors.split(sizes), strict=True)):
            _gather(levels[below], starts[below], pairs.numpy())
            torch.addmm(bias, pairs, transposed, out=logits).clamp_(max=_LARGEST_LOGIT).exp_()
            _mix(pairs.numpy(), logits.numpy(), starts[below], levels[below + 1])
        context.save_for_backward(weight, children, factors)
        context.starts = starts
        return nodes

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        weight, children, factors = context.saved_tensors
        by_node = upstream.clone(memory_format=torch.contiguous_format)
        levels, all_children, all_factors = by_node.numpy(), children.numpy(), factors.numpy()
        negligible = np.finfo(levels.dtype).eps * np.abs(levels[0]).max(initial=0)
        live_children, by_child, by_logit = (torch.empty_like(each) for each in (children, children, factors))
        first, used = len(children), 0
        for below, starts in reversed(list(enumerate(context.starts))):
            first -= len(starts)
            live = _live(levels[below + 1], starts, negligible)
            rows, packed = starts[live], slice(used, used + len(live))
            pairs, direct, logits = live_children[packed].numpy(), by_child[packed], by_logit[packed]
            all_children.take(first + live, axis=0, out=pairs, mode="clip")
            _unmix(levels[below + 1], rows, pairs, all_factors, first + live, direct.numpy(), logits.numpy())
            _scatter(direct.addmm_(logits, weight).numpy(), rows, levels[below])
            used = packed.stop
        return by_node[0], by_logit[:used].T @ live_children[:used], by_logit[:used].sum(0), None


@compiled
def _gather(below: FloatArray, starts: IntArray, children: FloatArray) -> None:
    """Copy each node's children, which are neighbouring rows of `below`, to its row of `children`."""
    for node, start in enumerate(starts):
        source, target = below[start : start + 2].ravel(), children[node]
        for index in range(len(target)):
            target[index] = source[index]


@compiled
def _scatter(by_child: FloatArray, starts: IntArray, below: FloatArray) -> None:
    """The gradient of `_gather`."""
    for node, start in enumerate(starts):
        source, target = by_child[node], below[start : start + 2].ravel()
        for index in range(len(source)):
            target[index] += source[index]


@compiled
def _live(by_parent: FloatArray, starts: IntArray, negligible: float) -> IntArray:
    """Find the places in `starts` whose gradient is not negligible. NaN is not."""
    live = np.zeros(len(starts), np.bool_)
    for node, start in enumerate(starts):
        upstream, small = by_parent[start], 0
        for index in range(len(upstream)):
            small += abs(upstream[index]) <= negligible
        live[node] = small < len(upstream)
    return live.nonzero()[0]


@compiled
def _mix(children: FloatArray, factors: FloatArray, starts: IntArray, parents: FloatArray) -> None:
    """Turn `factors` from the logits' exponentials into m / 2, θ_L and θ_R, and write each node to its row."""
    width = parents.shape[1]
    for node, start in enumerate(starts):
        left, right, parent = children[node, :width], children[node, width:], parents[start]
        half, keep_left, keep_right = factors[node, :width], factors[node, width:-width], factors[node, -width:]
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
def _unmix(
    by_parent: FloatArray,
    starts: IntArray,
    children: FloatArray,
    factors: FloatArray,
    factor_rows: IntArray,
    by_child: FloatArray,
    by_logit: FloatArray,
) -> None:
    """The gradient of `_mix`, by the children and by the logits."""
    width = by_parent.shape[1]
    for node, start in enumerate(starts):
        upstream, own, by_own = by_parent[start], factors[factor_rows[node]], by_logit[node]
        left, right = children[node, :width], children[node, width:]
        by_left, by_right = by_child[node, :width], by_child[node, width:]
        half, keep_left, keep_right = own[:width], own[width:-width], own[-width:]
        by_merge, by_left_gate, by_right_gate = by_own[:width], by_own[width:-width], by_own[-width:]
        for index in range(width):
            by_left[index] = upstream[index] * keep_left[index]
            by_right[index] = upstream[index] * keep_right[index]
        for index in range(width):
            by_merge[index] = (upstream[index] - by_left[index] - by_right[index]) * (_ONE - half[index] * half[index])
        for index in range(width):
            merged = half[index] + half[index]
            parent = merged + keep_left[index] * (left[index] - merged) + keep_right[index] * (right[index] - merged)
            by_left_gate[index] = by_left[index] * (left[index] - parent)
            by_right_gate[index] = by_right[index] * (right[index] - parent)
