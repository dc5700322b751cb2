"""`TwoEndsHead`."""

from collections.abc import Mapping

import numpy as np

from segcrf.engines.compiled.head import Head, masked
from segcrf.lattice import Potentials
from segcrf.lattice.nested.chart import ROLES
from segcrf.lattice.spans import BEGIN, END, INSIDE, SINGLE
from segcrf.matrices import Floats
from segcrf.support.jit import compiled


class TwoEndsHead(Head):
    def lattice(self, outputs: Floats, segments: Floats) -> Potentials:
        return Potentials(_span_scores(outputs, self._bias), self._transitions, *self._edges)

    def _read(self) -> Mapping[str, int]:
        codec = self._codec
        if not codec.nested:
            raise ValueError("this head needs a nested lattice")
        inner, (lengths, count) = len(codec.labels), codec.allowed_segments.shape
        outer, transitions = count - inner, np.zeros((1, count, count), np.float32)
        transitions[:, :outer, :outer] = self._mean("transitions", 1, outer, outer)
        transitions[:, outer:, outer:] = self._mean("pairs", 1, inner, inner)
        biases = self._mean("bias", lengths, outer), self._mean("inner_bias", lengths, inner)
        self._transitions = masked(transitions, codec.allowed_transitions)
        self._bias = masked(np.concatenate(biases, axis=1), codec.allowed_segments)
        return {"states": outer, "inner": ROLES * inner}


@compiled
def _span_scores(tokens: Floats, bias: Floats) -> Floats:
    """From each token's scores [rows, 1 + 8K] and the `bias` [L, 1 + 5K], make the lattice's [rows, L, 1 + 5K].

    A segment's score is its first token's part, the sum of `inside` over all its tokens, and its last token's part.
    """
    rows, (lengths, states) = len(tokens), bias.shape
    labels, scores = states // (ROLES + 1), np.empty((rows, lengths, states), np.float32)
    opening, inside, closing = np.zeros((3, rows + lengths, states), np.float32)
    for row in range(rows):
        scores[row, 0, 0] = tokens[row, 0]
        for group in range(2 * labels):
            first = 1 + ROLES * group
            between = tokens[row, first + INSIDE]
            begin, end = tokens[row, first + BEGIN] - between, tokens[row, first + END] - between
            whole = first + SINGLE if group < labels else states - 2 * labels + group
            opening[row, whole], inside[row, whole], closing[row, whole] = begin, between, end
            scores[row, 0, whole] = tokens[row, first + SINGLE]
            if group < labels:
                opening[row, first + BEGIN], closing[row, first + END] = begin, end
                for role in END, BEGIN, INSIDE:
                    inside[row, first + role], scores[row, 0, first + role] = between, tokens[row, first + role]
    sums = np.empty(states, np.float32)
    for row in range(rows):
        for state in range(states):
            sums[state] = opening[row, state] + inside[row, state]
            scores[row, 0, state] += bias[0, state]
        for d in range(1, lengths):
            for state in range(states):
                sums[state] += inside[row + d, state]
                scores[row, d, state] = sums[state] + closing[row + d, state] + bias[d, state]
    return scores
