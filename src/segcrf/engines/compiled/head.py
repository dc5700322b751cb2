"""What the compiled heads share, which is all of `LowRankHead`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from segcrf.engines.compiled.weights import Weights
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.potentials import BoolArray
from segcrf.matrices import Floats, Linear, stack


class Head:
    """One linear layer gives each token some outputs, of which `lattice` makes the scores.

    Args:
        towers: The weights of each tower's head.
        width: Of their inputs.
        scale: What their sum is multiplied by. It is folded into the weights.

    Attributes:
        layers: That layer, for each tower.
        outputs: Their number.
        pyramids: For each tower, if the head scores segments from its nodes.
    """

    pyramids: tuple[Any, ...] | None = None

    def __init__(self, towers: Sequence[Weights], width: int, codec: LabelCodec, scale: float) -> None:
        self._towers, self._width, self._codec, self._scale = towers, width, codec, scale
        edges = {"start": codec.allowed_start, "end": codec.allowed_end}
        self._edges = [masked(self._mean(name, 1, codec.state_count), allowed) for name, allowed in edges.items()]
        parts = self._read()
        self.layers, self.outputs = [self._side_by_side(tower, parts) for tower in towers], sum(parts.values())

    def lattice(self, outputs: Floats, segments: Floats) -> Potentials:
        """Make it of the `outputs` [tokens, outputs], and the pyramids' scores of `segments` [tokens, L, C]."""
        return Potentials(outputs[:, None], self._transitions, *self._edges)

    def _read(self) -> Mapping[str, int]:
        """Read what the towers' heads have but for linear layers. Name those, each with its number of outputs."""
        if self._codec.max_length != 1:
            raise ValueError("a chain has segments of one token")
        self._read_transitions()
        return {"states": self._codec.state_count}

    def _read_transitions(self) -> None:
        allowed = self._codec.allowed_transitions
        self._transitions = masked(self._mean("transitions", 1, *allowed.shape), allowed)

    def _mean(self, name: str, *shape: int) -> Floats:
        return np.asarray(sum(each.get(name, *shape) for each in self._towers) * self._scale, np.float32)

    def _side_by_side(self, tower: Weights, parts: Mapping[str, int]) -> Linear:
        """Make one layer of several that read the same inputs."""
        weights, biases = np.empty((1, 0, self._width)), np.empty((1, 0))
        for name, outputs in parts.items():
            weight, bias = tower.read([name], self._width, outputs)
            weights, biases = np.concatenate([weights, weight], 1), np.concatenate([biases, bias], 1)
        return stack(weights * self._scale, biases * self._scale)


def masked(scores: Floats, allowed: BoolArray) -> Floats:
    return np.where(allowed, scores, np.float32(-np.inf))
