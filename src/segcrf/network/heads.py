"""Heads: from token states to the scores of a lattice."""

from functools import reduce
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from segcrf.lattice import LabelCodec
from segcrf.network.packed_pyramid import can_pack, window_scores
from segcrf.network.pyramid import Pyramid
from segcrf.network.rows import shifted


class HeadOutput(NamedTuple):
    """A lattice over packed rows, with -inf wherever the codec forbids. C counts the codec's states.

    Attributes:
        scores: [rows, L, C]; `scores[t, d, c]` puts state c on the rows [t, t + d + 1).
        transitions: [1, C, C], or [rows, C, C] by the row at which the second segment starts.
        start: [1, C], for a sequence's first segment.
        end: [1, C], for its last.
    """

    scores: Tensor
    transitions: Tensor
    start: Tensor
    end: Tensor


def _penalty(allowed: NDArray[np.bool_]) -> Tensor:
    return torch.from_numpy(np.where(allowed, 0, -np.inf).astype(np.float32))


class Head(nn.Module):
    """Maps `states` [rows, width] and `mask` [rows] to a `HeadOutput`.

    Each parameter grows only at the end of an axis when a label is appended, so weights carry over to more labels.
    What comes from the codec is in plain tensors, not buffers: Hugging Face's `from_pretrained` leaves a buffer that is
    not in the checkpoint uninitialised, and averaging weights turns -inf into NaN.

    Attributes:
        gap: The masked rows that must lie between two sequences.
    """

    gap = 0

    def __init__(self, codec: LabelCodec) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(1, codec.state_count))
        self.end = nn.Parameter(torch.zeros(1, codec.state_count))
        self.start_penalty = _penalty(codec.allowed_start)
        self.end_penalty = _penalty(codec.allowed_end)

    def shift(self, amounts: Tensor) -> None:
        """Raise each state's score everywhere, by `amounts` [C]."""
        raise NotImplementedError

    def _output(self, scores: Tensor, transitions: Tensor) -> HeadOutput:
        return HeadOutput(
            scores,
            transitions,
            self.start + self.start_penalty.to(self.start),
            self.end + self.end_penalty.to(self.start),
        )


class _ConstantTransitionHead(Head):
    def __init__(self, codec: LabelCodec) -> None:
        super().__init__(codec)
        self.transitions = nn.Parameter(torch.zeros(1, codec.state_count, codec.state_count))
        self.transition_penalty = _penalty(codec.allowed_transitions)

    def _with_transitions(self, scores: Tensor) -> HeadOutput:
        return self._output(scores, self.transitions + self.transition_penalty.to(self.start))


class LowRankHead(_ConstantTransitionHead):
    """A chain with one output for each state: F(y) = Σ G[y_t](x_t) + A[y_t-1, y_t]."""

    def __init__(self, width: int, codec: LabelCodec) -> None:
        super().__init__(codec)
        self.states = nn.Linear(width, codec.state_count)

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        return self._with_transitions(self.states(states)[:, None])

    def shift(self, amounts: Tensor) -> None:
        self.states.bias.data += amounts


class FullRankHead(Head):
    """A chain with one output for each legal pair of states: F(y) = Σ G[y_t-1, y_t](x_t).

    A sequence's first token counts as following `O`.

    Attributes:
        outputs: [C, C]; the output for each pair, or one past the last for an illegal pair.
    """

    def __init__(self, width: int, codec: LabelCodec) -> None:
        super().__init__(codec)
        legal = sorted(np.argwhere(codec.allowed_transitions).tolist(), key=max)
        self.pairs = nn.Linear(width, len(legal))
        outputs = np.full(codec.allowed_transitions.shape, len(legal))
        outputs[tuple(np.transpose(legal))] = np.arange(len(legal))
        self.outputs = torch.from_numpy(outputs)
        # The lattice has no transition into a first token, so G[O, j] becomes state j's score at every position,
        # and the transitions give the difference from it. A state that cannot follow O takes any legal pair.
        first_legal = outputs[codec.allowed_transitions.argmax(axis=0), np.arange(codec.state_count)]
        self.baselines = torch.from_numpy(first_legal)
        self.second_states = [second for _, second in legal]
        self.pair_baselines = torch.from_numpy(first_legal[self.second_states])

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        pairs = self.pairs(states)
        scores = pairs.index_select(1, self.baselines.to(pairs.device))[:, None]
        differences = pairs - pairs.index_select(1, self.pair_baselines.to(pairs.device))
        padded = torch.cat([differences, torch.full_like(pairs[:, :1], -torch.inf)], dim=1)
        transitions = padded.index_select(1, self.outputs.flatten().to(pairs.device)).view(-1, *self.outputs.shape)
        return self._output(scores, transitions)

    def shift(self, amounts: Tensor) -> None:
        self.pairs.bias.data += amounts[self.second_states]


class PyramidHead(_ConstantTransitionHead):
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
        self.gap = max(1, window)
        self.pyramid = Pyramid(width, levels, gates)
        bound = ((2 * window + 1) * width) ** -0.5
        self.weights = nn.Parameter(torch.empty(levels, width, 2 * window + 1, count).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(levels, 1, count))
        self.segment_weights = nn.Parameter(torch.zeros(levels, segment_width, count)) if segment_width else None
        self.boundaries = nn.ModuleList(nn.Linear(width, count, bias=False) for _ in range(3 * boundaries))
        self.segment_penalty = _penalty(codec.allowed_segments)

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        return self.score(states, mask)[0]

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
        return self._with_transitions(scores), nodes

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
