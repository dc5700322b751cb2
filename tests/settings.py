"""Settings without a run of training."""

from segcrf.training.config import Changes
from segcrf.training.request import Request


def resolve_config(preset, config):
    """What `train` makes of these two arguments, with no base and no initial model."""
    changes = Changes.read(preset, config)
    changes.warn_of_unused(settings := Request(changes).afresh())
    return settings
