"""The one mapping between labelled spans and lattice states, for chains and semi-Markov lattices alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from segcrf.document.spans import LOWEST_THRESHOLD
from segcrf.errors import SegcrfError
from segcrf.lattice.counts import log_partition, log_ratio, path_score, token_entropies, zero_counts
from segcrf.lattice.inference import run_exactly
from segcrf.lattice.potentials import (
    BoolArray,
    FloatArray,
    IntArray,
    Potentials,
    allocate,
    is_contiguous,
    require_paths,
)
from segcrf.lattice.ranking import best_paths
from segcrf.lattice.spans import (
    BEGIN,
    END,
    INSIDE,
    OUTSIDE,
    SINGLE,
    Findings,
    are_in_order,
    find_best_spans,
    find_likely_spans,
    fix_spans,
    merge_spans,
    read_path,
    starts_rise,
    try_best_spans,
    weigh_spans,
    write_path,
)
from segcrf.lattice.threads import run_shared, share_out


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not LOWEST_THRESHOLD <= threshold <= 1:
        raise SegcrfError(f"The threshold must be between {LOWEST_THRESHOLD} and 1, not {threshold}.")


def check_within(spans: IntArray, sequences: IntArray, labels: int) -> None:
    start, end, label = spans.T
    item = np.searchsorted(sequences[:, 0], start, side="right")
    valid = (item > 0) & (start < end) & (end <= np.append(0, sequences[:, 1])[item]) & (label >= 0) & (label < labels)
    if not valid.all():
        raise ValueError(f"the span {spans[valid.argmin()]} is not within a sequence, or has no such label")


class FoundSpans(NamedTuple):
    """Spans as parallel arrays, sorted by start.

    Attributes:
        start: Each span's first row.
        end: The row after its last.
        label: Its index in the codec's labels.
        probability: The marginal probability of exactly that range and label.
    """

    start: IntArray
    end: IntArray
    label: IntArray
    probability: FloatArray


class LabelCodec:
    """BIOES, generalised to segments of up to L = `max_length` tokens.

    State 0 is O, which covers one token. Each label has four states: Single and End cover 1 to L tokens, Begin and
    Inside exactly L. A span longer than L is cut from the left into Begin, Inside..., End, so every set of spans has
    exactly one path. With L = 1 this is plain BIOES. Without `long_spans` there are only O and Single, and no span is
    longer than L.

    The potentials given to its methods must already be -inf wherever these arrays are false.

    Attributes:
        allowed_segments: [L, C], by length less one, and state.
        allowed_transitions: [C, C], from row to column.
        allowed_start: [C], for a sequence's first segment.
        allowed_end: [C], for its last.
        opens_span: [C]; the states of a span's first segment.
        label_of: [C]; each state's label, or -1.
    """

    nested = False

    def __init__(self, labels: Sequence[str], max_length: int = 1, long_spans: bool = True) -> None:
        if isinstance(labels, str) or len(set(labels)) != len(labels):
            raise SegcrfError(f"labels must be a list of distinct names, not {labels!r}.")
        if max_length < 1:
            raise SegcrfError(f"max_length must be at least 1, not {max_length}.")
        self.labels = tuple(labels)
        self.max_length = max_length
        self.long_spans = long_spans
        roles = [SINGLE, END, BEGIN, INSIDE] if long_spans else [SINGLE]
        self._roles = len(roles)
        self.state_count = 1 + len(roles) * len(labels)

        role = np.array([SINGLE, *roles * len(labels)])  # O joins its neighbours as a Single does.
        label = (np.arange(self.state_count) - 1) // len(roles)
        self.label_of: IntArray = label
        self.allowed_start: BoolArray = (role == SINGLE) | (role == BEGIN)
        self.allowed_end: BoolArray = (role == SINGLE) | (role == END)
        self.opens_span: BoolArray = self.allowed_start & (label >= 0)
        within_span = np.outer(~self.allowed_end, ~self.allowed_start) & (label[:, None] == label)
        self.allowed_transitions: BoolArray = np.outer(self.allowed_end, self.allowed_start) | within_span
        length = np.arange(1, max_length + 1)
        self.allowed_segments: BoolArray = self.allowed_end | (length[:, None] == max_length)
        self.allowed_segments[:, OUTSIDE] = length == 1

    @property
    def is_inner(self) -> BoolArray:
        """[C]; the states of spans that lie in others."""
        return np.arange(self.state_count) > self._roles * len(self.labels)

    def order(self, found: FoundSpans) -> IntArray:
        """The order in which spans are given: by start, then by end."""
        return np.lexsort((found.label, found.end, found.start))

    def states_of(self, labels: Iterable[str]) -> IntArray:
        firsts = np.array([1 + self._roles * self.labels.index(label) for label in labels], np.int64)
        return (firsts[:, None] + np.arange(self._roles)).ravel()

    def fix(self, potentials: Potentials, sequences: IntArray, spans: IntArray) -> Potentials:
        """Condition the lattice on spans: [S, 3], as first row, row after the last and label; sorted and apart.

        The given potentials may be changed.
        A span that the states cannot spell makes its rows O: one of a later label than theirs, one that crosses from
        one sequence to the next, or one that is too long.
        """
        self._check(potentials)
        if len(spans) and not (len(sequences) and are_in_order(spans, len(potentials.scores))):
            raise ValueError("the spans are out of order, overlap or leave the rows")
        fix_spans(spans, sequences, len(self.labels), self._roles, potentials.scores)
        return potentials

    def including(self, found: FoundSpans, fixed: IntArray) -> FoundSpans:
        """Add the spans that were given to `fix`, some of which no state may spell."""
        if not len(fixed):
            return found
        spans, probabilities = merge_spans(np.array(found[:3]), found.probability, fixed)
        return FoundSpans(spans[0], spans[1], spans[2], probabilities)

    def decode(
        self, potentials: Potentials, sequences: IntArray, threshold: float | None = None, threads: int = 1
    ) -> FoundSpans:
        """Find the spans of each sequence's best path or, given a threshold, all whose probability reaches it."""
        self._check(potentials)
        # For one sentence, the steps below cost more than their work.
        if threshold is None and threads == 1 and is_contiguous(potentials):
            done, spans, chances = try_best_spans(potentials, sequences, self._roles)
            if done:
                return FoundSpans(spans[:, 0], spans[:, 1], spans[:, 2], chances)
        check_threshold(threshold)
        totals = np.zeros(len(sequences))
        parts = share_out(partial(self._find, potentials, sequences, totals, threshold), potentials, sequences, threads)
        require_paths(totals)
        spans, probabilities = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        if not starts_rise(spans):
            order = np.lexsort(spans.T[::-1])
            spans, probabilities = spans[order], probabilities[order]
        return FoundSpans(spans[:, 0], spans[:, 1], spans[:, 2], probabilities)

    def alternatives(self, potentials: Potentials, sequences: IntArray, k: int) -> list[tuple[float, FoundSpans]]:
        """Find up to k readings of one document, made of all the sequences: each with its probability, best first."""
        self._check(potentials)
        ranked = best_paths(potentials, sequences, k)
        readings = [self.spans_of(path) for _, path in ranked]
        probabilities = self.probabilities(potentials, sequences, np.concatenate(readings))
        shares = np.split(probabilities, np.cumsum([len(reading) for reading in readings])[:-1])
        total = log_partition(potentials, sequences).sum()
        return [
            (math.exp(min(score - total, 0.0)), FoundSpans(reading[:, 0], reading[:, 1], reading[:, 2], share))
            for (score, _), reading, share in zip(ranked, readings, shares, strict=True)
        ]

    def probabilities(self, potentials: Potentials, sequences: IntArray, spans: IntArray) -> FloatArray:
        """Compute the probability of any spans: [S, 3], as first row, row after the last and label, in any order."""
        self._check(potentials)
        check_within(spans, sequences, len(self.labels))
        start, end, _ = spans.T
        possible = np.flatnonzero(self.long_spans | (end - start <= self.max_length))
        order = possible[np.argsort(start[possible])]
        probabilities, weighed = np.zeros(len(spans)), np.empty(len(order))
        owned, weigh = np.searchsorted(start[order], sequences), partial(run_exactly, weigh_spans)
        require_paths(run_shared(weigh, potentials, sequences, 1, self._roles, spans[order], owned, weighed))
        probabilities[order] = weighed
        return probabilities

    def coverage(self, potentials: Potentials, sequences: IntArray, labels: Sequence[int]) -> FloatArray:
        """Compute each row's probability of lying in a span of each of these labels, however small: [rows, labels]."""
        self._check(potentials)
        require_paths(log_partition(potentials, sequences, counts := zero_counts(potentials, sequences)))
        return self._covered(self.by_label(counts.scores))[:, labels]

    def entropies(self, potentials: Potentials, sequences: IntArray) -> FloatArray:
        """`token_entropies`: [rows]."""
        return token_entropies(potentials, sequences)

    def log_partition(
        self,
        potentials: Potentials,
        sequences: IntArray,
        counts: Potentials | None = None,
        sign: float = 1.0,
        threads: int = 1,
    ) -> FloatArray:
        """Sum over each sequence's sets of spans: float64 [B]. `sign` times the gradient is added to any `counts`."""
        return log_partition(potentials, sequences, counts, sign, threads)

    def by_label(self, counts: FloatArray) -> FloatArray:
        """Add up each label's states: from [rows, L, C] to float64 [rows, L, labels]."""
        return np.asarray(counts[:, :, 1:].reshape(*counts.shape[:2], len(self.labels), self._roles).sum(3, float))

    def loss(
        self,
        potentials: Potentials,
        sequences: IntArray,
        spans: IntArray,
        unknown: BoolArray | None = None,
        counts: Potentials | None = None,
        threads: int = 1,
    ) -> FloatArray:
        """Compute each sequence's negative log-likelihood: float64 [B].

        Args:
            potentials: The batch.
            sequences: [B, 2], its ranges of rows.
            spans: [S, 3], the gold spans as first row, row after the last and label; sorted and apart. Without
                `long_spans`, the rows of one that is too long are unknown for every label.
            unknown: [rows, labels]; true where a label may cover a row that no gold span does. The likelihood is
                then that of all paths that have the gold spans, and other spans only on such rows.
            counts: The loss's gradient is added to these.
            threads: How many may share the batch.
        """
        self._check(potentials)
        totals = log_partition(potentials, sequences, counts, 1.0, threads)
        path, unknown = self._gold(spans, sequences, len(potentials.scores), unknown)
        if unknown is None or not unknown.any():
            return 0 - log_ratio(path_score(potentials, sequences, path, counts, -1.0), totals)
        scores = np.where(self._compatible_segments(path, unknown), potentials.scores, -np.inf)
        compatible = log_partition(potentials._replace(scores=scores), sequences, counts, -1.0, threads)
        return 0 - log_ratio(compatible, totals)

    def gold_segments(self, spans: IntArray, sequences: IntArray, rows: int, unknown: BoolArray | None) -> BoolArray:
        """[rows, L, C]: the segments of the paths whose likelihood `loss` takes."""
        path, unknown = self._gold(spans, sequences, rows, unknown)
        unknown = np.zeros((rows, len(self.labels)), bool) if unknown is None else unknown
        return self._compatible_segments(path, unknown)

    def _gold(
        self, spans: IntArray, sequences: IntArray, rows: int, unknown: BoolArray | None
    ) -> tuple[IntArray, BoolArray | None]:
        path = self._path_of(spans, sequences, rows)
        if not self.long_spans and (spans[:, 1] - spans[:, 0] > self.max_length).any():
            unknown = np.zeros((len(path), len(self.labels)), bool) if unknown is None else unknown.copy()
            for start, end, _ in spans[spans[:, 1] - spans[:, 0] > self.max_length]:
                unknown[start:end], path[start:end] = True, (1, OUTSIDE)
        return path, unknown

    def _check(self, potentials: Potentials) -> None:
        if potentials.scores.shape[1:] != self.allowed_segments.shape:
            expected = f"(rows, {self.max_length}, {self.state_count})"
            raise ValueError(f"scores has shape {potentials.scores.shape}; expected {expected}")

    def _covered(self, segments: FloatArray) -> FloatArray:
        rows, covered = len(segments), np.zeros((len(segments), len(self.labels)))
        for back in range(min(self.max_length, rows)):  # The segments that begin so far back, and reach the row.
            covered[back:] += segments[: rows - back, back:].sum(axis=1)
        return covered

    def _path_of(self, spans: IntArray, sequences: IntArray, rows: int) -> IntArray:
        path = np.zeros((rows, 2), np.int64)
        fitted = write_path(spans, sequences, len(self.labels), self._roles, self.max_length, path)
        if fitted < len(spans):
            raise ValueError(f"the span {spans[fitted]} is out of order, overlaps another or leaves its sequence")
        return path

    def spans_of(self, path: IntArray) -> IntArray:
        spans = np.empty((len(path), 3), np.int64)
        return spans[: read_path(path, 0, len(path), self._roles, spans, 0)].copy()

    def _compatible_segments(self, path: IntArray, unknown: BoolArray) -> BoolArray:
        """[rows, L, C]: the gold path's segments, and those that lie wholly on its O rows unknown for their label."""
        rows, labels = len(path), len(self.labels)
        if unknown.shape != (rows, labels):
            raise ValueError(f"unknown has shape {unknown.shape}; expected {(rows, labels)}")
        free = unknown & ((path[:, :1] == 1) & (path[:, 1:] == OUTSIDE))
        free = free.repeat(self._roles, axis=1)
        allowed = np.zeros((rows, self.max_length, self.state_count), bool)
        allowed[:, 0, 1:] = free
        for d in range(1, self.max_length):
            allowed[:-d, d, 1:] = allowed[:-d, d - 1, 1:] & free[d:]
        starts = np.flatnonzero(path[:, 0])
        allowed[starts, path[starts, 0] - 1, path[starts, 1]] = True
        return allowed

    def _find(
        self, potentials: Potentials, sequences: IntArray, totals: FloatArray, threshold: float | None, items: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """Return the spans [S, 3] of some of the sequences, and their probabilities, in no certain order."""
        tables, room = allocate(potentials, sequences), len(potentials.scores)
        find: Callable[..., None]
        argument: IntArray | float
        if threshold is None:
            find, argument = find_best_spans, np.zeros((room, 2), np.int64)
        else:
            find, argument = find_likely_spans, float(threshold)
        while True:
            findings = Findings(np.empty((room, 3), np.int64), np.empty(room), np.zeros(1, np.int64))
            run_exactly(find, potentials, sequences, items, tables, totals, self._roles, argument, findings)
            count = findings.total.item()
            if count <= room:  # One span a row nearly always does; if not, this run has counted them.
                return findings.spans[:count], findings.probabilities[:count]
            room = count
