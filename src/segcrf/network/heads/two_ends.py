"""A head for spans that nest."""

from collections.abc import Sequence
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from segcrf.document.spans import LabelledRange
from segcrf.lattice import LabelCodec
from segcrf.lattice.nested.chart import ROLES
from segcrf.lattice.nested.conditions import count_lost
from segcrf.model.signature import Reach, Small
from segcrf.network.heads.base import Head, HeadConfig, HeadOutput, penalty
from segcrf.network.rows import shifted

UNLIKELY = -5.0
"""An untrained score for an inner span. With next to nothing inside its spans, a head starts much like a flat one."""
SPARED_SHARE = 0.0025
"""The lattice's cost grows with the square of L, so it may lose this share of the spans to stay short."""

# Few spans say little of how long new ones will be, and are no ground for a very short L.
_LENGTHS, _CAUTIOUS_LENGTHS, _AMPLE_SPANS = (4, 6, 8, 12, 16), (8, 12, 16), 4000


class TwoEndsConfig(HeadConfig):
    """`auto` is the shortest L that can hold nearly all the spans of the training data."""

    kind: str = "two-ends"
    inputs = ()
    reach = Reach(0, 0)
    varying_transitions = False
    nested = True
    compiled = True

    max_length: Small | Literal["auto"] = "auto"
    long_spans: Literal[True] = True

    def build(self, width: int, codec: LabelCodec, segment_width: int) -> Head:
        return TwoEndsHead(width, codec)

    def fitted(self, documents: Sequence[Sequence[LabelledRange]]) -> Self:
        if self.max_length != "auto":
            return self
        total = sum(map(len, documents))
        *lengths, longest = _LENGTHS if total >= _AMPLE_SPANS else _CAUTIOUS_LENGTHS
        length = next((each for each in lengths if count_lost(documents, each) <= SPARED_SHARE * total), longest)
        return self.model_copy(update={"max_length": length})


class TwoEndsHead(Head):
    """Scores a span by its two ends and each token between, with one set of weights if it is outermost and one if not.

    A token has a score for each of a chain's roles. With b for a bias by length,

        F(t, d, k) = b[d, k] + Single[t, k]                                        for d = 0
        F(t, d, k) = b[d, k] + Begin[t, k] + Σ Inside[t + i, k] + End[t + d, k]    for longer spans

    A piece of a long span has only the ends that are the span's own. `states` is laid out as `LowRankHead`'s, so this
    head can start from a chain's weights.
    """

    def __init__(self, width: int, codec: LabelCodec) -> None:
        super().__init__(codec)
        labels, lengths = len(codec.labels), codec.max_length
        outer = 1 + ROLES * labels
        self.states, self.inner = nn.Linear(width, outer), nn.Linear(width, ROLES * labels, bias=False)
        self.bias = nn.Parameter(torch.zeros(lengths, outer))
        self.inner_bias = nn.Parameter(torch.full((lengths, labels), UNLIKELY))
        self.transitions = nn.Parameter(torch.zeros(1, outer, outer))
        self.pairs = nn.Parameter(torch.zeros(1, labels, labels))
        self.segment_penalty = penalty(codec.allowed_segments)
        self.transition_penalty = penalty(codec.allowed_transitions)
        nn.init.zeros_(self.inner.weight)

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        (lengths, outer), labels = self.bias.shape, self.pairs.shape[1]
        tokens = torch.cat([self.states(states), self.inner(states)], 1).to(self.bias.dtype)
        single, end, begin, inside = tokens[:, 1:].reshape(-1, 2 * labels, ROLES).unbind(2)
        sums = torch.stack(shifted(inside, range(lengths)), 1).cumsum(1)
        opening, closing = (begin - inside)[:, None], torch.stack(shifted(end - inside, range(lengths)), 1)
        whole = torch.cat([single[:, None], (sums + opening + closing)[:, 1:]], 1)
        pieces = torch.stack([whole, sums + closing, sums + opening, sums], 3)[:, :, :labels].flatten(2)
        scores = torch.cat([tokens[:, None, :1].expand(-1, lengths, 1), pieces, whole[:, :, labels:]], 2)
        bias = torch.cat([self.bias, self.inner_bias], 1) + self.placed(self.segment_penalty)
        transitions = functional.pad(self.transitions, (0, labels) * 2) + functional.pad(self.pairs, (outer, 0) * 2)
        return self.output(scores + bias, transitions + self.placed(self.transition_penalty))

    def shift(self, amounts: Tensor) -> None:
        outer = self.bias.shape[1]
        self.bias.data += amounts[:outer]
        self.inner_bias.data += amounts[outer:]
