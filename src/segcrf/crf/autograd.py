"""The bridge from tensors to the CPU's kernels. Nothing is traced: a kernel returns its gradient with its value.

The four tensors are always scores, transitions, start and end, in any shapes that flatten to those of `Potentials`.
On a batch of sentences each call to torch costs about as much as a pass over a hundred tokens, so reshaping and
reducing happen in NumPy, inside one autograd node.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias, cast

import numpy as np
import torch
from torch import Tensor

from segcrf.lattice.counts import zero_counts
from segcrf.lattice.levelling import level
from segcrf.lattice.potentials import FloatArray, IntArray, Potentials
from segcrf.support.jit import Function

# Such as `log_partition`: it returns a value for each sequence, and adds the values' gradient to `counts` if given.
_Objective: TypeAlias = Callable[..., FloatArray]

_CPU = torch.device("cpu")


def eager(function: Function) -> Function:
    """Keep `torch.compile` out of a function. It would trace into Numba's compiler, and crash there."""
    return cast(Function, torch.compiler.disable(function))


def to_potentials(tensors: Sequence[Tensor], max_length: int, sequences: IntArray, nested: bool = False) -> Potentials:
    """Give the kernels the four tensors, levelled: every probability is the same, though a path's score may not be."""
    return _levelled(tensors, max_length, sequences, nested)[0]


def _levelled(
    tensors: Sequence[Tensor], max_length: int, sequences: IntArray, nested: bool
) -> tuple[Potentials, FloatArray | None]:
    """A `nested` lattice stays as it is: an inner span is no step of a path, so lifting it would change the odds."""
    potentials = _as_arrays(tensors, max_length)
    return (potentials, None) if nested else level(potentials, sequences)


def _as_arrays(tensors: Sequence[Tensor], max_length: int) -> Potentials:
    """View the four tensors as arrays. They are copied only if they must be; half precision is widened to float32."""
    kind = torch.float64 if torch.float64 in [tensor.dtype for tensor in tensors] else torch.float32
    scores, transitions, start, end = [
        (tensor if tensor.dtype == kind else tensor.to(kind)).numpy(force=True).ravel() for tensor in tensors
    ]
    states = tensors[0].shape[-1]
    return Potentials(
        scores.reshape(-1, max_length, states),
        transitions.reshape(-1, states, states),
        start.reshape(-1, states),
        end.reshape(-1, states),
    )


def to_tensor(array: FloatArray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(array)
    return tensor if device == _CPU else tensor.to(device)


def padded_sequences(lengths: IntArray, stride: int) -> IntArray:
    """The ranges of rows of a padded batch, whose items lie `stride` rows apart."""
    sequences = np.empty((len(lengths), 2), np.int64)
    sequences[:, 0] = np.arange(len(lengths)) * stride
    sequences[:, 1] = sequences[:, 0] + lengths
    return sequences


def differentiate(
    objective: _Objective,
    tensors: Sequence[Tensor],
    max_length: int,
    sequences: IntArray,
    divisor: int | None = None,
    *,
    is_normalised: bool = True,
    nested: bool = False,
) -> Tensor:
    """Evaluate an objective on the four tensors, differentiably: [B] or, given a divisor, their sum over it.

    A normalised one, such as a log probability, stays the same when all of a sequence's paths gain one score.
    """
    potentials, depths = _levelled(tensors, max_length, sequences, nested)
    wanted = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    counts = zero_counts(potentials, sequences) if wanted else None
    values = objective(potentials, sequences, counts=counts, threads=torch.get_num_threads())
    if depths is not None and not is_normalised:
        values += depths
    result = np.asarray(values if divisor is None else values.sum() / divisor, potentials.scores.dtype)
    if counts is None:
        return to_tensor(result, tensors[0].device)
    shared = False, len(potentials.transitions) == 1, len(potentials.start) == 1, len(potentials.end) == 1
    outcome = _Outcome(result, counts, shared, sequences.copy(), divisor)
    return _Differentiated.apply(outcome, *tensors)  # type: ignore[no-any-return, no-untyped-call]


def without_gradient(name: str, result: Tensor, *sources: Tensor) -> Tensor:
    """Tie a result to its sources, so that a backward pass through it raises. Detached, it would add a silent zero."""
    return _Undifferentiated.apply(name, [result], *sources)  # type: ignore[no-any-return, no-untyped-call]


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


class _Outcome(NamedTuple):
    """A result, and what its gradients are made from. `shared` tells which counts to sum over the batch."""

    result: FloatArray
    counts: Potentials
    shared: tuple[bool, ...]
    sequences: IntArray
    divisor: int | None

    def gradients(self, upstream: Tensor) -> list[FloatArray]:
        pairs = zip(self.counts, self.shared, strict=True)
        if self.divisor is not None:
            weight = upstream.item() / self.divisor
            return [weight * (np.add.reduce(count) if shared else count) for count, shared in pairs]
        weights = upstream.numpy(force=True)
        by_row = _spread(weights, self.sequences, len(self.counts.scores))[:, None, None]
        return [
            np.einsum("b,b...", weights, count) if shared else count * (by_row if count.ndim == 3 else weights[:, None])
            for count, shared in pairs
        ]


class _Differentiated(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, outcome: _Outcome, *tensors: Tensor) -> Tensor:
        context.save_for_backward(*tensors)
        context.outcome = outcome
        return to_tensor(outcome.result, tensors[0].device)

    @staticmethod
    @eager
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        tensors = context.saved_tensors
        gradients = [
            to_tensor(array.reshape(tensor.shape), tensor.device)
            for array, tensor in zip(context.outcome.gradients(upstream), tensors, strict=True)
        ]
        if torch.is_grad_enabled():  # The caller asked for a graph of the gradients.
            gradients = [without_gradient("A CRF's gradient", each, upstream, *tensors) for each in gradients]
        return None, *gradients


def _spread(by_sequence: FloatArray, sequences: IntArray, rows: int) -> FloatArray:
    """Give each row its sequence's value, or 0 in a gap."""
    values = np.zeros(2 * len(sequences) + 1, by_sequence.dtype)
    values[1::2] = by_sequence
    edges = np.concatenate(([0], sequences.ravel(), [rows]))
    return values.repeat(edges[1:] - edges[:-1])
