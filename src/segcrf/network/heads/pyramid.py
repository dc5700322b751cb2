"""A semi-Markov head over the gated recursive pyramid of Zhuo et al. (2016)."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import accumulate
from typing import Literal, Self

import torch
from torch import Tensor, nn

from segcrf.document.spans import LabelledRange
from segcrf.lattice import LabelCodec
from segcrf.model.signature import Radius, Reach, Small
from segcrf.network.heads.base import ConstantTransitionHead, Head, HeadConfig, HeadOutput, penalty
from segcrf.network.packed_pyramid import can_pack, window_scores
from segcrf.network.rows import following, shifted

_LONGEST_SEGMENT = 64


class PyramidConfig(HeadConfig):
    """`window` is H. `boundaries` also scores a segment by its first token, its last, and each of its tokens."""

    kind: str = "pyramid"
    inputs = ("segments",)
    varying_transitions = False
    nodes = True
    compiled = True

    max_length: Small | Literal["auto"] = 4
    window: Radius = 0
    gates: Literal["vector", "scalar"] = "vector"
    boundaries: bool = True

    @property
    def reach(self) -> Reach:
        return Reach(self.window, self.window)

    def build(self, width: int, codec: LabelCodec, segment_width: int) -> Head:
        return PyramidHead(width, codec, self, segment_width)

    def fitted(self, documents: Sequence[Sequence[LabelledRange]]) -> Self:
        longest = max((end - start for spans in documents for start, end, _ in spans), default=1)
        length = min(longest, _LONGEST_SEGMENT) if self.max_length == "auto" else self.max_length
        return self.model_copy(update={"max_length": length})


class Pyramid(nn.Module):
    """Merge neighbouring nodes into the node above them, with the same weights at every level.

    The node for the tokens [t, t + d + 1) comes from its children l = z[d - 1][t] and r = z[d - 1][t + 1]:

        m = 2 tanh((W_L l + W_R r + b_W) / 2)
        (θ_L, θ_R, θ_M) = softmax(G_L l + G_R r + b_G)
        z[d][t] = θ_L l + θ_R r + θ_M m

    Vector gates take that softmax in each dimension, scalar gates once for the node.
    """

    def __init__(self, width: int, levels: int, gates: Literal["vector", "scalar"]) -> None:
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


class PyramidHead(ConstantTransitionHead):
    """A semi-Markov head that scores each segment from its pyramid node z, with weights for each length d:

        F(t, d, ·) = Σ_i V[d][i] z[d][t + i] + b[d] + U[d] c[d][t],  for i from -H to H

    Args:
        width: Of the states and the nodes.
        codec: Gives the states and the longest segment.
        segment_width: Of the segment-level inputs c.
    """

    def __init__(self, width: int, codec: LabelCodec, config: PyramidConfig, segment_width: int = 0) -> None:
        super().__init__(codec)
        levels, places, count = codec.max_length, 2 * config.window + 1, codec.state_count
        self.window = config.window
        self.pyramid = Pyramid(width, levels, config.gates)
        bound = (places * width) ** -0.5
        self.weights = nn.Parameter(torch.empty(levels, width, places, count).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(levels, 1, count))
        self.segment_weights = nn.Parameter(torch.zeros(levels, segment_width, count)) if segment_width else None
        self.boundaries = nn.ModuleList(nn.Linear(width, count, bias=False) for _ in range(3 * config.boundaries))
        self.segment_penalty = penalty(codec.allowed_segments)

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        return self.score(states, mask)[0]

    def over_tokens(self, states: Tensor, inputs: Mapping[str, Tensor]) -> tuple[HeadOutput, Tensor]:
        lattice, nodes = self.score(states, inputs["mask"], inputs.get("segment_inputs"))
        return lattice.at(inputs["kept"]), nodes

    def score(self, states: Tensor, mask: Tensor, segment_inputs: Tensor | None = None) -> tuple[HeadOutput, Tensor]:
        """Return the lattice and the nodes [L, rows, width], given `segment_inputs` [L, rows, segment_width] if any."""
        if can_pack(states):
            joined = self.pyramid.joined
            scores, nodes = window_scores(states, mask, joined("weight"), joined("bias"), self.weights)
        else:
            nodes = self.pyramid(states, mask)
            scores = self._window_scores(nodes)
        constant: Tensor = self.bias
        if segment_inputs is not None and self.segment_weights is not None:
            constant = constant + segment_inputs @ self.segment_weights
        scores = scores + (constant.transpose(0, 1) + self.placed(self.segment_penalty))
        if self.boundaries:
            scores = scores + self._boundary_scores(states * mask[:, None])
        return self.with_transitions(scores), nodes

    def shift(self, amounts: Tensor) -> None:
        self.bias.data += amounts

    def _window_scores(self, nodes: Tensor) -> Tensor:
        levels, _, places, count = self.weights.shape
        # Projecting before shifting moves C numbers for each node instead of `width`.
        by_place = torch.bmm(nodes, self.weights.flatten(2)).view(levels, -1, places, count).permute(2, 1, 0, 3)
        parts = zip(range(-self.window, self.window + 1), by_place.contiguous().unbind(0), strict=True)
        return reduce(torch.add, (shifted(part, range(offset, offset + 1))[0] for offset, part in parts))

    def _boundary_scores(self, states: Tensor) -> Tensor:
        first, last, each = (layer(states) for layer in self.boundaries)
        lengths = range(self.pyramid.levels)
        sums = accumulate(shifted(each, lengths))
        return torch.stack([first + total + end for total, end in zip(sums, shifted(last, lengths), strict=True)], 1)
