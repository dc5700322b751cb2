"""The gated recursive pyramid of Zhuo et al. (2016), which gives every segment a vector."""

from typing import Literal

import torch
from torch import Tensor, nn

from segcrf.network.rows import following


class Pyramid(nn.Module):
    """Merge neighbouring nodes into the node above them, with the same weights at every level.

    The node for the tokens [t, t + d + 1) comes from its children l = z[d - 1][t] and r = z[d - 1][t + 1]:

        m = 2 tanh((W_L l + W_R r + b_W) / 2)
        (θ_L, θ_R, θ_M) = softmax(G_L l + G_R r + b_G)
        z[d][t] = θ_L l + θ_R r + θ_M m

    Vector gates take that softmax in each dimension, scalar gates once for the node.
    """

    def __init__(self, width: int, levels: int, gates: Literal["vector", "scalar"] = "vector") -> None:
        super().__init__()
        self.levels = levels
        self.gate_width = width if gates == "vector" else 1
        self.merge = nn.Linear(2 * width, width)
        self.gates = nn.Linear(2 * width, 3 * self.gate_width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Build the nodes over `states` [rows, width], where `mask` [rows] is 1.

        Returns:
            [levels, rows, width]; zero for a segment that holds a masked row or runs off the end.
        """
        inside = mask[:, None]
        levels = [states * inside]
        for _ in range(1, self.levels):
            inside = inside * following(inside)
            levels.append(self._parents(levels[-1], following(levels[-1])) * inside)
        return torch.stack(levels)

    def _parents(self, left: Tensor, right: Tensor) -> Tensor:
        children = torch.cat([left, right], dim=1)
        merged = 2 * torch.tanh(self.merge(children) / 2)
        keep_left, keep_right, keep_merged = self.gates(children).view(-1, 3, self.gate_width).softmax(1).unbind(1)
        parents: Tensor = keep_left * left + keep_right * right + keep_merged * merged
        return parents

    def joined(self, name: Literal["weight", "bias"]) -> Tensor:
        """Stack the two layers. A softmax depends only on differences, so two logits serve for three gates."""
        merge: Tensor = getattr(self.merge, name)
        left, right, merged = getattr(self.gates, name).chunk(3)
        return torch.cat([merge, (left - merged).expand_as(merge), (right - merged).expand_as(merge)])
