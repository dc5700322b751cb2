"""The texts of the training data's spans, to tell spans that a model has seen from new ones."""

from collections.abc import Iterable

import numpy as np

from segcrf.features.keys import key_of
from segcrf.model.contents import Arrays


def store_mentions(texts: Iterable[str], earlier: Iterable[Arrays] = ()) -> Arrays:
    """Return the sorted `keys` of these texts, without their white space, and of those in the `earlier` tables."""
    keys = np.fromiter(map(_key, set(texts)), np.uint64)
    return {"keys": np.unique(np.concatenate([keys, *(table["keys"] for table in earlier)]))}


def is_mentioned(text: str, mentions: Arrays) -> bool:
    keys, key = mentions["keys"], np.uint64(_key(text))
    place = keys.searchsorted(key)
    return bool(place < len(keys) and keys[place] == key)


def _key(text: str) -> int:
    return key_of("".join(text.split()))
