"""Which kernels serve a batch of lattices: the GPU's if they can, or else the CPU's."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from segcrf.crf import gpu
from segcrf.crf.autograd import differentiate, to_potentials
from segcrf.lattice import LabelCodec, counts, viterbi
from segcrf.lattice.potentials import BoolArray, IntArray


class Backend:
    """What a training or decoding step asks of a batch, on the CPU's kernels. Tensors elsewhere are copied to them.

    Attributes:
        tensors: The scores, transitions, start and end, in any shapes that flatten to those of `Potentials`.
        max_length: L.
        sequences: [B, 2], the ranges of rows.
    """

    def __init__(self, tensors: Sequence[Tensor], max_length: int, sequences: IntArray) -> None:
        self.tensors, self.max_length, self.sequences = tensors, max_length, sequences

    def log_partition(self) -> Tensor:
        """[B], differentiable."""
        return differentiate(counts.log_partition, self.tensors, self.max_length, self.sequences, is_normalised=False)

    def log_likelihood(self, path: IntArray, divisor: int | None = None) -> Tensor:
        """The log probability of a path [rows, 2], differentiable: [B] or, given a divisor, their sum over it."""
        objective = partial(counts.log_likelihood, path=path)
        return differentiate(objective, self.tensors, self.max_length, self.sequences, divisor)

    def span_loss(self, codec: LabelCodec, spans: IntArray, unknown: BoolArray | None = None) -> Tensor:
        """`LabelCodec.loss`: [B], differentiable."""
        objective = partial(codec.loss, spans=spans, unknown=unknown)
        return differentiate(objective, self.tensors, self.max_length, self.sequences, nested=codec.nested)

    def span_partition(self, codec: LabelCodec) -> Tensor:
        """`LabelCodec.log_partition`: [B], differentiable."""
        if not codec.nested:
            return self.log_partition()
        return differentiate(codec.log_partition, self.tensors, self.max_length, self.sequences, nested=True)

    def best_path(self) -> IntArray:
        """[rows, 2]. It is an error if a sequence has no legal path."""
        potentials = to_potentials(self.tensors, self.max_length, self.sequences)
        return viterbi.best_path(potentials, self.sequences, torch.get_num_threads())


def backend_for(
    tensors: Sequence[Tensor], max_length: int, sequences: IntArray, lengths: Tensor | None = None
) -> Backend:
    """Choose the kernels. `lengths` are those of `GpuBackend`, and may be given only if `gpu.serves` the tensors."""
    if not gpu.serves(tensors, max_length):
        return Backend(tensors, max_length, sequences)
    from segcrf.crf.gpu.backend import GpuBackend

    return GpuBackend(tensors, max_length, sequences, lengths)
