"""Settings that depend on the data."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from segcrf.document import Document
from segcrf.features.featurizer import Featurizer
from segcrf.features.layout import PASSAGE_TOKENS
from segcrf.training.config import Config

# Between these, the settings move by equal steps with each halving of the data.
_PLENTY_TOKENS, _SCARCE_TOKENS = 50_000, 4_000
_SCARCE_TEMPERATURE = 2.5
# From here on, data is ample: a base need not be spared, nor rare features held back.
_AMPLE_TOKENS = 200_000
# The share that dropout keeps is raised to this power, so a network with less to spare loses less.
_DROPOUT_POWER = 2.5
_DISGUISES = {"span_word_dropout", "knowledge_dropout", "adversarial", "lower_case", "upper_case"}
# Span words are hidden this often even if none is rare, and this many times more for the share that is.
_LEAST_HIDDEN, _HIDDEN_FOR_EACH_RARE = 0.05, 2
# However many are rare, learning by heart is cut down to no less than this share.
_LEAST_ROTE = 0.25
# From an empty accumulator, Adagrad gives a feature that is seen once a whole step, however small its gradient. So
# accumulators start this high on scarce data, and rise this steeply once more than the usual share of words is rare.
_SCARCE_ACCUMULATOR, _ACCUMULATOR_FOR_EACH_RARE, _USUALLY_RARE = 1e-3, 5e-4, 0.2
# With a base and scarce data: the share of the learning rate, and the tokens in a batch unless that leaves too few.
_SCARCE_RATE, _STEADY_BATCH, _FEWEST_BATCHES = 0.45, 150, 8
# With a base, long training pays only on ample data. With less it is shorter in proportion, down to these steps.
_FEWEST_STEPS = 6000


def adapt(config: Config, featurizer: Featurizer, documents: Sequence[Document], has_base: bool = False) -> Config:
    """Return the settings to train with on these documents. The model keeps the given ones, for `--init`."""
    if not config.training.adapt:
        return config
    tokens, rare = sum(map(len, documents)), _rare_share(documents)
    if has_base:  # It is in little danger of learning by heart.
        return _for_novelty(_to_spare_a_base(config, tokens), rare)
    config = _for_novelty(_for_scarcity(config, tokens), rare)
    return _for_rare_features(config, rare, tokens, has_vectors=featurizer.word_vectors is not None)


def scarcity_of(tokens: int) -> float:
    """From 0 for plenty of data to 1 for a few hundred sentences or less."""
    return min(max(math.log(_PLENTY_TOKENS / tokens) / math.log(_PLENTY_TOKENS / _SCARCE_TOKENS), 0), 1)


def usual_temperature(tokens: int) -> float:
    """What calibrates a network that has learnt from so many tokens, where nothing else is known of it."""
    return float(_SCARCE_TEMPERATURE ** scarcity_of(tokens))


def _for_scarcity(config: Config, tokens: int) -> Config:
    """Regularise more on little data, which a network would otherwise learn by heart."""
    if not (scarcity := scarcity_of(tokens)):
        return config
    power = _DROPOUT_POWER**scarcity
    # Until many names are known, each one's spelling, capitals and vector are the best evidence there is.
    disguises = config.noise.model_dump(include=_DISGUISES)
    accumulator = max(config.training.initial_accumulator, _SCARCE_ACCUMULATOR * scarcity)
    return config.override(
        {
            "embedder": {"dropout": 1 - (1 - config.embedder.dropout) ** power},
            "encoder": {"dropout": 1 - (1 - config.encoder.dropout) ** power},
            "noise": {name: chance * (1 - scarcity) for name, chance in disguises.items()},
            "training": {"initial_accumulator": accumulator},
        }
    )


def _to_spare_a_base(config: Config, tokens: int) -> Config:
    """On little data, long steps on small and noisy batches would undo what it knows."""
    training, scarcity = config.training, scarcity_of(tokens)
    steps = math.ceil(training.steps * min(tokens / _AMPLE_TOKENS, 1))
    steps = max(steps, min(training.steps, _FEWEST_STEPS))
    changes = {"learning_rate": training.learning_rate * _SCARCE_RATE**scarcity, "steps": steps}
    if (training.batch_size, training.batch_unit) == ("auto", "tokens"):
        changes["batch_size"] = max(math.isqrt(tokens), min(_STEADY_BATCH, tokens // _FEWEST_BATCHES))
    # Hiding a word's vector still helps, since it makes the network use context.
    disguises = config.noise.model_dump(include=_DISGUISES - {"knowledge_dropout"})
    noise = {name: chance * (1 - scarcity) for name, chance in disguises.items()}
    return config.override({"noise": noise, "training": changes})


def _for_novelty(config: Config, rare: float) -> Config:
    """Suit training to the share of span words in new text that will be unknown.

    Where it is small, as with phrases or a field's own terms, fewer are hidden. Where it is large, learning names by
    heart is of little use, so training is shorter.
    """
    hidden = min(config.noise.span_word_dropout, _LEAST_HIDDEN + _HIDDEN_FOR_EACH_RARE * rare)
    steps = math.ceil(config.training.steps * _rote(rare))
    return config.override({"noise": {"span_word_dropout": hidden}, "training": {"steps": steps}})


def _for_rare_features(config: Config, rare: float, tokens: int, has_vectors: bool) -> Config:
    """Where many span words are rare, their features learn less, and pretrained vectors count for more.

    On ample data even rare features tell of new words, so there the accumulators stay low.
    """
    table_rate = config.training.table_learning_rate * (_rote(rare) if has_vectors else 1)
    rise = float(np.interp(tokens, (_PLENTY_TOKENS, _AMPLE_TOKENS), (_ACCUMULATOR_FOR_EACH_RARE, 0)))
    accumulator = max(config.training.initial_accumulator, rise * (rare - _USUALLY_RARE))
    return config.override({"training": {"table_learning_rate": table_rate, "initial_accumulator": accumulator}})


def _rote(rare: float) -> float:
    return max((1 - rare) ** 2, _LEAST_ROTE)


def _rare_share(documents: Sequence[Document]) -> float:
    """Of the span words, those that occur in one passage only: the Good-Turing estimate of how many will be new."""
    passages = (
        each.tokens[first : first + PASSAGE_TOKENS]
        for each in documents
        for first in range(0, len(each), PASSAGE_TOKENS)
    )
    spread = Counter(word for passage in passages for word in set(map(str.lower, passage)))
    words = [word for each in documents for start, end, _ in each.ranges for word in each.tokens[start:end]]
    return sum(spread[word.lower()] == 1 for word in words) / max(len(words), 1)
