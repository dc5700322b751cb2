"""A training or decoding step's queries, on the GPU's kernels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from segcrf.crf.backends import Backend
from segcrf.crf.gpu import passes
from segcrf.lattice import LabelCodec
from segcrf.lattice.potentials import BoolArray, IntArray
from segcrf.network.transfer import moved


class GpuBackend(Backend):
    """Nested lattices are left to the CPU's kernels.

    Attributes:
        lengths: int64 [B] on the device, if the host does not know how much of each range is used. Where one does not
            fit its range, the result is NaN. Only the differentiable queries of a flat lattice take them.
    """

    def __init__(
        self, tensors: Sequence[Tensor], max_length: int, sequences: IntArray, lengths: Tensor | None = None
    ) -> None:
        super().__init__(tensors, max_length, sequences)
        self.lengths = lengths
        self._shape = tensors[0].numel() // (max_length * tensors[0].shape[-1]), max_length, tensors[0].shape[-1]
        edges = np.concatenate(([0], sequences.ravel(), self._shape[:1]))
        if (edges[1:] < edges[:-1]).any():  # The kernels check no index.
            raise ValueError(f"sequences must be ascending ranges within the {self._shape[0]} rows")

    def log_partition(self) -> Tensor:
        return passes.differentiate(self.tensors, self._batch())

    def log_likelihood(self, path: IntArray, divisor: int | None = None) -> Tensor:
        allowed, starts = np.zeros(self._shape, bool), np.flatnonzero(path[:, 0])
        allowed[starts, path[starts, 0] - 1, path[starts, 1]] = True
        values = passes.differentiate(self.tensors, self._batch(allowed))
        return values if divisor is None else values.sum() / divisor

    def span_loss(self, codec: LabelCodec, spans: IntArray, unknown: BoolArray | None = None) -> Tensor:
        if codec.nested:
            return super().span_loss(codec, spans, unknown)
        if codec.allowed_segments.shape != self._shape[1:]:
            raise ValueError(f"scores has shape {self._shape}; expected (rows, *{codec.allowed_segments.shape})")
        allowed = codec.gold_segments(spans, self.sequences, self._shape[0], unknown)
        return 0 - passes.differentiate(self.tensors, self._batch(allowed))

    def best_path(self) -> IntArray:
        return passes.best_path(self.tensors, self._batch())

    def _batch(self, allowed: BoolArray | None = None) -> passes.Batch:
        gold = None if allowed is None else self._upload(allowed)
        sequences = self._upload(self.sequences.astype(np.int64, copy=False))
        return passes.Batch(len(self.sequences), self.max_length, sequences, self.lengths, allowed=gold)

    def _upload(self, array: IntArray | BoolArray) -> Tensor:
        return moved(torch.from_numpy(array.copy()), self.tensors[0].device)
