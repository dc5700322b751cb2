"""Dilated residual convolutions."""

from collections.abc import Mapping
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from segcrf.features.featurizer import InputSizes
from segcrf.model.contents import Loops
from segcrf.model.signature import Radius, Reach, Small
from segcrf.network.dropout import Dropout
from segcrf.network.encoders.base import EncoderConfig
from segcrf.network.rows import Convolution


class ConvolutionalConfig(EncoderConfig):
    kind: str = "convolutional"
    inputs = ()

    radius: Radius = 1
    dilations: Annotated[tuple[Small, ...], Field(min_length=1, max_length=32)] = (1, 1, 2)

    @property
    def reach(self) -> Reach:
        return Reach(self.radius * max(self.dilations), self.radius * sum(self.dilations))

    def build(self, width: int, sizes: InputSizes) -> tuple[list[nn.Module], int]:
        return [ResidualLayer(width, dilation, self) for dilation in self.dilations], width

    def loops(self, towers: int, width: int) -> Loops:
        return Loops(towers, width, self.radius, self.dilations)


class ResidualLayer(nn.Module):
    """Adds a rectified convolution to its input."""

    def __init__(self, width: int, dilation: int, config: ConvolutionalConfig) -> None:
        super().__init__()
        self.convolution = Convolution(width, width, config.radius, dilation)
        self.dropout = Dropout(config.dropout)

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        change: Tensor = self.dropout(self.convolution.activated(states, inputs["mask"], torch.relu))
        return states + change
