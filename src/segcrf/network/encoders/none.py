"""No encoder: the head sees each token's embedding."""

from torch import nn

from segcrf.features.featurizer import InputSizes
from segcrf.model.contents import Loops
from segcrf.model.signature import Reach
from segcrf.network.encoders.base import EncoderConfig


class NoEncoderConfig(EncoderConfig):
    kind: str = "none"
    inputs = ()
    reach = Reach(0, 0)

    def build(self, width: int, sizes: InputSizes) -> tuple[list[nn.Module], int]:
        return [], width

    def loops(self, towers: int, width: int) -> Loops:
        return Loops(towers, width, 0, ())
