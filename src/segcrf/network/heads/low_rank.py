"""A chain with one matrix of transitions."""

from torch import Tensor, nn

from segcrf.lattice import LabelCodec
from segcrf.model.signature import Reach
from segcrf.network.heads.base import ConstantTransitionHead, Head, HeadConfig, HeadOutput


class LowRankConfig(HeadConfig):
    kind: str = "low-rank"
    inputs = ()
    reach = Reach(0, 0)
    varying_transitions = False
    compiled = True

    def build(self, width: int, codec: LabelCodec, segment_width: int) -> Head:
        return LowRankHead(width, codec)


class LowRankHead(ConstantTransitionHead):
    """A chain with one output for each state: F(y) = Σ G[y_t](x_t) + A[y_t-1, y_t]."""

    row_by_row = True

    def __init__(self, width: int, codec: LabelCodec) -> None:
        super().__init__(codec)
        self.states = nn.Linear(width, codec.state_count)

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        return self.with_transitions(self.states(states)[:, None])

    def shift(self, amounts: Tensor) -> None:
        self.states.bias.data += amounts
