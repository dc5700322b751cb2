"""`FullRankHead`."""

from collections.abc import Mapping

import numpy as np

from segcrf.engines.compiled.head import Head
from segcrf.features.keys import Indices
from segcrf.lattice import LabelCodec, Potentials
from segcrf.matrices import Floats
from segcrf.support.jit import compiled


def legal_pairs(codec: LabelCodec) -> tuple[Indices, Indices]:
    """List the pairs of states that have an output, [pairs, 2], so that a new label's come last.

    The lattice has no transition into a first token, so G[O, j] becomes state j's score at every position, and the
    transitions give the difference from it. A state that cannot follow O takes any legal pair.

    Returns:
        The pairs, and for each state the number of that baseline, [C].
    """
    legal = sorted(np.argwhere(codec.allowed_transitions).tolist(), key=max)
    firsts = codec.allowed_transitions.argmax(axis=0).tolist()
    numbers = {(first, second): number for number, (first, second) in enumerate(legal)}
    return np.array(legal, np.int64), np.array([numbers[first, state] for state, first in enumerate(firsts)], np.int64)


class FullRankHead(Head):
    def lattice(self, outputs: Floats, segments: Floats) -> Potentials:
        return Potentials(*_spread(outputs, self._pairs, self._baselines), *self._edges)

    def _read(self) -> Mapping[str, int]:
        if self._codec.max_length != 1:
            raise ValueError("a chain has segments of one token")
        self._pairs, self._baselines = legal_pairs(self._codec)
        return {"pairs": len(self._pairs)}


@compiled
def _spread(outputs: Floats, pairs: Indices, baselines: Indices) -> tuple[Floats, Floats]:
    """Turn `outputs` [tokens, pairs] into scores [tokens, 1, C] and transitions [tokens, C, C]."""
    tokens, states = len(outputs), len(baselines)
    scores, transitions = np.empty((tokens, 1, states), np.float32), np.empty((tokens, states, states), np.float32)
    for token in range(tokens):
        own, score, matrix = outputs[token], scores[token, 0], transitions[token]
        matrix.ravel()[:] = -np.inf
        for state in range(states):
            score[state] = own[np.uint64(baselines[state])]  # Unsigned, to spare the test for a negative index.
        for pair in range(len(pairs)):
            first, second = np.uint64(pairs[pair, 0]), np.uint64(pairs[pair, 1])
            matrix[first, second] = own[pair] - score[second]
    return scores, transitions
