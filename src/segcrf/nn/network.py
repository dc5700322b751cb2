"""A whole network: embedder, encoder and head."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from segcrf.bundle.config import Config
from segcrf.features.featurizer import InputSizes
from segcrf.kernels import LabelCodec
from segcrf.nn.embedder import Embedder
from segcrf.nn.encoders import Encoder
from segcrf.nn.heads import FullRankHead, Head, HeadOutput, LowRankHead, PyramidHead
from segcrf.nn.transformer import TransformerLayer


class Network(nn.Module):
    """Maps the inputs of one pass, as `Featurizer` lists them, to a lattice over its tokens.

    Attributes:
        temperature: Divides every score. It changes probabilities, and never the best path.
    """

    temperature: Tensor

    def __init__(self, config: Config, sizes: InputSizes, codec: LabelCodec, architecture: str | None = None) -> None:
        super().__init__()
        self.embedder = Embedder(config.embedder, sizes)
        self.encoder = Encoder(config.encoder, self.embedder.width, architecture)
        self.head = _build_head(config, self.encoder.width, sizes, codec)
        self.register_buffer("temperature", torch.ones(1))

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[HeadOutput, Tensor | None]:
        """Return the lattice over the kept rows and, from a pyramid, the nodes [L, rows, width] over all rows."""
        states, mask, kept = self.encoder(self.embedder(inputs), inputs), inputs["mask"], inputs["kept"]
        if isinstance(self.head, PyramidHead):
            lattice, nodes = self.head.score(states, mask, inputs.get("segment_inputs"))
            lattice = lattice._replace(scores=lattice.scores.index_select(0, kept))
        else:
            nodes, lattice = None, self.head(states.index_select(0, kept), mask.index_select(0, kept))
        if not self.training:
            sharpness = 1 / self.temperature
            lattice = HeadOutput(*(part * sharpness for part in lattice))
        return lattice, nodes

    @property
    def transformer(self) -> nn.Module | None:
        """The part that was pretrained, if any."""
        return next((layer.transformer for layer in self.encoder.layers if isinstance(layer, TransformerLayer)), None)

    def adopt(self, weights: Mapping[str, Tensor]) -> None:
        """Start from the weights of a network with the same config, and fewer words, features or labels."""
        own = self.state_dict()
        for name, weight in weights.items():
            if name != "temperature":
                own[name][tuple(map(slice, weight.shape))] = weight


def _build_head(config: Config, width: int, sizes: InputSizes, codec: LabelCodec) -> Head:
    head = config.head
    if head.kind == "pyramid":
        return PyramidHead(
            width,
            codec,
            window=head.window,
            gates=head.gates,
            boundaries=head.boundaries,
            segment_width=sizes.segment_width,
        )
    return LowRankHead(width, codec) if head.kind == "low-rank" else FullRankHead(width, codec)
