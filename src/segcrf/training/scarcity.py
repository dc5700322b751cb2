"""Settings for little data, which a network would otherwise learn by heart."""

import math

from segcrf.bundle.config import Config

# Between these, the settings move by equal steps with each halving of the data.
_PLENTY_TOKENS, _SCARCE_TOKENS = 50_000, 4_000
# The share that dropout keeps is raised to this power, so a narrow network, with less to spare, loses less.
_DROPOUT_POWER = 2.5


def adapt(config: Config, tokens: int) -> Config:
    """Return the settings to train with on so many tokens. The model keeps the given ones, for `--init`."""
    scarcity = min(math.log(_PLENTY_TOKENS / tokens) / math.log(_PLENTY_TOKENS / _SCARCE_TOKENS), 1)
    if scarcity <= 0 or not config.training.adapt:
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
