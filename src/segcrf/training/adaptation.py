"""Settings that depend on the data."""

import math
from collections import Counter
from collections.abc import Sequence

from segcrf.bundle.config import Config
from segcrf.document import Document

# Between these, the settings move by equal steps with each halving of the data.
_PLENTY_TOKENS, _SCARCE_TOKENS = 50_000, 4_000
# The share that dropout keeps is raised to this power, so a network with less to spare loses less.
_DROPOUT_POWER = 2.5
# Span words are hidden this often even if none is rare, and this many times more for the share that is.
_LEAST_HIDDEN, _HIDDEN_FOR_EACH_RARE = 0.05, 2


def adapt(config: Config, documents: Sequence[Document]) -> Config:
    """Return the settings to train with on these documents. The model keeps the given ones, for `--init`."""
    if not config.training.adapt:
        return config
    return _for_novelty(_for_scarcity(config, sum(map(len, documents))), documents)


def _for_scarcity(config: Config, tokens: int) -> Config:
    """Regularise more on little data, which a network would otherwise learn by heart."""
    scarcity = min(math.log(_PLENTY_TOKENS / tokens) / math.log(_PLENTY_TOKENS / _SCARCE_TOKENS), 1)
    if scarcity <= 0:
        return config
    power = _DROPOUT_POWER**scarcity
    recased = 1 - scarcity  # Until many names are known, their capitals are the best evidence there is.
    return config.override(
        {
            "embedder": {"dropout": 1 - (1 - config.embedder.dropout) ** power},
            "encoder": {"dropout": 1 - (1 - config.encoder.dropout) ** power},
            "noise": {"lower_case": recased * config.noise.lower_case, "upper_case": recased * config.noise.upper_case},
        }
    )


def _for_novelty(config: Config, documents: Sequence[Document]) -> Config:
    """Hide fewer span words where new text will have few unknown ones, as with phrases, or a field's own terms.

    The share of span words that occur in one document only is the Good-Turing estimate of how many that will be.
    """
    spread = Counter(word for document in documents for word in set(map(str.lower, document.tokens)))
    words = [word for each in documents for start, end, _ in each.ranges for word in each.tokens[start:end]]
    rare = sum(spread[word.lower()] == 1 for word in words) / max(len(words), 1)
    hidden = min(config.noise.span_word_dropout, _LEAST_HIDDEN + _HIDDEN_FOR_EACH_RARE * rare)
    return config.override({"noise": {"span_word_dropout": hidden}})
