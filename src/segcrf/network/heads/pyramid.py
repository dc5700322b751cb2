"""A semi-Markov head over the gated recursive pyramid of Zhuo et al. (2016)."""

from collections.abc import Mapping
from functools import reduce
from itertools import accumulate
from typing import Literal, Self

import torch
from torch import Tensor, nn

from segcrf.lattice import LabelCodec
from segcrf.model.signature import Radius, Reach, Small
from segcrf.network.heads.base import ConstantTransitionHead, Head, HeadConfig, HeadOutput, penalty
from segcrf.network.packed_pyramid import can_pack, window_scores
from segcrf.network.pyramid import Pyramid
from segcrf.network.rows import shifted

_LONGEST_SEGMENT = 64


class PyramidConfig(HeadConfig):
    kind: str = "pyramid"
    inputs = ("segments",)
    varying_transitions = False
    nodes = True

    max_length: Small | Literal["auto"] = 4
    window: Radius = 0
    gates: Literal["vector", "scalar"] = "vector"
    boundaries: bool = True

    @property
    def reach(self) -> Reach:
        return Reach(self.window, self.window)

    @property
    def segment_length(self) -> int:
        assert self.max_length != "auto", "training settles this, with `fitted`"
        return self.max_length

    def build(self, width: int, codec: LabelCodec, segment_width: int) -> Head:
        return PyramidHead(
            width, codec, window=self.window, gates=self.gates, boundaries=self.boundaries, segment_width=segment_width
        )

    def fitted(self, longest_span: int) -> Self:
        length = min(longest_span, _LONGEST_SEGMENT) if self.max_length == "auto" else self.max_length
        return self.model_copy(update={"max_length": length})


class PyramidHead(ConstantTransitionHead):
    """A semi-Markov head that scores each segment from its pyramid node z, with weights for each length d:

        F(t, d, ·) = Σ_i V[d][i] z[d][t + i] + b[d] + U[d] c[d][t],  for i from -H to H

    Args:
        width: Of the states and the nodes.
        codec: Gives the states and the longest segment.
        window: H.
        gates: One softmax for each dimension, or one for each node.
        boundaries: Also score a segment by its first token, its last, and each of its tokens.
        segment_width: Of the segment-level inputs c.
    """

    def __init__(
        self,
        width: int,
        codec: LabelCodec,
        *,
        window: int = 0,
        gates: Literal["vector", "scalar"] = "vector",
        boundaries: bool = True,
        segment_width: int = 0,
    ) -> None:
        super().__init__(codec)
        levels, count = codec.max_length, codec.state_count
        self.window = window
        self.pyramid = Pyramid(width, levels, gates)
        bound = ((2 * window + 1) * width) ** -0.5
        self.weights = nn.Parameter(torch.empty(levels, width, 2 * window + 1, count).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(levels, 1, count))
        self.segment_weights = nn.Parameter(torch.zeros(levels, segment_width, count)) if segment_width else None
        self.boundaries = nn.ModuleList(nn.Linear(width, count, bias=False) for _ in range(3 * boundaries))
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
        scores = scores + (constant.transpose(0, 1) + self.segment_penalty.to(self.start))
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
