"""One hard-tanh layer over a window of tokens, as in Collobert et al. (2011)."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn import functional

from segcrf.features.featurizer import InputSizes
from segcrf.model.contents import Loops
from segcrf.model.signature import Radius, Reach, Width
from segcrf.network.encoders.base import EncoderConfig
from segcrf.network.rows import Convolution


class WindowConfig(EncoderConfig):
    kind: str = "window"
    inputs = ()

    width: Width = 300
    radius: Radius = 1

    @property
    def reach(self) -> Reach:
        return Reach(self.radius, self.radius)

    def build(self, width: int, sizes: InputSizes) -> tuple[list[nn.Module], int]:
        return [WindowLayer(width, self)], self.width

    def loops(self, towers: int, width: int) -> Loops:
        return Loops(towers, width, self.radius, (1,), window_width=self.width)


class WindowLayer(nn.Module):
    def __init__(self, width: int, config: WindowConfig) -> None:
        super().__init__()
        self.convolution = Convolution(width, config.width, config.radius)

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.convolution.activated(states, inputs["mask"], functional.hardtanh)
