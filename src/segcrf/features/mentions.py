"""The texts of the training data's spans, to tell spans that a model has seen from new ones."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from segcrf.features.keys import key_of
from segcrf.model.contents import Arrays


class Mentions:
    """A set of texts, compared without their white space and stored as sorted keys."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        return cls({"keys": np.unique(np.fromiter(map(_key, set(texts)), np.uint64))})

    def union(self, other: "Mentions") -> "Mentions":
        return Mentions({"keys": np.union1d(self.arrays["keys"], other.arrays["keys"])})

    def __contains__(self, text: str) -> bool:
        keys, key = self.arrays["keys"], np.uint64(_key(text))
        place = keys.searchsorted(key)
        return bool(place < len(keys) and keys[place] == key)


def _key(text: str) -> int:
    return key_of("".join(text.split()))
