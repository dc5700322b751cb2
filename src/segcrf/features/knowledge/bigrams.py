"""Counting the words of a text and its pairs of neighbours, in memory that grows with the distinct pairs."""

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]

_LEAST_BATCH = 1 << 20


class Neighbours(NamedTuple):
    """A sparse matrix by rows: word w has the neighbours `words[starts[w]:starts[w + 1]]`, so many times each."""

    starts: Integers
    words: Integers
    counts: Integers


class Bigrams(NamedTuple):
    """Word 0 is the edge of a sentence, spelt as the empty string. The others follow as they first appeared."""

    words: list[str]
    counts: Integers
    following: Neighbours
    preceding: Neighbours


def count_bigrams(sentences: Iterable[Sequence[str]]) -> Bigrams:
    """Count each pair of neighbours, the edges of the sentences included."""
    numbers = {"": 0}
    pairs = counts = np.empty(0, np.int64)
    batch = array("q", [0])
    for sentence in filter(None, sentences):
        batch.extend([numbers.setdefault(word, len(numbers)) for word in sentence])
        batch.append(0)
        # A batch as long as the table pays for sorting the table again.
        if len(batch) > max(_LEAST_BATCH, len(pairs)):
            pairs, counts = _add_batch(pairs, counts, np.array(batch))
            del batch[1:]
    pairs, counts = _add_batch(pairs, counts, np.array(batch))
    first, second, size = pairs >> 32, pairs & 0xFFFF_FFFF, len(numbers)
    totals = np.bincount(first, counts, size).astype(np.int64)
    return Bigrams(list(numbers), totals, _by_row(first, second, counts, size), _by_row(second, first, counts, size))


def _add_batch(pairs: Integers, counts: Integers, batch: Integers) -> tuple[Integers, Integers]:
    new_pairs, new_counts = np.unique(batch[:-1] << 32 | batch[1:], return_counts=True)
    merged, places = np.unique(np.concatenate([pairs, new_pairs]), return_inverse=True)
    return merged, np.bincount(places, np.concatenate([counts, new_counts])).astype(np.int64)


def _by_row(rows: Integers, columns: Integers, counts: Integers, size: int) -> Neighbours:
    order = np.argsort(rows, kind="stable")
    return Neighbours(np.searchsorted(rows[order], np.arange(size + 1)), columns[order], counts[order])
