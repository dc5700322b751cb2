"""A narrow pyramid and its scores on a CPU, with their gradient written out.

Only the nodes that lie inside a sequence are computed. The backward pass also leaves out a node that bears on no score
whose gradient exceeds the rounding error of the batch's largest. Most long segments soon become that improbable.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from segcrf.engines.compiled.gates import mix
from segcrf.engines.compiled.pyramid import NEIGHBOURS, add_runs
from segcrf.lattice.potentials import BoolArray, IntArray
from segcrf.matrices import NO_DILATION, Floats, multiply, multiply_all, pack
from segcrf.support.jit import compiled

# Wider weights outgrow the processor's cache. Products then take all the time, and torch has threads for them.
_WIDEST = 256
_ONE = np.float32(1)  # A plain 1 would widen the loops to float64.


def can_pack(states: Tensor) -> bool:
    """Whether to use `window_scores`. It is several times as fast as autograd, but opaque to torch."""
    if torch.onnx.is_in_onnx_export() or torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu"):
        return False
    return states.is_cpu and states.dtype == torch.float32 and states.shape[1] <= _WIDEST


def window_scores(states: Tensor, mask: Tensor, weight: Tensor, bias: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
    """Compute `Pyramid.forward`, then `PyramidHead._window_scores`.

    Args:
        states: [rows, width].
        mask: [rows].
        weight: [3 * width, 2 * width]; from two children to the logits that `mix` takes.
        bias: [3 * width].
        windows: [L, width, 2H + 1, C]; the head's weights V.

    Returns:
        The scores [rows, L, C], and the nodes [L, rows, width], which cannot be differentiated.
    """
    inside, starts = mask.bool().numpy(), []
    for _ in range(len(windows)):
        starts.append(inside.nonzero()[0])
        inside = inside[:-1] & inside[1:]
    # With its places reversed, a node's share of the scores around it lies in memory as those scores do.
    padded, nodes = _WindowScores.apply(states, weight, bias, windows.flip(2), starts)  # type: ignore[no-untyped-call]
    return padded.narrow(1, windows.shape[2] // 2, len(states)).transpose(0, 1), nodes


class _WindowScores(torch.autograd.Function):
    """Gives the scores as [L, H + rows + H, C]. `starts` lists, for each level, the rows that have a node."""

    @staticmethod
    def forward(
        context: Any, states: Tensor, weight: Tensor, bias: Tensor, windows: Tensor, starts: list[IntArray]
    ) -> tuple[Tensor, Tensor]:
        levels, _, places, count = windows.shape
        merging, scoring = pack(weight.numpy(), bias.numpy()), pack(windows.flatten(2).mT.numpy())
        pyramid = states.new_zeros(levels, *states.shape)
        padded = states.new_zeros(levels, len(states) + places - 1, count)
        nodes, scores, factors = pyramid.numpy(), padded.numpy(), {}
        nodes[0, starts[0]] = states.numpy()[starts[0]]
        for level, rows in enumerate(starts):
            if level:
                factors[level] = multiply(nodes[level - 1], rows + 1, merging, NEIGHBOURS)
                mix(nodes[level - 1], rows, factors[level], nodes[level])
            add_runs(multiply(nodes[level], rows, scoring[level], NO_DILATION), rows, places, scores[level])
        context.starts, context.factors = starts, factors
        context.set_materialize_grads(False)
        context.mark_non_differentiable(pyramid)
        context.save_for_backward(weight, windows, pyramid)
        return padded, pyramid

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor, _: None) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        weight, windows, pyramid = context.saved_tensors
        levels, width, places, count = windows.shape
        nodes, by_score = pyramid.numpy(), upstream.contiguous().numpy()
        unmerging, unscoring = pack(weight.T.numpy()), pack(windows.flatten(2).numpy())
        needed = _needed(by_score, places, np.finfo(np.float32).eps * np.abs(by_score).max(initial=0))
        lives = [needed[level, rows].nonzero()[0] for level, rows in enumerate(context.starts)]
        # Packed level after level, so that the weight's gradient takes one product in all.
        end = sum(map(len, lives[1:]))
        children, by_logit = np.empty((end, 2 * width), np.float32), np.empty((end, 3 * width), np.float32)
        by_node, by_windows = np.zeros_like(nodes), windows.new_zeros(levels, width, places * count)
        for level, live in reversed(list(enumerate(lives))):
            if not len(live):
                continue
            rows, by_place = context.starts[level][live], np.empty((len(live), places * count), np.float32)
            _copy_runs(by_score[level], rows, by_place)
            torch.mm(torch.from_numpy(nodes[level, rows].T), torch.from_numpy(by_place), out=by_windows[level])
            add_runs(multiply_all(by_place, unscoring[level]), rows, 1, by_node[level])
            if level:
                packed, below = slice(end - len(live), end), by_node[level - 1]
                _copy_runs(nodes[level - 1], rows, children[packed])
                _unmix(by_node[level], rows, children[packed], context.factors[level], live, below, by_logit[packed])
                add_runs(multiply_all(by_logit[packed], unmerging), rows, 2, below)
                end = packed.start
        logits = torch.from_numpy(by_logit)
        by_weight = logits.T @ torch.from_numpy(children)
        return torch.from_numpy(by_node[0]), by_weight, logits.sum(0), by_windows.view_as(windows), None


@compiled
def _copy_runs(source: Floats, rows: IntArray, target: Floats) -> None:
    """Fill each row of `target` with the run of rows of `source` that begins at its place in `rows`."""
    for node, row in enumerate(rows):
        run, copy = source[row:].ravel(), target[node]
        for index in range(len(copy)):
            copy[index] = run[index]


@compiled
def _needed(by_score: Floats, places: int, negligible: float) -> BoolArray:
    """Mark, in [L, rows], the nodes in the window of a score whose gradient counts, and all below them. NaN counts."""
    levels, rows, count = by_score.shape
    needed = np.zeros((levels, rows), np.bool_)
    for level in range(levels - 1, -1, -1):
        for row in range(rows):
            small = 0
            for state in range(count):
                small += abs(by_score[level, row, state]) < negligible
            if small < count:
                needed[level, max(0, row + 1 - places) : row + 1] = True
            if level + 1 < levels and needed[level + 1, row]:
                needed[level, row : row + 2] = True
    return needed


@compiled
def _unmix(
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
