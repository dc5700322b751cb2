"""A whole network: one or more towers, each an embedder, an encoder and a head."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Self

import torch
from torch import Tensor, nn

from segcrf.features.featurizer import InputSizes
from segcrf.lattice import LabelCodec
from segcrf.network.config import NetworkConfig
from segcrf.network.embedder import Embedder
from segcrf.network.encoders.base import Encoder, PretrainedLayer
from segcrf.network.heads import HeadOutput


class Tower(nn.Module):
    """Maps the inputs of one pass, as `Featurizer` lists them, to a lattice over its tokens."""

    def __init__(self, config: NetworkConfig, sizes: InputSizes, codec: LabelCodec) -> None:
        super().__init__()
        self.embedder = Embedder(config.embedder, sizes)
        self.encoder = Encoder(config.encoder, self.embedder.width, sizes)
        self.head = config.head.build(self.encoder.width, codec, sizes.segment_width)

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[HeadOutput, Tensor | None]:
        """As `Head.over_tokens`."""
        return self.score(self.embedder(inputs), inputs)

    def score(self, embeddings: Tensor, inputs: Mapping[str, Tensor]) -> tuple[HeadOutput, Tensor | None]:
        """`forward`, from the embedder's result on."""
        return self.head.over_tokens(self.encoder(embeddings, inputs), inputs)


class Network(nn.Module):
    """Towers that share nothing but their inputs. Each is trained alone, and tagging takes the mean of their scores.

    Attributes:
        temperature: Divides every score. It changes probabilities, and never the best path.
    """

    temperature: Tensor

    def __init__(self, config: NetworkConfig, sizes: InputSizes, codec: LabelCodec) -> None:
        super().__init__()
        self.towers: Sequence[Tower] = nn.ModuleList(  # type: ignore[assignment]
            Tower(config, sizes, codec) for _ in range(config.towers)
        )
        self.register_buffer("temperature", torch.ones(1))

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[HeadOutput, Tensor | None]:
        """As a tower's, with the nodes of all the towers side by side."""
        lattices, nodes = zip(*(tower(inputs) for tower in self.towers), strict=True)
        scale = 1 / (self.temperature * len(self.towers))
        lattice = HeadOutput(*(reduce(torch.add, parts) * scale for parts in zip(*lattices, strict=True)))
        return lattice, None if nodes[0] is None else torch.cat(nodes, dim=2)

    @property
    def transformer(self) -> nn.Module | None:
        """The part that was pretrained, if any."""
        layers = self.towers[0].encoder.layers
        return next((layer.transformer for layer in layers if isinstance(layer, PretrainedLayer)), None)

    def finish(self) -> Self:
        """Compute from now on as the exported network must: on the CPU, without dropout, and all in float32."""
        for module in self.modules():
            if isinstance(module, PretrainedLayer):
                module.mixed_precision = False
        return self.cpu().eval()

    def adopt(self, weights: Mapping[str, Tensor]) -> None:
        """Take the weights of a like network with no more words, features or labels.

        Those that it lacks start at 0. But a head keeps as it was built any layer that is new, or that is a constant.
        """
        for name, own in self.state_dict().items():
            if ".head." not in name or (name in weights and own.min() != own.max()):
                own.zero_()
            if name in weights:
                own[tuple(map(slice, weights[name].shape))] = weights[name]
