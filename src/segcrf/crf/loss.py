"""The training loss on packed rows, shared by the tagger and `SpanCRF`."""

import torch
from torch import Tensor

from segcrf.crf.autograd import differentiate, eager
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import BoolArray, FloatArray, IntArray


@eager
def span_loss(
    codec: LabelCodec,
    scores: Tensor,
    transitions: Tensor,
    start: Tensor,
    end: Tensor,
    sequences: IntArray,
    spans: IntArray,
    unknown: BoolArray | None = None,
) -> Tensor:
    """Compute each sequence's negative log-likelihood, [B], as `LabelCodec.loss` does, with autograd.

    The four tensors are shaped as in `Potentials`, on any device.
    """

    def objective(potentials: Potentials, gradient: Potentials | None) -> FloatArray:
        return codec.loss(potentials, sequences, spans, unknown, gradient, torch.get_num_threads())

    return differentiate(objective, (scores, transitions, start, end), scores.shape[1], sequences)
