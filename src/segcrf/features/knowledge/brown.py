"""Brown clustering (Brown et al. 1992), with a window of k + 1 clusters.

Words enter from the most frequent down. After each, the two clusters merge whose union loses the least mutual
information between neighbours. The k that remain then merge into a binary tree, and a word's bits are its path.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from segcrf.errors import SegcrfError
from segcrf.features.knowledge import merge_losses
from segcrf.features.knowledge.bigrams import Bigrams, count_bigrams
from segcrf.features.knowledge.clusters import ClusteredWord
from segcrf.features.knowledge.merge_losses import EDGE, FIRST_FREE, WAITING

logger = logging.getLogger(__name__)

MAX_CLUSTERS = 10_000
"""The tables take 20 k^2 bytes: 2 GB at this limit."""


class Window:
    """The clusters that may merge, each in a numbered slot."""

    def __init__(self, bigrams: Bigrams, capacity: int) -> None:
        self.members: dict[int, list[int]] = {}
        self._bigrams = bigrams
        self._state = merge_losses.empty_slots(FIRST_FREE + capacity)
        self._free = list(reversed(range(FIRST_FREE, FIRST_FREE + capacity)))
        self._slot_of = np.full(len(bigrams.words), WAITING, np.int64)
        self._slot_of[0] = EDGE

    def admit(self, word: int) -> None:
        """Give a word a cluster of its own."""
        slot = self._free.pop()
        self.members[slot] = [word]
        merge_losses.admit(self._state, slot, word, self._slot_of, self._bigrams.following, self._bigrams.preceding)

    def merge_cheapest(self) -> tuple[int, int]:
        """Make the merge that loses least. Returns the slot that holds the union, and the one left empty."""
        kept, emptied = merge_losses.cheapest_merge(self._state)
        merge_losses.merge(self._state, kept, emptied)
        moved = self.members.pop(emptied)
        self._slot_of[moved] = kept
        self.members[kept] += moved
        self._free.append(emptied)
        return kept, emptied


def induce_clusters(
    sentences: Iterable[Sequence[str]],
    k: int,
    min_count: int = 1,
    track: Callable[[list[int]], Iterable[int]] = iter,
) -> list[ClusteredWord]:
    """Cluster the words that occur at least `min_count` times.

    Args:
        track: Wraps the words as they are clustered, to show progress.

    Returns:
        The words by their bits, and within a cluster from the most frequent down.
    """
    if not 2 <= k <= MAX_CLUSTERS:
        raise SegcrfError(f"Cannot make {k:,} clusters. Give -k from 2 to {MAX_CLUSTERS:,}.")
    bigrams = count_bigrams(sentences)
    counts = bigrams.counts.tolist()
    words = sorted((word for word in range(1, len(counts)) if counts[word] >= min_count), key=lambda w: -counts[w])
    if len(words) < 2:
        raise SegcrfError(
            f"The text has fewer than two distinct words that occur {min_count} or more times. "
            "Give more text, or a lower --min-count."
        )
    logger.info("Clustering %s distinct words from %s tokens.", f"{len(words):,}", f"{sum(counts[1:]):,}")
    if len(words) < k:
        logger.warning("There are fewer words than clusters, so each word is a cluster. Give more text or a lower -k.")
    window = Window(bigrams, min(k + 1, len(words)))
    for word in track(words):
        window.admit(word)
        if len(window.members) > k:
            window.merge_cheapest()
    found = (
        ClusteredWord(bits, bigrams.words[word], counts[word]) for bits, members in _leaves(window) for word in members
    )
    return sorted(found, key=lambda entry: (entry.bits, -entry.occurrences, entry.word))


def _leaves(window: Window) -> Iterator[tuple[str, list[int]]]:
    """Merge the window's clusters into one tree, and give each of them with its path from the root."""
    leaves = {slot: members.copy() for slot, members in window.members.items()}
    merges = [window.merge_cheapest() for _ in range(len(leaves) - 1)]
    paths = dict.fromkeys(window.members, "")
    for kept, emptied in reversed(merges):
        paths[kept], paths[emptied] = paths[kept] + "0", paths[kept] + "1"
    return ((paths[slot], members) for slot, members in leaves.items())
