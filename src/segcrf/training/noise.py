"""Making training text look like the text that a model will meet: with unknown words, and with less structure."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from segcrf.features.batch import Batch
from segcrf.features.characters import KIND_MASK, LOWER, UPPER
from segcrf.features.featurizer import Featurizer
from segcrf.lattice.potentials import FloatArray
from segcrf.model.contents import Arrays
from segcrf.network.rows import group_sums
from segcrf.training.config import NoiseConfig

# Of a joined batch's sentence starts, those that stay, so that its runs have many lengths.
_KEPT_BOUNDS = 0.15
# Beyond that of other features, since new text has many more new pairs than new words.
_PAIR_DROPOUT = 0.2


class Noise:
    """Draws the changes to each training batch."""

    def __init__(self, config: NoiseConfig, featurizer: Featurizer) -> None:
        self._config = config
        # A feature seen in n passages is dropped about as often as a new passage would have one that rare.
        self._word_dropout, self._feature_dropout = (
            config.feature_dropout + config.rare_dropout / (config.rare_dropout + np.maximum(vocabulary.counts, 1))
            for vocabulary in (featurizer.words, featurizer.features)
        )
        self._affix_slots = featurizer.affix_slots

    def regroup(self, batch: Batch, random: np.random.Generator) -> Batch:
        """Sometimes part the sentences, as when they are tagged alone, or run them together, as in raw text."""
        draw = random.random()
        if draw < self._config.lone_sentences:
            return batch._replace(document_bounds=batch.sentence_bounds)
        if 1 - draw <= self._config.joined_sentences:
            kept = random.random(len(batch.sentence_bounds)) < _KEPT_BOUNDS
            kept[[0, -1]] = True
            bounds = batch.sentence_bounds[kept]
            return batch._replace(sentence_bounds=bounds, document_bounds=np.intersect1d(batch.document_bounds, bounds))
        return batch

    def recase(self, batch: Batch, random: np.random.Generator) -> Batch:
        """Put some documents in lower case, as in chat and transcripts, and some in capitals, as in headlines."""
        config, characters = self._config, batch.characters
        if not config.lower_case and not config.upper_case:
            return batch
        for draw, (start, end) in zip(random.random(len(batch.documents)), pairwise(batch.text_starts), strict=True):
            if draw < config.lower_case or 1 - draw <= config.upper_case:
                part = characters[start:end]
                old, new = (UPPER, LOWER) if draw < config.lower_case else (LOWER, UPPER)
                part[part & KIND_MASK == old] ^= old ^ new
        return batch

    def drop_features(self, inputs: Arrays, hiding: FloatArray, random: np.random.Generator) -> Arrays:
        """Make some features unknown, throughout a passage so that its other mentions do not give them away.

        Args:
            inputs: Of a pass in which each passage has its own words.
            hiding: [tokens]; the chance that each one's word is hidden, all but its shape.
        """
        words, features = inputs["word_rows"], inputs["feature_rows"]
        chances = np.zeros(len(words))
        np.maximum.at(chances, inputs["words"][inputs["kept"]], hiding)
        hidden = random.random(len(words)) < chances
        unknown = hidden | (random.random(len(words)) < self._word_dropout[words])
        dropped = random.random(features.shape) < self._feature_dropout[features]
        # A hidden word keeps its shape and its outside knowledge, as an unseen name does.
        dropped[self._affix_slots] |= hidden
        noisy = inputs | {"word_rows": words * ~unknown, "feature_rows": features * ~dropped}
        if "pair_rows" in inputs:
            pairs, known = inputs["pair_rows"], ~unknown[inputs["words"]] | (inputs["mask"] == 0)
            kept = random.random(len(pairs)) >= self._feature_dropout[pairs] + _PAIR_DROPOUT
            noisy["pair_rows"] = pairs * (kept & known & np.roll(known, 1))
        if chance := self._config.knowledge_dropout:
            for name in filter(inputs.__contains__, ("vectors", "flags")):
                noisy[name] = inputs[name] * (random.random((len(inputs[name]), 1)) >= chance)
        return noisy


def push(embeddings: Tensor, gradient: Tensor, inputs: Mapping[str, Tensor], share: float) -> Tensor:
    """Move `embeddings` [rows, width] along the loss's `gradient`, by a `share` of their length.

    This is adversarial training (Miyato et al., 2017). Lengths are root mean squares over tokens. Every sentence gets
    the same push, and its doubtful tokens most of that.
    """
    mask, kept = inputs["mask"], inputs["kept"]
    sentences = (mask == 0).cumsum(0)
    squares, sizes = group_sums(torch.stack([gradient.square().sum(1), mask], 1), sentences, len(mask) + 1).T
    direction: Tensor = gradient / ((squares / sizes.clamp(min=1)).sqrt()[sentences, None] + 1e-12)
    # Not detached, or the network would inflate its embeddings without end, to outgrow a push that grows with them.
    length: Tensor = torch.linalg.vector_norm(embeddings[kept]) / len(kept) ** 0.5
    return embeddings + share * length * direction
