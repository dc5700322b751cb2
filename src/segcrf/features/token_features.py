"""Users' own token features, such as a part-of-speech column."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, starmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.keys import Keys, key_of

TokenFeatures: TypeAlias = tuple[Keys, NDArray[np.float32]]

_ENCODED = np.dtype([("key", np.uint64), ("weight", np.float32)])


def common_names(documents: Sequence[Document]) -> tuple[str, ...] | None:
    """Return the features that every token has, or None if the documents come without features."""
    described = sum(document.features is not None for document in documents)
    if 0 < described < len(documents):
        raise SegcrfError(
            f"Only {described:,} of {len(documents):,} training documents have token features. Give all or none."
        )
    names = {frozenset(token) for document in documents for token in document.features or ()}
    return tuple(sorted(frozenset.intersection(*names))) if any(names) else None


def encode_features(documents: Sequence[Document], required: tuple[str, ...]) -> TokenFeatures:
    """Turn the features of every token into keys and weights.

    Returns:
        Two arrays [tokens + 1, most features of a token], padded with zeros. The last row is all padding, for gaps.
        The first columns are the `required` features.
    """
    check_features(documents, required)
    order: dict[str, Any] = dict.fromkeys(required)
    tokens = [{**order, **token} for document in documents for token in document.features or ()]
    encoded = np.fromiter(starmap(_encode, chain.from_iterable(token.items() for token in tokens)), _ENCODED)
    counts = np.array([*map(len, tokens), 0])
    used = np.arange(max(1, counts.max())) < counts[:, None]
    keys, weights = np.zeros(used.shape, np.uint64), np.zeros(used.shape, np.float32)
    keys[used], weights[used] = encoded["key"], encoded["weight"]
    return keys, weights


def pair_features(keys: Keys, weights: NDArray[np.float32]) -> TokenFeatures:
    """Pair the features in each row, [rows, features], with those in the row before.

    Only those that weigh 1, as strings and True do, make a pair that counts: two large numbers would drown the rest.
    """
    pair_weights = np.zeros_like(weights)
    pair_weights[1:] = (weights[:-1] == 1) & (weights[1:] == 1)
    # Keys are well stirred already, so any odd factor will do to tell the two orders apart.
    return 3 * np.roll(keys, 1, axis=0) + keys, pair_weights


def check_features(documents: Sequence[Document], required: tuple[str, ...]) -> None:
    """Refuse a document with no features, or without a `required` one."""
    for document in documents:
        features = document.features or ()
        missing = [name for name in required if not features or any(name not in token for token in features)]
        if len(document) and (missing or not features):
            raise SegcrfError(
                f"The model was trained with token features{': ' if missing else ''}{', '.join(missing)}, which "
                f"{document!r} lacks. Give tokens with those features (in a column file, name them with --columns), "
                "or train without them."
            )


@lru_cache(maxsize=1 << 16, typed=True)
def _encode(name: str, value: str | bool | float) -> tuple[int, float]:
    if isinstance(value, str):
        return key_of(f"string {len(name)} {name} {value}"), 1.0
    # A logarithm, so that a count in the millions does not drown the other features. True weighs 1, and False 0.
    return key_of(f"number {name}"), math.copysign(math.log2(1 + abs(value)), value)
