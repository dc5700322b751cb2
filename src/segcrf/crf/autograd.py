"""The bridge from tensors to the kernels. Nothing is traced: a kernel returns its gradient along with its value."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from segcrf.kernels.counts import zero_counts
from segcrf.kernels.potentials import FloatArray, IntArray, Potentials

Objective: TypeAlias = Callable[[Potentials, Potentials | None], FloatArray]
"""Takes potentials and perhaps zeroed counts; returns a value for each sequence, and adds its gradient to the counts."""


def to_potentials(*tensors: Tensor) -> Potentials:
    """View packed scores, transitions, start and end as arrays; they are copied only if on a GPU or of another type.

    Half precision is widened to float32.
    """
    kind = torch.float64 if any(tensor.dtype == torch.float64 for tensor in tensors) else torch.float32
    return Potentials(*(np.ascontiguousarray(tensor.detach().to("cpu", kind).numpy()) for tensor in tensors))


def differentiate(objective: Objective, sequences: IntArray, *tensors: Tensor) -> Tensor:
    """Evaluate an objective on packed scores, transitions, start and end: [B], on the scores' device."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return _Differentiated.apply(objective, sequences, *tensors)  # type: ignore[no-any-return]
    potentials = to_potentials(*tensors)
    return _to_tensor(objective(potentials, None).astype(potentials.scores.dtype), tensors[0].device)


def _to_tensor(array: FloatArray, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, objective: Objective, sequences: IntArray, *tensors: Tensor) -> Tensor:
        potentials = to_potentials(*tensors)
        counts = zero_counts(potentials, sequences)
        values = objective(potentials, counts)
        context.counts, context.sequences = counts, sequences.copy()
        context.inputs = [(len(tensor), tensor.device) for tensor in tensors]
        return _to_tensor(values.astype(potentials.scores.dtype), tensors[0].device)

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        by_sequence = upstream.numpy(force=True)
        by_row = _spread(by_sequence, context.sequences, len(context.counts.scores))
        shared_transitions = context.inputs[1][0] == 1
        weights = by_row, by_sequence if shared_transitions else by_row, by_sequence, by_sequence
        gradients = [
            _to_tensor(_weigh(counts, weight, size), device) if needed else None
            for counts, weight, (size, device), needed in zip(
                context.counts, weights, context.inputs, context.needs_input_grad[2:], strict=True
            )
        ]
        return None, None, *gradients


def _spread(by_sequence: FloatArray, sequences: IntArray, rows: int) -> FloatArray:
    """Give each row its sequence's value, or 0 in a gap."""
    values = np.zeros(2 * len(sequences) + 1, by_sequence.dtype)
    values[1::2] = by_sequence
    edges = np.concatenate(([0], sequences.ravel(), [rows]))
    return values.repeat(edges[1:] - edges[:-1])


def _weigh(counts: FloatArray, weights: FloatArray, size: int) -> FloatArray:
    """Scale counts along their first axis, and sum over it if the input had size 1 there."""
    weighted: FloatArray = np.einsum("i...,i->i..." if size != 1 else "i...,i->...", counts, weights)
    return weighted if size != 1 else weighted[None]
