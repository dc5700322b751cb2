"""A replacement for pytorch-crf: write `from segcrf.compat import CRF` for `from torchcrf import CRF`."""

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.crf.autograd import differentiate, padded_sequences, to_potentials
from segcrf.crf.checks import require_shape
from segcrf.errors import SegcrfError
from segcrf.kernels.counts import log_likelihood
from segcrf.kernels.potentials import BoolArray, FloatArray, IntArray, Potentials
from segcrf.kernels.viterbi import best_path

__all__ = ["CRF"]

_REDUCTIONS = ("none", "sum", "mean", "token_mean")


class CRF(nn.Module):
    """A linear-chain CRF with the signature, defaults, sign and state-dict keys of pytorch-crf 0.7.2.

    Emissions are [T, B, C], and tags and masks [T, B]; with `batch_first`, [B, T, C] and [B, T]. Unlike pytorch-crf it
    takes any mask: masked positions count as deleted, wherever they are and whatever they hold.
    """

    def __init__(self, num_tags: int, batch_first: bool = False) -> None:
        if num_tags <= 0:
            raise SegcrfError(f"invalid number of tags: {num_tags}")
        super().__init__()
        self.num_tags = num_tags
        self.batch_first = batch_first
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the parameters from [-0.1, 0.1], in pytorch-crf's order, so that a seed gives the same model."""
        for parameter in self.start_transitions, self.end_transitions, self.transitions:
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    @torch.compiler.disable
    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum") -> Tensor:
        """Compute the log-likelihood of the tags. Negate it for a loss.

        The reduction is `none`, for [B]; the `sum` or `mean` over the items; or `token_mean`, over the unmasked tokens.
        """
        if reduction not in _REDUCTIONS:
            raise SegcrfError(f"invalid reduction: {reduction}; expected one of {', '.join(_REDUCTIONS)}.")
        scores, sequences, present = self._pack(emissions, mask)
        require_shape("tags", tags, tuple(emissions.shape[:2]))
        path = self._path_of(tags, present, packed=scores.dim() == 3)

        def objective(potentials: Potentials, gradient: Potentials | None) -> FloatArray:
            return log_likelihood(potentials, sequences, path, gradient, torch.get_num_threads())

        values = differentiate(objective, sequences, scores, *self._parameters_in_order())
        if reduction == "token_mean":
            return values.sum() / max(int(present.sum()), 1)
        return values if reduction == "none" else values.sum() if reduction == "sum" else values.mean()

    @torch.compiler.disable
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Find each item's best tags, one for each unmasked position."""
        scores, sequences, _ = self._pack(emissions.detach(), mask)
        path = best_path(to_potentials(scores, *self._parameters_in_order()), sequences, torch.get_num_threads())
        tags = path[:, 1].tolist()
        return [tags[first:last] for first, last in sequences.tolist()]

    def _parameters_in_order(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.transitions, self.start_transitions, self.end_transitions

    def _pack(self, emissions: Tensor, mask: Tensor | None) -> tuple[Tensor, IntArray, BoolArray]:
        """Return the lattice's scores, its sequences, and the mask as [B, T].

        The scores are a view, [B, T, 1, C], unless the mask has holes: then they are its positions, [rows, 1, C].
        """
        require_shape("emissions", emissions, (*("BT" if self.batch_first else "TB"), self.num_tags))
        scores = (emissions if self.batch_first else emissions.transpose(0, 1)).unsqueeze(2)
        if mask is None:
            present = np.ones(scores.shape[:2], bool)
        else:
            require_shape("mask", mask, tuple(emissions.shape[:2]))
            present = self._by_item(mask.bool())
        lengths = present.sum(axis=1)
        if (present[:, 1:] <= present[:, :-1]).all():
            return scores, padded_sequences(lengths, present.shape[1]), present
        ends = lengths.cumsum()
        return scores[torch.as_tensor(present, device=scores.device)], np.stack([ends - lengths, ends], 1), present

    def _by_item(self, tensor: Tensor) -> np.ndarray:
        array = tensor.numpy(force=True)
        return array if self.batch_first else array.T

    def _path_of(self, tags: Tensor, present: BoolArray, packed: bool) -> IntArray:
        if tags.is_floating_point():
            raise SegcrfError(f"tags has type {tags.dtype}; expected integers.")
        given = self._by_item(tags)
        states = given[present] if packed else (given * present).ravel()
        wrong = (states < 0) | (states >= self.num_tags)
        if wrong.any():
            raise SegcrfError(
                f"tags has {states[wrong][0]} at an unmasked position; expected 0 to {self.num_tags - 1}. "
                "To skip positions, mask them, as in `mask=tags != -100`."
            )
        path = np.ones((len(states), 2), np.int64)
        path[:, 1] = states
        return path
