"""The network of the `fast` and `default` presets, in compiled loops.

Its layers are so small that ONNX Runtime spends longer between them than in them. Each function here is the module of
`segcrf.nn` that it names, and training checks the two against each other before it saves a model. A gap's state is
always zero, which is all the masking that they need.
"""

import numpy as np

from segcrf.bundle.config import Config
from segcrf.bundle.model import Arrays
from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices
from segcrf.jit import compiled
from segcrf.kernels import LabelCodec, Potentials
from segcrf.kernels.matrices import NO_DILATION, NO_FLOOR, Floats, add_row, multiply, multiply_all, pack


class CompiledNetwork:
    """Summed embeddings, residual convolutions, document context and a low-rank chain."""

    def __init__(self, weights: Arrays, featurizer: Featurizer, codec: LabelCodec) -> None:
        encoder, width, states = featurizer.config.encoder, featurizer.config.embedder.width, codec.state_count
        sizes = featurizer.sizes

        def weight(name: str, *shape: int) -> Floats:
            # The loops do not check their indices.
            if weights[name].shape != shape or weights[name].dtype != np.float32:
                raise ValueError(f"{name} is not float32 of shape {shape}")
            return weights[name]

        def linear(name: str, inputs: int, outputs: int = width, scale: float = 1) -> Floats:
            bias = weight(f"{name}.bias", outputs) * scale if f"{name}.bias" in weights else None
            return pack(weight(f"{name}.weight", outputs, inputs) * scale, bias)

        self._words = weight("embedder.words.weight", sizes.words, width)
        self._features = weight("embedder.features.weight", sizes.features, width)
        projected = {"vectors": sizes.vector_width, "flags": sizes.flag_width}
        self._projections = {name: linear(f"embedder.{name}", size) for name, size in projected.items() if size}
        self._convolutions = [
            (linear(f"encoder.layers.{layer}.convolution", (2 * encoder.radius + 1) * width), dilation)
            for layer, dilation in enumerate(encoder.dilations)
        ]
        parts = ("mention", "passage") if encoder.document_context else ()
        self._context = [linear(f"encoder.layers.{len(encoder.dilations)}.{part}", width) for part in parts]
        sharpness = 1 / weight("temperature", 1).item()
        self._head = linear("head.states", width, states, sharpness)
        masks = {"transitions": codec.allowed_transitions, "start": codec.allowed_start, "end": codec.allowed_end}
        self._constants = [
            np.where(allowed, weight(f"head.{name}", 1, *allowed.shape) * sharpness, -np.inf)
            for name, allowed in masks.items()
        ]
        self._states = states

    @staticmethod
    def can_run(config: Config) -> bool:
        return (config.embedder.kind, config.encoder.kind, config.head.kind) == ("sum", "convolutional", "low-rank")

    def score(self, inputs: Arrays) -> Potentials:
        words = _sum_features(self._words, inputs["word_rows"], self._features, inputs["feature_rows"])
        if "vectors" in inputs:
            _add_product(words, inputs["vectors"], self._projections["vectors"])
        states, tokens = _place_words(words, inputs["words"], inputs["mask"])
        if "token_rows" in inputs:
            states += np.einsum("rf,rfw->rw", inputs["token_weights"], self._features[inputs["token_rows"]])
        if "flags" in inputs:
            _add_product(states, inputs["flags"], self._projections["flags"])
        for panels, dilation in self._convolutions:
            _add_convolution(states, tokens, panels, dilation)
        if self._context:
            groups = inputs["mentions"], inputs["mention_sizes"], inputs["mention_passages"], inputs["passage_sizes"]
            _add_context(states, tokens, *groups, *self._context)
        return Potentials(_score_states(states, inputs["kept"], self._head, self._states), *self._constants)


@compiled
def _sum_features(words: Floats, word_rows: Indices, features: Floats, feature_rows: Indices) -> Floats:
    """`Embedder`, for the distinct words: [words, width]."""
    sums = np.zeros((len(word_rows), words.shape[1]), np.float32)
    for word, row in enumerate(word_rows):
        add_row(sums, word, words, row, 1, NO_FLOOR)
    for slot in range(len(feature_rows)):  # In this order no word waits for another's row to come from memory.
        for word in range(len(sums)):
            add_row(sums, word, features, feature_rows[slot, word], 1, NO_FLOOR)
    return sums


@compiled
def _add_product(target: Floats, source: Floats, panels: Floats) -> None:
    product = multiply_all(source, panels)
    for row in range(len(target)):
        add_row(target, row, product, row, 1, NO_FLOOR)


@compiled
def _place_words(vectors: Floats, words: Indices, mask: Floats) -> tuple[Floats, Indices]:
    """Return the states [rows, width], and the rows that hold tokens."""
    states, tokens, count = np.zeros((len(words), vectors.shape[1]), np.float32), np.empty(len(words), np.int64), 0
    for row, word in enumerate(words):
        if mask[row]:
            add_row(states, row, vectors, word, 1, NO_FLOOR)
            tokens[count] = row
            count += 1
    return states, tokens[:count]


@compiled
def _add_convolution(states: Floats, tokens: Indices, panels: Floats, dilation: int) -> None:
    """`ResidualLayer`."""
    product = multiply(states, tokens, panels, dilation)
    for token, row in enumerate(tokens):
        add_row(states, row, product, token, 1, 0)


@compiled
def _add_context(
    states: Floats,
    tokens: Indices,
    mentions: Indices,
    mention_sizes: Floats,
    mention_passages: Indices,
    passage_sizes: Floats,
    mention_panels: Floats,
    passage_panels: Floats,
) -> None:
    """`ContextLayer`."""
    mention_means = np.zeros((len(mention_sizes), states.shape[1]), np.float32)
    passage_means = np.zeros((len(passage_sizes), states.shape[1]), np.float32)
    for row in tokens:
        add_row(mention_means, mentions[row], states, row, 1 / mention_sizes[mentions[row]], NO_FLOOR)
    for mention, passage in enumerate(mention_passages):
        share = mention_sizes[mention] / passage_sizes[passage]
        add_row(passage_means, passage, mention_means, mention, share, NO_FLOOR)
    context, by_passage = multiply_all(mention_means, mention_panels), multiply_all(passage_means, passage_panels)
    for mention, passage in enumerate(mention_passages):
        add_row(context, mention, by_passage, passage, 1, NO_FLOOR)
    for row in tokens:
        add_row(states, row, context, mentions[row], 1, 0)


@compiled
def _score_states(states: Floats, kept: Indices, panels: Floats, count: int) -> Floats:
    """`LowRankHead`: [kept rows, 1, count]."""
    product, scores = multiply(states, kept, panels, NO_DILATION), np.empty((len(kept), 1, count), np.float32)
    for token in range(len(kept)):
        for state in range(count):
            scores[token, 0, state] = product[token, state]
    return scores
