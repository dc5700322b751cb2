"""A head for spans that nest."""

import os
from collections.abc import Mapping
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from segcrf.lattice import LabelCodec
from segcrf.model.signature import Reach, Small, Width
from segcrf.network.heads.base import Head, HeadConfig, HeadOutput, penalty
from segcrf.network.rows import shifted

V = os.environ.get("V", "ends")


class NestedConfig(HeadConfig):
    kind: str = "nested"
    inputs = ()
    reach = Reach(0, 0)
    varying_transitions = False
    nested = True

    max_length: Small = 8
    width: Width = 32

    def build(self, width: int, codec: LabelCodec, segment_width: int) -> Head:
        return NestedHead(width, codec, self.width)


class NestedHead(Head):
    def __init__(self, width: int, codec: LabelCodec, hidden: int) -> None:
        super().__init__(codec)
        labels, self.max_length = len(codec.labels), codec.max_length
        self.states = nn.Linear(width, 1 + 4 * labels)
        self.inner = nn.Linear(width, 4 * labels)
        self.transitions = nn.Parameter(torch.zeros(1, 1 + 4 * labels, 1 + 4 * labels))
        self.pairs = nn.Parameter(torch.zeros(1, labels, labels))
        self.ends = nn.Linear(width, 2 * hidden)
        self.lengths = nn.Parameter(torch.zeros(codec.max_length, hidden))
        self.spans = nn.Linear(hidden, 2 * labels, bias=False)
        nn.init.zeros_(self.spans.weight)
        nn.init.zeros_(self.inner.weight)
        if V == "pyramid":
            from segcrf.network.heads.pyramid import Pyramid
            self.pyramid = Pyramid(hidden, codec.max_length, "vector")
        self.segment_penalty, self.transition_penalty = penalty(codec.allowed_segments), penalty(codec.allowed_transitions)

    def forward(self, states: Tensor, mask: Tensor) -> HeadOutput:
        states, lengths = states * mask[:, None], range(self.max_length)
        flat = self.states(states)
        labels = self.pairs.shape[1]
        inner = self.inner(states)
        if "share" in V:
            inner = inner + 0.5 * (flat[:, 1:] - flat[:, :1])
        single, end, begin, inside = torch.cat([flat[:, 1:], inner], 1).view(-1, 2 * labels, 4).unbind(2)
        sums = torch.stack(shifted(inside, lengths), 1).cumsum(1)
        opening, closing = (begin - inside)[:, None], torch.stack(shifted(end - inside, lengths), 1)
        whole = torch.cat([single[:, None], (sums + opening + closing)[:, 1:]], 1)
        first, last = self.ends(states).chunk(2, 1)
        if V.startswith("ends"):
            whole = whole + self.spans(torch.relu(first[:, None] + torch.stack(shifted(last, lengths), 1) + self.lengths))
        elif V == "pyramid":
            whole = whole + self.spans(self.pyramid(first, mask).transpose(0, 1) + self.lengths)
        roles = torch.stack([whole, sums + closing, sums + opening, sums], 3)[:, :, :labels].flatten(2)
        scores = torch.cat([flat[:, None, :1].expand(-1, self.max_length, 1), roles, whole[:, :, labels:] - 5], 2)
        size = 1 + 4 * labels
        transitions = functional.pad(self.transitions, (0, labels, 0, labels)) + functional.pad(float(os.environ.get("G", 1)) * self.pairs, (size, 0, size, 0))
        return self.output(scores + self.segment_penalty, transitions + self.transition_penalty)

    def shift(self, amounts: Tensor) -> None:
        pass
