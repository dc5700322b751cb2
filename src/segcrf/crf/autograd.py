"""The bridge from tensors to the kernels. Nothing is traced: a kernel returns its gradient along with its value.

The four tensors are always scores [..., L, C], transitions [..., C, C], start [..., C] and end [..., C]. Their leading
axes are flattened to the packed form of `Potentials`. They may be on any device; the kernels run on the CPU.
"""

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np
import torch
from torch import Tensor

from segcrf.kernels.counts import zero_counts
from segcrf.kernels.potentials import FloatArray, IntArray, Potentials

# Returns a value for each sequence and, if it is given zeroed counts, adds the value's gradient to them.
Objective: TypeAlias = Callable[[Potentials, Potentials | None], FloatArray]


def to_potentials(*tensors: Tensor) -> Potentials:
    """View the four tensors as arrays. They are copied only if they must be; half precision is widened to float32."""
    kind = torch.float64 if torch.float64 in [tensor.dtype for tensor in tensors] else torch.float32
    scores, transitions, start, end = (
        np.ascontiguousarray((tensor if tensor.dtype == kind else tensor.to(kind)).numpy(force=True))
        for tensor in tensors
    )
    max_length, states = scores.shape[-2:]
    return Potentials(
        scores.reshape(-1, max_length, states),
        transitions.reshape(-1, states, states),
        start.reshape(-1, states),
        end.reshape(-1, states),
    )


def to_tensor(array: FloatArray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor if device.type == "cpu" else tensor.to(device)


def padded_sequences(lengths: IntArray, stride: int) -> IntArray:
    """The ranges of rows of a padded batch, whose items lie `stride` rows apart."""
    sequences = np.empty((len(lengths), 2), np.int64)
    sequences[:, 0] = np.arange(len(lengths)) * stride
    sequences[:, 1] = sequences[:, 0] + lengths
    return sequences


def differentiate(objective: Objective, sequences: IntArray, *tensors: Tensor) -> Tensor:
    """Evaluate an objective on the four tensors: [B], on the scores' device, and differentiable once."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return _Differentiated.apply(objective, sequences, *tensors)  # type: ignore[no-any-return]
    potentials = to_potentials(*tensors)
    return to_tensor(objective(potentials, None).astype(potentials.scores.dtype), tensors[0].device)


def without_gradient(name: str, result: Tensor, *sources: Tensor) -> Tensor:
    """Tie a result to its sources, so that a backward pass through it raises. Detached, it would add a silent zero."""
    return _Undifferentiated.apply(name, [result], *sources)  # type: ignore[no-any-return]


class _Undifferentiated(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, name: str, boxed: list[Tensor], *sources: Tensor) -> Tensor:
        context.subject = name
        return boxed[0]  # Were it an input, autograd would return a view that cannot be changed in place.

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> NoReturn:
        raise RuntimeError(
            f"{context.subject} cannot be differentiated: only loss, log_partition and log_prob can, and only once. "
            "Call .detach() on it to use it as a constant."
        )


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, objective: Objective, sequences: IntArray, *tensors: Tensor) -> Tensor:
        potentials = to_potentials(*tensors)
        counts = zero_counts(potentials, sequences)
        values = objective(potentials, counts)
        context.save_for_backward(*map(torch.from_numpy, counts), *tensors)
        context.sequences = sequences.copy()
        context.shared = [False, *(len(array) == 1 for array in potentials[1:])]
        return to_tensor(values.astype(potentials.scores.dtype), tensors[0].device)

    @staticmethod
    @torch.compiler.disable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        saved = context.saved_tensors
        counts, tensors = [tensor.numpy() for tensor in saved[:4]], saved[4:]
        by_sequence = upstream.numpy(force=True)
        by_row = _spread(by_sequence, context.sequences, len(counts[0]))[:, None, None]
        gradients: list[Tensor | None] = [None] * 4
        for index, (count, tensor) in enumerate(zip(counts, tensors, strict=True)):
            if context.needs_input_grad[2 + index]:
                if context.shared[index]:
                    weighted = np.einsum("b,b...->...", by_sequence, count)
                else:
                    weighted = count * (by_row if count.ndim == 3 else by_sequence[:, None])
                gradient = to_tensor(weighted.reshape(tensor.shape), tensor.device)
                if torch.is_grad_enabled():  # The caller asked for a graph of the gradient.
                    gradient = without_gradient("A CRF's gradient", gradient, upstream, *tensors)
                gradients[index] = gradient
        return None, None, *gradients


def _spread(by_sequence: FloatArray, sequences: IntArray, rows: int) -> FloatArray:
    """Give each row its sequence's value, or 0 in a gap."""
    values = np.zeros(2 * len(sequences) + 1, by_sequence.dtype)
    values[1::2] = by_sequence
    edges = np.concatenate(([0], sequences.ravel(), [rows]))
    return values.repeat(edges[1:] - edges[:-1])
