"""The bridge from tensors to the GPU's kernels. Only `best_path` waits for the device.

A small batch takes less time on the GPU than its launches take on the host, so they are few: two for a result, and
three for its gradients.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from segcrf.crf.autograd import eager, without_gradient
from segcrf.crf.gpu import kernels, padded
from segcrf.lattice.potentials import IntArray, require_paths

_SUMMARY: int = kernels.SUMMARY.value
# A thread holds about this many numbers of the largest tile, until the warps run out.
_THREAD_LOAD, _MOST_WARPS = 8, 16
# Loads that are fetched ahead wait in shared memory, which larger tiles would fill.
_LARGEST_PREFETCH = 4096


class Batch(NamedTuple):
    """Where the sequences lie, and any gold. The tensors are contiguous and on the device; `kernels` explains them."""

    size: int
    max_length: int
    sequences: Tensor | None = None
    lengths: Tensor | None = None
    present: Tensor | None = None
    tags: Tensor | None = None
    allowed: Tensor | None = None

    @property
    def copies(self) -> int:
        return 1 if self.tags is None and self.allowed is None else 2


def differentiate(tensors: Sequence[Tensor], batch: Batch, reduction: str = "none") -> Tensor:
    """Compute the log-likelihood of the batch's gold or, if it has none, the log-partition: [B], or reduced."""
    tensors = [tensor.contiguous() for tensor in tensors]
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return _Differentiated.apply(batch, reduction, *tensors)  # type: ignore[no-any-return, no-untyped-call]
    return _conclude(_forward(tensors, batch, keep=False).outcomes, reduction)[0]


def best_path(tensors: Sequence[Tensor], batch: Batch) -> IntArray:
    """[rows, 2]. It is an error if a sequence has no legal path."""
    tensors = [tensor.contiguous() for tensor in tensors]
    rows, options = _measure(tensors, batch.max_length)
    kept = _forward(tensors, batch, keep=True, best=True)
    path = tensors[0].new_zeros(rows, 2, dtype=torch.int64)
    with torch.cuda.device_of(path):
        kernels.trace[batch.size,](tensors[1], batch.sequences, *kept, path, **options)
    require_paths(kept.outcomes.numpy(force=True)[:, 0, -_SUMMARY])
    return path.numpy(force=True)


class _Kept(NamedTuple):
    """What the forward pass leaves."""

    tables: Tensor | None
    shares: Tensor | None
    outcomes: Tensor


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, batch: Batch, reduction: str, *tensors: Tensor) -> Tensor:
        kept = _forward(tensors, batch, keep=True)
        result, divisor = _conclude(kept.outcomes, reduction)
        context.save_for_backward(*tensors, batch.sequences, batch.lengths, batch.present, *kept, divisor)
        context.max_length, context.grid = batch.max_length, (batch.size, batch.copies)
        return result

    @staticmethod
    @eager
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        saved = context.saved_tensors
        tensors = saved[:4]
        gradients = _backward(tensors, saved[4:], upstream, context.max_length, context.grid)
        if torch.is_grad_enabled():  # The caller asked for a graph of the gradients.
            gradients = [without_gradient("A CRF's gradient", each, upstream, *tensors) for each in gradients]
        return None, None, *gradients


def _forward(tensors: Sequence[Tensor], batch: Batch, keep: bool, best: bool = False) -> _Kept:
    scores, _, start, end = tensors
    rows, options = _measure(tensors, batch.max_length)
    states, copies, length = scores.shape[-1], batch.copies, batch.max_length
    kept = _Kept(
        scores.new_empty(copies, rows, 2, states, dtype=torch.float64) if keep else None,
        scores.new_empty(copies, rows, length, states, dtype=torch.float32) if keep and length > 1 else None,
        scores.new_empty(batch.size, copies, states + _SUMMARY, dtype=torch.float64),
    )
    layout = batch.sequences, batch.lengths, batch.present, batch.tags, batch.allowed
    strides = [0 if edge.numel() == states else states for edge in (start, end)]
    with torch.cuda.device_of(scores):
        kernels.forward[batch.size, copies](*tensors, *layout, *kept, rows, *strides, best, **options)
    return kept


def _conclude(outcomes: Tensor, reduction: str) -> tuple[Tensor, Tensor]:
    """Give the result, and what the reduction divided it by."""
    size, copies, places = outcomes.shape
    result = outcomes.new_empty((size,) if reduction == "none" else (), dtype=torch.float32)
    divisor = result.new_empty(())
    with torch.cuda.device_of(outcomes):
        kernels.conclude[1,](outcomes, result, divisor, size, copies, reduction, places - _SUMMARY)
    return result, divisor


def _backward(
    tensors: Sequence[Tensor], saved: Sequence[Tensor | None], upstream: Tensor, max_length: int, grid: tuple[int, int]
) -> list[Tensor]:
    scores, transitions, start, end = tensors
    rows, options = _measure(tensors, max_length)
    states = scores.shape[-1]
    by_score = scores.new_zeros(scores.shape, dtype=torch.float32)
    by_transition = by_score.new_zeros(transitions.shape) if options["varying"] else None
    by_item = by_score.new_empty(*grid, states + 2, states)
    stride = upstream.stride(0) if upstream.dim() else 0
    with torch.cuda.device_of(scores):
        kernels.backward[grid](transitions, *saved, upstream, by_score, by_transition, by_item, rows, stride, **options)
    summed = by_item.sum((0, 1))
    edges = [
        (summed[row] if edge.numel() == states else by_item[:, :, row].sum(1)).view_as(edge)
        for row, edge in ((states, start), (states + 1, end))
    ]
    return [by_score, summed[:states].view_as(transitions) if by_transition is None else by_transition, *edges]


def _measure(tensors: Sequence[Tensor], max_length: int) -> tuple[int, dict[str, int]]:
    """Count the rows, and give the keywords of a kernel's launch."""
    states = tensors[0].shape[-1]
    return tensors[0].numel() // (max_length * states), _options(states, max_length, tensors[1].numel() > states**2)


@cache
def _options(states: int, max_length: int, varying: bool) -> dict[str, int]:
    width, slots = padded(states), padded(max_length)
    loaded = width * (slots + width * varying)
    return {
        "state_count": states,
        "max_length": max_length,
        "width": width,
        "slots": slots,
        "varying": varying,
        "stages": 3 if loaded <= _LARGEST_PREFETCH else 1,
        "num_warps": min(max(width * max(width, slots) // (32 * _THREAD_LOAD), 1), _MOST_WARPS),
    }
