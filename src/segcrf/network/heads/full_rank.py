"""A chain whose transitions are computed at each token, as in Rondeau and Su (2015)."""

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.engines.compiled.full_rank import legal_pairs
from segcrf.lattice import LabelCodec
from segcrf.model.signature import Reach
from segcrf.network.heads.base import Head, HeadConfig, HeadOutput


class FullRankConfig(HeadConfig):
    kind: str = "full-rank"
    inputs = ()
    reach = Reach(0, 0)
    varying_transitions = True
    compiled = True

    def build(self, width: int, codec: LabelCodec, segment_width: int) -> Head:
        return FullRankHead(width, codec)


class FullRankHead(Head):
    """A chain with one output for each legal pair of states: F(y) = Σ G[y_t-1, y_t](x_t).

    A sequence's first token counts as following `O`.

    Attributes:
        outputs: [C, C]; the output for each pair, or one past the last for an illegal pair.
    """

    row_by_row = True

    def __init__(self, width: int, codec: LabelCodec) -> None:
        super().__init__(codec)
        legal, baselines = legal_pairs(codec)
        self.pairs = nn.Linear(width, len(legal))
        outputs = np.full(codec.allowed_transitions.shape, len(legal))
        outputs[tuple(legal.T)] = np.arange(len(legal))
        self.outputs, self.baselines = torch.from_numpy(outputs), torch.from_numpy(baselines)
        self.second_states = legal[:, 1].tolist()
        self.pair_baselines = torch.from_numpy(baselines[self.second_states])

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        pairs = self.pairs(states)
        scores = pairs.index_select(1, self.placed(self.baselines))[:, None]
        differences = pairs - pairs.index_select(1, self.placed(self.pair_baselines))
        padded = nn.functional.pad(differences, (0, 1), value=-torch.inf)
        transitions = padded.index_select(1, self.placed(self.outputs.flatten())).view(-1, *self.outputs.shape)
        return self.output(scores, transitions)

    def shift(self, amounts: Tensor) -> None:
        self.pairs.bias.data += amounts[self.second_states]
