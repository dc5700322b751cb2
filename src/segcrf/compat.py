"""A replacement for pytorch-crf: write `from segcrf.compat import CRF` for `from torchcrf import CRF`."""

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.crf import gpu
from segcrf.crf.autograd import eager
from segcrf.crf.backends import Backend, backend_for
from segcrf.crf.checks import require_shape
from segcrf.errors import SegcrfError
from segcrf.lattice.potentials import BoolArray, IntArray
from segcrf.network.transfer import moved
from segcrf.support.jit import kernel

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

    @eager
    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum") -> Tensor:
        """Compute the log-likelihood of the tags. Negate it for a loss.

        The reduction is `none`, for [B]; the `sum` or `mean` over the items; or `token_mean`, over the unmasked tokens.
        On a GPU a tag that is out of range gives NaN, since raising an error would mean waiting for the device.
        """
        if reduction not in _REDUCTIONS:
            raise SegcrfError(f"invalid reduction: {reduction}; expected one of {', '.join(_REDUCTIONS)}.")
        scores = self._checked_scores(emissions, mask)
        require_shape("tags", tags, emissions.shape[:2])
        if tags.dtype.is_floating_point:
            raise SegcrfError(f"tags has type {tags.dtype}; expected integers.")
        edges = self._edges()
        if gpu.serves((scores, *edges), 1):
            return self._likelihood_on_gpu((scores, *edges), tags, mask, reduction)
        scores, sequences, present = self._pack(scores, mask)
        path = self._path_of(tags, present)
        if scores.dim() == 2:
            path = path[present.ravel()]
        terms = np.count_nonzero(present) if reduction == "token_mean" else len(present) if reduction == "mean" else 1
        divisor = None if reduction == "none" else max(int(terms), 1)
        return Backend((scores, *edges), 1, sequences).log_likelihood(path, divisor)

    @eager
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Find each item's best tags, one for each unmasked position."""
        scores, sequences, _ = self._pack(self._checked_scores(emissions, mask), mask)
        tags = backend_for((scores, *self._edges()), 1, sequences).best_path()[:, 1].tolist()
        return [tags[first:last] for first, last in sequences.tolist()]

    def _edges(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.transitions, self.start_transitions, self.end_transitions

    def _checked_scores(self, emissions: Tensor, mask: Tensor | None) -> Tensor:
        """[B, T, C]."""
        require_shape("emissions", emissions, (*("BT" if self.batch_first else "TB"), self.num_tags))
        if mask is not None:
            require_shape("mask", mask, emissions.shape[:2])
        return emissions if self.batch_first else emissions.transpose(0, 1)

    def _likelihood_on_gpu(
        self, tensors: tuple[Tensor, ...], tags: Tensor, mask: Tensor | None, reduction: str
    ) -> Tensor:
        """The kernels read the tags and the mask as they are, holes and all."""
        from segcrf.crf.gpu.passes import Batch, differentiate

        def by_item(tensor: Tensor) -> Tensor:
            return moved(tensor if self.batch_first else tensor.T, tensors[0].device).contiguous()

        batch = Batch(len(tensors[0]), 1, present=None if mask is None else by_item(mask), tags=by_item(tags))
        return differentiate(tensors, batch, reduction)

    def _pack(self, scores: Tensor, mask: Tensor | None) -> tuple[Tensor, IntArray, BoolArray]:
        """Return the lattice's scores, its sequences, and the mask as [B, T].

        The scores are [B, T, C], unless the mask has holes: then they are only its positions, [rows, C].
        """
        present = np.ones(scores.shape[:2], bool) if mask is None else self._by_item(mask, torch.bool)
        sequences = np.empty((len(present), 2), np.int64)
        if not _find_sequences(present, sequences):
            return scores, sequences, present
        lengths = sequences[:, 1] - sequences[:, 0]
        ends = lengths.cumsum()
        return scores[torch.as_tensor(present, device=scores.device)], np.stack([ends - lengths, ends], 1), present

    def _by_item(self, tensor: Tensor, kind: torch.dtype) -> np.ndarray:
        array = (tensor if tensor.dtype == kind else tensor.to(kind)).numpy(force=True)
        return np.ascontiguousarray(array if self.batch_first else array.T)

    def _path_of(self, tags: Tensor, present: BoolArray) -> IntArray:
        path = np.empty((present.size, 2), np.int64)
        wrong = _write_tags(self._by_item(tags, torch.int64), present, self.num_tags, path)
        if wrong:
            raise SegcrfError(
                f"tags has {wrong} at an unmasked position; expected 0 to {self.num_tags - 1}. "
                "To skip positions, mask them, as in `mask=tags != -100`."
            )
        return path


# These two are compiled because, on a batch of sentences, the twenty NumPy calls they replace outlast the forward pass.


@kernel
def _find_sequences(present: BoolArray, sequences: IntArray) -> bool:
    """Write each item's range of rows as if its mask had no hole, and return whether any has."""
    batch, tokens = present.shape
    holes = False
    for item in range(batch):
        length = 0
        for t in range(tokens):
            holes |= present[item, t] and length < t
            length += present[item, t]
        sequences[item, 0], sequences[item, 1] = item * tokens, item * tokens + length
    return holes


@kernel
def _write_tags(tags: IntArray, present: BoolArray, tag_count: int, path: IntArray) -> int:
    """Write tags as a path; return the first unmasked tag that is out of range, or 0."""
    batch, tokens = tags.shape
    for item in range(batch):
        for t in range(tokens):
            tag: int = tags[item, t]
            if present[item, t] and not 0 <= tag < tag_count:
                return tag
            path[item * tokens + t, 0], path[item * tokens + t, 1] = 1, tag
    return 0
