"""From a stream of texts, and the model's doubt about their tokens, to the few that would teach it most."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.lattice.potentials import FloatArray
from segcrf.tagging.runtime import Runtime
from segcrf.tagging.suggestions.likeness import Originals, Shingles, plain_words, shingles_of

Item = TypeVar("Item")

# Opening a text costs an annotator as much as reading this many tokens.
_OPENING_COST = 4
# Doubt about a word is multiplied by this for each chosen text that has it already.
_DISCOUNT = 0.6
_NOTABLE_NATS = 0.1
# The final choice is made among this many candidates for each that is wanted, and some more.
_CANDIDATES_FOR_EACH, _SPARE_CANDIDATES = 5, 500


class Doubts(NamedTuple):
    """A batch, with the entropy of each of its tokens' tags."""

    batch: Batch
    nats: FloatArray

    @classmethod
    def of(cls, runtime: Runtime, documents: Sequence[Document]) -> "Doubts":
        batch = runtime.batch(documents)
        entropies = runtime.codec.entropies(runtime.score(batch), batch.sentences) if len(batch.ranges) else np.empty(0)
        return cls(batch, entropies)


class Candidate(NamedTuple, Generic[Item]):
    """A text that may be chosen.

    Attributes:
        worth: Its tokens' entropy, over the cost of reading them.
        position: In the pool.
        document: Its plain form.
        nats: [tokens].
    """

    worth: float
    position: int
    item: Item
    document: Document
    nats: FloatArray
    shingles: Shingles


class Shortlist(Generic[Item]):
    """Keeps the most doubtful texts of a stream, and no two that are alike, in memory that grows only with `wanted`."""

    def __init__(self, wanted: int, excluded: Iterable[str] = ()) -> None:
        self._wanted, self._room = wanted, _CANDIDATES_FOR_EACH * wanted + _SPARE_CANDIDATES
        self._excluded = Originals(map(shingles_of, excluded))
        self._candidates: list[Candidate[Item]] = []
        self._floor = -1.0
        self.seen = 0

    def offer(self, items: Sequence[Item], doubts: Doubts) -> None:
        """`items` stand for the batch's documents."""
        bounds = doubts.batch.document_bounds
        lengths = np.diff(bounds)
        sums = np.bincount(np.arange(len(items)).repeat(lengths), doubts.nats, len(items))
        worths = sums / (lengths + _OPENING_COST)
        for index in np.flatnonzero((worths > self._floor) & (lengths > 0)).tolist():
            document, nats = doubts.batch.documents[index].plain, doubts.nats[bounds[index] : bounds[index + 1]]
            if not self._excluded.has_like(shingles := shingles_of(document.text)):
                fields = worths[index].item(), self.seen + index, items[index], document, nats.copy(), shingles
                self._candidates.append(Candidate(*fields))
        self.seen += len(items)
        if len(self._candidates) >= 2 * self._room:
            self._prune()

    def best(self) -> Iterator[Candidate[Item]]:
        """Choose one at a time, each for the doubt that those before it leave."""
        self._prune()
        settled, words = Counter[str](), list(map(_doubtful_words, self._candidates))
        queue = [(-candidate.worth, index) for index, candidate in enumerate(self._candidates)]
        for _ in range(min(self._wanted, len(queue))):
            while True:  # Worth only falls, so one that is still first when brought up to date is the best.
                index = queue[0][1]
                spent = sum(nats * (1 - _DISCOUNT ** settled[word]) for word, nats in words[index])
                candidate = self._candidates[index]
                heapq.heapreplace(queue, (spent / (len(candidate.nats) + _OPENING_COST) - candidate.worth, index))
                if queue[0][1] == index:
                    break
            heapq.heappop(queue)
            settled.update({word for word, _ in words[index]})
            yield candidate

    def _prune(self) -> None:
        ranked = sorted(self._candidates, key=lambda candidate: (-candidate.worth, candidate.position))
        self._candidates, originals = [], Originals()
        for candidate in ranked:
            if not originals.has_like(candidate.shingles):
                originals.add(candidate.shingles)
                self._candidates.append(candidate)
                if len(self._candidates) == self._room:
                    self._floor = candidate.worth
                    break


def _doubtful_words(candidate: Candidate[Item]) -> list[tuple[str, float]]:
    pairs = zip(candidate.document.tokens, candidate.nats.tolist(), strict=True)
    return [("".join(plain_words(token)) or token, nats) for token, nats in pairs if nats >= _NOTABLE_NATS]
