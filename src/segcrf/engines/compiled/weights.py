"""Reading a member's weights. Their shapes are checked here, since the loops do not check their indices."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from segcrf.lattice.potentials import FloatArray
from segcrf.matrices import Floats, Linear, quantise, stack
from segcrf.model.contents import Arrays

NO_LIMITS, RECTIFIED, HARD_TANH = (-np.inf, np.inf), (0.0, np.inf), (-1.0, 1.0)
FIRST = np.int64(0)  # A plain 0 would have a function compiled a second time.


class Weights(NamedTuple):
    """The weights under one prefix, and any ranges of their layers' inputs."""

    arrays: Arrays
    ranges: Arrays | None
    prefix: str = ""

    def within(self, name: str) -> Self:
        return self._replace(prefix=f"{self.prefix}{name}.")

    def has(self, name: str) -> bool:
        return self.prefix + name in self.arrays

    def shape(self, name: str) -> tuple[int, ...]:
        return self.arrays[self.prefix + name].shape

    def get(self, name: str, *shape: int) -> Floats:
        weight = self.arrays[self.prefix + name]
        if weight.shape != shape or weight.dtype != np.float32:
            raise ValueError(f"{self.prefix}{name} is not float32 of shape {shape}")
        return weight

    def read(self, names: Sequence[str], inputs: int, outputs: int) -> tuple[FloatArray, FloatArray]:
        """Return some linear layers' weights [layers, outputs, inputs] and biases [layers, outputs]."""
        weights, biases = np.empty((len(names), outputs, inputs)), np.zeros((len(names), outputs))
        for layer, name in enumerate(names):
            weights[layer] = self.get(f"{name}.weight", outputs, inputs)
            if self.has(f"{name}.bias"):
                biases[layer] = self.get(f"{name}.bias", outputs)
        return weights, biases

    def linear(self, weights: FloatArray, biases: FloatArray, inputs: Sequence[str], width: int) -> Linear:
        """Make layers, in integers if the model has ranges. `inputs` names the range of each."""
        if self.ranges is None or not inputs:
            return stack(weights, biases)
        ranges = np.stack([self.ranges[self.prefix + name] for name in inputs])
        if ranges.shape != (len(weights), 2, width) or not np.isfinite(ranges).all():
            raise ValueError(f"the ranges of {self.prefix}{inputs[0]} do not fit its weights")
        return quantise(weights, biases, ranges.astype(float))
