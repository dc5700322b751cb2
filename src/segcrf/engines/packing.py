"""Laying out a member's weights for `CompiledEngine`."""

from typing import NamedTuple

import numpy as np

from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices
from segcrf.lattice import LabelCodec
from segcrf.lattice.matrices import Floats, pack
from segcrf.lattice.nested.chart import ROLES
from segcrf.lattice.potentials import BoolArray
from segcrf.model.contents import Arrays, Loops


class PackedTower(NamedTuple):
    """A tower's tables, and its linear layers as panels for `multiply`.

    Attributes:
        vectors, flags: The projection of that input, in a stack of one, or of none if there is no such input.
        taps: The first convolution, taken apart: from one word to what it adds at each place in the window. It has
            no panels where a token's embedding depends on more than its word.
        convolutions: A stack, with one for each of the `dilations`.
        context: A stack of two, for mentions and passages, or of none.
    """

    words: Floats
    features: Floats
    vectors: Floats
    flags: Floats
    taps: Floats
    convolutions: Floats
    dilations: Indices
    context: Floats
    head: Floats


class PackedNetwork(NamedTuple):
    """The towers' mean and the temperature are folded in.

    Attributes:
        outputs: The number of scores that the heads give a token.
        bias: [L, C] for a two-ends head, whose scores for tokens are yet to be added up. Otherwise None.
        constants: The lattice's transitions, start and end.
    """

    towers: tuple[PackedTower, ...]
    outputs: int
    bias: Floats | None
    constants: tuple[Floats, Floats, Floats]


class _Weights(NamedTuple):
    """Reads the weights under one prefix, and checks their shapes, since the loops do not check their indices."""

    arrays: Arrays
    prefix: str

    def get(self, name: str, *shape: int) -> Floats:
        weight = self.arrays[self.prefix + name]
        if weight.shape != shape or weight.dtype != np.float32:
            raise ValueError(f"{self.prefix}{name} is not float32 of shape {shape}")
        return weight

    def linear(self, name: str, inputs: int, outputs: int) -> tuple[Floats, Floats]:
        has_bias = f"{self.prefix}{name}.bias" in self.arrays
        bias = self.get(f"{name}.bias", outputs) if has_bias else np.zeros(outputs, np.float32)
        return self.get(f"{name}.weight", outputs, inputs), bias

    def linears(self, names: list[str], inputs: int, outputs: int) -> Floats:
        stack, biases = np.empty((len(names), outputs, inputs)), np.zeros((len(names), outputs))
        for layer, name in enumerate(names):
            stack[layer], biases[layer] = self.linear(name, inputs, outputs)
        return pack(stack, biases)

    def side_by_side(self, outputs: dict[str, int], inputs: int, scale: float) -> Floats:
        """Make one layer of several that read the same inputs."""
        weights, biases = zip(*(self.linear(name, inputs, count) for name, count in outputs.items()), strict=True)
        panels: Floats = pack(*(np.concatenate(parts, dtype=float)[None] * scale for parts in (weights, biases)))[0]
        return panels

    def taps(self, name: str, count: int, width: int) -> Floats:
        """Set a convolution's `count` places side by side. The middle one, which is never a gap, has the bias."""
        weights = self.get(f"{name}.weight", width, count * width).reshape(width, count, width).swapaxes(0, 1)
        biases = np.zeros((count, width))
        biases[count // 2] = self.get(f"{name}.bias", width)
        panels = pack(weights, biases)
        return panels.reshape(-1, *panels.shape[2:])


def pack_network(weights: Arrays, loops: Loops, featurizer: Featurizer, codec: LabelCodec) -> PackedNetwork:
    if featurizer.gap < loops.radius * max(loops.dilations) or (codec.max_length != 1 and not codec.nested):
        raise ValueError("the network does not have the reach or the lattice that its signature states")
    towers = [_Weights(weights, f"towers.{number}.") for number in range(loops.towers)]
    scale = 1 / (_Weights(weights, "").get("temperature", 1).item() * len(towers))

    def mean(name: str, *shape: int) -> Floats:
        return np.asarray(sum(each.get(f"head.{name}", *shape) for each in towers) * scale, np.float32)

    def masked(scores: Floats, allowed: BoolArray) -> Floats:
        return np.where(allowed, scores, np.float32(-np.inf))

    count, inner = codec.state_count, int(codec.is_inner.sum())
    outer, transitions, bias = count - inner, np.zeros((1, count, count), np.float32), None
    transitions[:, :outer, :outer] = mean("transitions", 1, outer, outer)
    if codec.nested:
        transitions[:, outer:, outer:] = mean("pairs", 1, inner, inner)
        biases = mean("bias", codec.max_length, outer), mean("inner_bias", codec.max_length, inner)
        bias = masked(np.concatenate(biases, axis=1), codec.allowed_segments)
    start, end = masked(mean("start", 1, count), codec.allowed_start), masked(mean("end", 1, count), codec.allowed_end)
    layers = {"states": outer} | ({"inner": ROLES * inner} if codec.nested else {})
    packed = tuple(_pack_tower(each, loops, featurizer, layers, scale) for each in towers)
    return PackedNetwork(
        packed, sum(layers.values()), bias, (masked(transitions, codec.allowed_transitions), start, end)
    )


def _pack_tower(
    weights: _Weights, loops: Loops, featurizer: Featurizer, head: dict[str, int], scale: float
) -> PackedTower:
    width, sizes, has_context = loops.width, featurizer.sizes, "context" in featurizer.signature.inputs
    depth, window = len(loops.dilations), 2 * loops.radius + 1
    convolutions = [f"encoder.layers.{layer}.convolution" for layer in range(depth)]
    context = [f"encoder.layers.{depth}.{part}" for part in ("mention", "passage") if has_context]
    taps = weights.taps(convolutions[0], window, width)
    return PackedTower(
        words=weights.get("embedder.words.weight", sizes.words, width),
        features=weights.get("embedder.features.weight", sizes.features, width),
        vectors=weights.linears(["embedder.vectors"] if sizes.vector_width else [], sizes.vector_width, width),
        flags=weights.linears(["embedder.flags"] if sizes.flag_width else [], sizes.flag_width, width),
        taps=taps[:0] if sizes.pairs or sizes.token_features or sizes.flag_width else taps,
        convolutions=weights.linears(convolutions, window * width, width),
        dilations=np.array(loops.dilations, np.int64),
        context=weights.linears(context, width, width),
        head=weights.side_by_side({f"head.{name}": outputs for name, outputs in head.items()}, width, scale),
    )
