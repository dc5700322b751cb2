"""`Encoder`: residual convolutions, a window or neither, and then any document context."""

from typing import NamedTuple

import numpy as np

from segcrf.engines.compiled.weights import FIRST, HARD_TANH, NO_LIMITS, RECTIFIED, Weights
from segcrf.features.encoder_inputs import MentionGroups
from segcrf.features.keys import Indices
from segcrf.matrices import NO_DILATION, Floats, Linear, add_layer, add_row, stack
from segcrf.matrices.rows import add_clipped
from segcrf.model.contents import Loops
from segcrf.support.jit import compiled

_SECOND = np.int64(1)


class Encoder(NamedTuple):
    """A tower's layers.

    Attributes:
        convolutions: One for each of the `dilations`.
        context: Two layers, for mentions and passages, or none.
        window_width: That of a window's outputs, or 0 if the convolutions are residual.
    """

    convolutions: Linear
    dilations: Indices
    context: Linear
    window_width: int


def read_encoder(weights: Weights, loops: Loops, width: int, has_context: bool) -> Encoder:
    depth, result = len(loops.dilations), loops.window_width or width
    if loops.window_width and depth != 1:
        raise ValueError("a window has one layer")
    convolutions = [f"layers.{layer}.convolution" for layer in range(depth)]
    context = [f"layers.{depth}.{part}" for part in ("mention", "passage") if has_context]
    return Encoder(
        weights.linear(*weights.read(convolutions, (2 * loops.radius + 1) * width, result), convolutions, width),
        np.array(loops.dilations, np.int64),
        stack(*weights.read(context, result, result)),
        loops.window_width or 0,
    )


@compiled
def convolve(states: Floats, tokens: Indices, encoder: Encoder) -> Floats:
    """Each `ResidualLayer`, in place, or the `WindowLayer`."""
    result, limits = states, RECTIFIED
    if encoder.window_width:
        result, limits = np.zeros((len(states), encoder.window_width), np.float32), HARD_TANH
    for layer, dilation in enumerate(encoder.dilations):
        source = states if encoder.convolutions.coding.shape[1] else states.copy()
        add_layer(result, tokens, source, tokens, encoder.convolutions, layer, dilation, limits)
    return result


@compiled
def add_context(states: Floats, tokens: Indices, groups: MentionGroups, layers: Linear) -> None:
    """`ContextLayer`."""
    mentions, mention_sizes, mention_passages, passage_sizes = groups
    mention_means, context = np.zeros((2, len(mention_sizes), states.shape[1]), np.float32)
    passage_means, by_passage = np.zeros((2, len(passage_sizes), states.shape[1]), np.float32)
    for row in tokens:
        add_row(mention_means, mentions[row], states, row, 1 / mention_sizes[mentions[row]])
    for mention, passage in enumerate(mention_passages):
        add_row(passage_means, passage, mention_means, mention, mention_sizes[mention] / passage_sizes[passage])
    each_mention, each_passage = np.arange(len(mention_sizes)), np.arange(len(passage_sizes))
    add_layer(context, each_mention, mention_means, each_mention, layers, FIRST, NO_DILATION, NO_LIMITS)
    add_layer(by_passage, each_passage, passage_means, each_passage, layers, _SECOND, NO_DILATION, NO_LIMITS)
    for mention, passage in enumerate(mention_passages):
        add_row(context, mention, by_passage, passage, 1)
    for row in tokens:
        add_clipped(states, row, context, mentions[row], 0, np.inf)
