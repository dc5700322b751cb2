"""How far scores would move on another test set like this one."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segcrf.evaluation.counts import Comparison, tally

RESAMPLES = 1000
MIN_UNITS = 20
"""Resampling fewer documents or sentences than this gives intervals that are far too narrow."""


class Intervals(NamedTuple):
    """The 2.5th and 97.5th percentiles of each score, in percent."""

    precision: tuple[float, float]
    recall: tuple[float, float]
    f1: tuple[float, float]


@dataclass(frozen=True)
class Bootstrap:
    """Intervals overall and for each label, from resampling `unit`, which is `documents` or `sentences`."""

    unit: str
    overall: Intervals
    labels: dict[str, Intervals]


def bootstrap(comparisons: Sequence[Comparison], seed: int = 0) -> Bootstrap | None:
    """Resample documents, since the mistakes in one go together; or sentences, if documents are too few.

    Returns:
        None if sentences are too few as well.
    """
    by_sentence = len(comparisons) < MIN_UNITS
    starts = [_sentence_offsets(comparison) if by_sentence else [0] for comparison in comparisons]
    units = sum(map(len, starts))
    if units < MIN_UNITS:
        return None
    labels = {label: index for index, label in enumerate(tally(comparisons).labels)}
    unit, cell = np.array(list(_cells(comparisons, starts, labels)), dtype=np.int64).reshape(-1, 2).T
    random = np.random.default_rng(seed)
    counts = np.empty((RESAMPLES, len(labels), 3))
    for resample in counts:
        draws = np.bincount(random.integers(units, size=units), minlength=units)
        resample[:] = np.bincount(cell, weights=draws[unit], minlength=resample.size).reshape(-1, 3)
    return Bootstrap(
        "sentences" if by_sentence else "documents",
        _intervals(counts.sum(axis=1)),
        {label: _intervals(counts[:, index]) for label, index in labels.items()},
    )


def _sentence_offsets(comparison: Comparison) -> list[int]:
    document = comparison.document
    return [0, *(document.offsets[2 * token] for token in document.sentence_starts[1:])]


def _cells(
    comparisons: Sequence[Comparison], starts: list[list[int]], labels: dict[str, int]
) -> Iterator[tuple[int, int]]:
    """Yield for each span its unit, and its flat place in a [labels, 3] table of counts."""
    first = 0
    for comparison, offsets in zip(comparisons, starts, strict=True):
        for outcome, spans in enumerate((comparison.correct, comparison.incorrect, comparison.unfound)):
            for span in spans:
                yield first + bisect_right(offsets, span.start) - 1, 3 * labels[span.label] + outcome
        first += len(offsets)


def _intervals(counts: NDArray[np.float64]) -> Intervals:
    """Take percentiles from [resamples, 3] counts of correct, incorrect and unfound spans."""
    correct, incorrect, unfound = counts.T
    wholes = np.stack([correct + incorrect, correct + unfound, correct + (incorrect + unfound) / 2])
    scores = np.divide(100 * correct, wholes, out=np.zeros_like(wholes), where=wholes > 0)
    return Intervals(*map(tuple, np.percentile(scores, [2.5, 97.5], axis=1).T.tolist()))
