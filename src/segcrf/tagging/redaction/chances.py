"""Each token's probability of lying in a span of some labels."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.lattice.potentials import FloatArray, IntArray
from segcrf.tagging.batching import group_documents
from segcrf.tagging.runtime import Runtime


class Chances(NamedTuple):
    """The tokens that a model reads in one document.

    Attributes:
        document: As it was cut.
        ranges: [tokens, 2], in the code points of its own text.
        total: [tokens]; the probability of lying in a span of any of the labels.
        label: [tokens]; the index of the likeliest of those.
    """

    document: Document
    ranges: IntArray
    total: FloatArray
    label: IntArray

    def least_within(self, start: int, end: int) -> float:
        """The highest threshold that hides all of a range. What has no token is never hidden, and gets 0."""
        own = self.total[np.searchsorted(self.ranges[:, 1], start, "right") : np.searchsorted(self.ranges[:, 0], end)]
        return float(own.min()) if len(own) else 0.0


def token_chances(runtime: Runtime, texts: Iterable[str | Document], labels: Sequence[str]) -> Iterator[Chances]:
    for group in group_documents(texts):
        batch = runtime.batch(group)
        table = _by_label(runtime, batch, [runtime.labels.index(label) for label in labels])
        for document, (first, last) in zip(batch.documents, pairwise(batch.document_bounds), strict=True):
            places = np.array(document.plain_places)
            is_token = places % 1 == 0  # Any other stands for a break.
            ranges = np.array(document.offsets, np.int64).reshape(-1, 2)[places[is_token].astype(np.int64)]
            own = table[first:last][is_token]
            yield Chances(document, ranges, own.sum(axis=1).clip(max=1), own.argmax(axis=1))


def _by_label(runtime: Runtime, batch: Batch, labels: list[int]) -> FloatArray:
    """Return [tokens, labels]. They are the network's own, so that a promise's sample has served for nothing else."""
    table = np.zeros((len(batch.ranges), len(runtime.labels)))
    if len(table):
        lattice = runtime.constrain(batch, runtime.mean_lattice(batch))
        own = [label for label in labels if label < len(runtime.codec.labels)]
        table[:, own] = runtime.codec.coverage(lattice, batch.sentences, own)
    for start, end, label in batch.matches.tolist():
        table[start:end, label] = 1
    return table[:, labels]
