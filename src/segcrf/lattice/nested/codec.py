"""The mapping between nested spans and the states of their lattice."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from segcrf.lattice.codec import FoundSpans, LabelCodec, check_threshold, check_within
from segcrf.lattice.counts import log_ratio, weighted_surprise, zero_counts
from segcrf.lattice.inference import run_exactly
from segcrf.lattice.nested import conditions, passes
from segcrf.lattice.nested.chart import ROLES, Nested, make_room
from segcrf.lattice.nested.ranking import best_fillings
from segcrf.lattice.potentials import BoolArray, FloatArray, IntArray, Potentials, Tables, allocate, require_paths
from segcrf.lattice.ranking import best_paths


class _Expected(NamedTuple):
    """The `outer` lattice with all that its segments may hold, its log-partitions, and what `count_sets` counts."""

    outer: Potentials
    totals: FloatArray
    counts: Potentials
    inner: FloatArray
    pairs: FloatArray


class NestedCodec(LabelCodec):
    """The flat codec for the outermost spans, each of whose segments may hold any well-nested set of inner spans.

    So an outer span has any length, and an inner one has up to L tokens and lies within one piece of the outermost.
    After the flat codec's states comes one for each label as an inner span. A transition between two of those scores a
    parent's label, outer or not, with its child's. All positions share their transitions.

    Spans come in order of start, the outer first. A span's probability is that of being there, at any depth.
    """

    nested = True

    def __init__(self, labels: Sequence[str], max_length: int) -> None:
        super().__init__(labels, max_length)
        self.outer, count = LabelCodec(labels, max_length), len(labels)
        self.state_count += count
        self.allowed_start, self.allowed_end = (
            np.pad(self.allowed_start, (0, count)),
            np.pad(self.allowed_end, (0, count)),
        )
        self.opens_span = np.pad(self.opens_span, (0, count), constant_values=True)
        self.label_of = np.append(self.label_of, np.arange(count))
        self.allowed_segments = np.pad(self.allowed_segments, ((0, 0), (0, count)), constant_values=True)
        self.allowed_transitions = np.pad(self.allowed_transitions, (0, count))
        self.allowed_transitions[self._inner, self._inner] = True

    @property
    def _inner(self) -> slice:
        return slice(self.outer.state_count, self.state_count)

    def order(self, found: FoundSpans) -> IntArray:
        return super().order(found._replace(end=-found.end))

    def states_of(self, labels: Iterable[str]) -> IntArray:
        names = list(labels)
        inner = np.array([self._inner.start + self.labels.index(name) for name in names], np.int64)
        return np.append(self.outer.states_of(names), inner)

    def fix(self, potentials: Potentials, sequences: IntArray, spans: IntArray) -> Potentials:
        """A span may still hold others, and lie inside them. One that no state spells only rules out its rivals.

        A short one may also run from one piece of a long span into the next, where it is left to `including`.
        """
        self._check(potentials)
        ends = sequences[np.searchsorted(sequences[:, 1], spans[:, 0], side="right").clip(max=len(sequences) - 1), 1]
        is_spelt = (spans[:, 2] < len(self.labels)) & (spans[:, 1] <= ends)
        scores = self._with_room(potentials.scores)
        conditions.forbid_rivals(spans[~is_spelt], len(self.labels), scores)
        cells = tuple(np.concatenate(conditions.cells_of(spans[is_spelt], *self._sizes)).T)
        scores[cells] = np.nan_to_num(scores[cells], neginf=0)  # They outrank any bar on crossing a break.
        pairs = np.ascontiguousarray(potentials.transitions[0, self._inner, self._inner])
        conditions.credit_cut(self._short(spans[is_spelt]), pairs, scores)
        return potentials._replace(scores=self._require(scores, spans[is_spelt], may_cut=True))

    def including(self, found: FoundSpans, fixed: IntArray) -> FoundSpans:
        if not len(fixed):
            return found
        spans, firsts = np.unique(np.concatenate([fixed, np.stack(found[:3], 1)]), axis=0, return_index=True)
        return _in_order(spans, np.append(np.ones(len(fixed)), found.probability)[firsts])

    def decode(
        self, potentials: Potentials, sequences: IntArray, threshold: float | None = None, threads: int = 1
    ) -> FoundSpans:
        check_threshold(threshold)
        if threshold is not None:
            return self._likely(potentials, sequences, threshold)
        outer, nested, tables = self._open(potentials, sequences)
        totals, room = np.zeros(len(sequences)), 2 * len(outer.scores)
        while True:
            spans, path = np.empty((room, 3), np.int64), np.zeros((len(outer.scores), 2), np.int64)
            count = passes.find_best_sets(outer, sequences, tables, totals, nested, self._none_opaque, path, spans)
            if count <= room:
                require_paths(totals)
                return _in_order(spans[:count], self._weigh(outer, sequences, nested, tables, spans[:count]))
            room = 2 * count

    def alternatives(self, potentials: Potentials, sequences: IntArray, k: int) -> list[tuple[float, FoundSpans]]:
        outer, nested, _ = self._open(potentials, sequences)
        passes.fold_best(outer, sequences, nested)
        paths = best_paths(outer, sequences, k)
        ranked = list(best_fillings(nested, paths, k))
        readings = [
            np.concatenate([self.outer.spans_of(paths[number][1]), np.array(inner, np.int64).reshape(-1, 3)])
            for _, number, inner in ranked
        ]
        probabilities = self.probabilities(potentials, sequences, np.concatenate(readings))
        shares = np.split(probabilities, np.cumsum([len(reading) for reading in readings])[:-1])
        total = self.log_partition(potentials, sequences).sum()
        return [
            (math.exp(min(score - total, 0.0)), _in_order(reading, share))
            for (score, _, _), reading, share in zip(ranked, readings, shares, strict=True)
        ]

    def probabilities(self, potentials: Potentials, sequences: IntArray, spans: IntArray) -> FloatArray:
        check_within(spans, sequences, len(self.labels))
        outer, nested, tables = self._open(potentials, sequences)
        return self._weigh(outer, sequences, nested, tables, spans)

    def coverage(self, potentials: Potentials, sequences: IntArray, labels: Sequence[int]) -> FloatArray:
        """A row counts under the outermost span that has one of these labels, so their sum is a probability too."""
        expected = self._expect(potentials, sequences, opaque=labels)
        require_paths(expected.totals)
        return self._covered(self.outer.by_label(expected.counts.scores) + expected.inner)[:, labels]

    def entropies(self, potentials: Potentials, sequences: IntArray) -> FloatArray:
        """Each inner span that may start at a row adds the entropy of its being there."""
        expected = self._expect(potentials, sequences)
        inner = (weighted_surprise(expected.inner) + weighted_surprise(1 - expected.inner)).sum(axis=(1, 2))
        nats: FloatArray = self.outer.entropies(expected.outer, sequences) + inner
        return nats

    def log_partition(
        self,
        potentials: Potentials,
        sequences: IntArray,
        counts: Potentials | None = None,
        sign: float = 1.0,
        threads: int = 1,
    ) -> FloatArray:
        _, totals, own, inner, pairs = self._expect(potentials, sequences)
        if counts:
            flat, nested = slice(self.outer.state_count), self._inner
            counts.scores[:, :, flat] += sign * own.scores
            counts.scores[:, :, nested] += sign * inner
            counts.transitions[:, flat, flat] += sign * own.transitions
            counts.transitions[:, nested, nested] += sign * pairs
            counts.start[:, flat] += sign * own.start
            counts.end[:, flat] += sign * own.end
        return totals

    def loss(
        self,
        potentials: Potentials,
        sequences: IntArray,
        spans: IntArray,
        unknown: BoolArray | None = None,
        counts: Potentials | None = None,
        threads: int = 1,
    ) -> FloatArray:
        """The spans may nest, in any order. An inner one that no set has is left out.

        A span that is `unknown` on all its rows may also lie inside the gold spans, or around them.
        """
        check_within(spans, sequences, len(self.labels))
        totals, gold = self.log_partition(potentials, sequences, counts), conditions.spelt(spans, self.max_length)
        allowed = np.zeros(potentials.scores.shape, bool)
        allowed[:, 0, 0] = True
        if unknown is not None:
            allowed[:, 0, 1:] = free = unknown[:, self.label_of[1:]]
            for d in range(1, self.max_length):
                allowed[:-d, d, 1:] = allowed[:-d, d - 1, 1:] & free[d:]
        allowed[tuple(np.concatenate(conditions.cells_of(gold, *self._sizes)).T)] = True
        scores = self._require(self._with_room(np.where(allowed, potentials.scores, -np.inf)), gold, may_cut=False)
        return 0 - log_ratio(self.log_partition(potentials._replace(scores=scores), sequences, counts, -1.0), totals)

    @property
    def _sizes(self) -> tuple[int, int]:
        return len(self.labels), self.max_length

    def _with_room(self, scores: FloatArray) -> FloatArray:
        """Copy them, with the columns of conditions."""
        wide = np.zeros((*scores.shape[:2], self.state_count + len(self.labels) + 1), scores.dtype)
        wide[:, :, : scores.shape[2]] = scores
        return wide

    def _short(self, spans: IntArray) -> IntArray:
        return np.compress(spans[:, 1] - spans[:, 0] <= self.max_length, spans, axis=0)

    def _require(self, scores: FloatArray, spans: IntArray, may_cut: bool) -> FloatArray:
        conditions.require_short(self._short(spans), len(self.labels), scores, may_cut)
        conditions.require_segments(conditions.cells_of(spans, *self._sizes)[1], len(self.labels), scores)
        return scores

    def _check(self, potentials: Potentials) -> None:
        scores, transitions, _, _ = potentials
        widths = self.state_count, self.state_count + len(self.labels) + 1
        if scores.shape[1] != self.max_length or scores.shape[2] not in widths or not scores.flags.c_contiguous:
            raise ValueError(f"scores has shape {scores.shape}; expected (rows, {self.max_length}, {self.state_count})")
        if transitions.shape != (1, self.state_count, self.state_count):
            raise ValueError(f"transitions has shape {transitions.shape}; all positions must share one matrix")

    def _open(self, potentials: Potentials, sequences: IntArray) -> tuple[Potentials, Nested, Tables]:
        """Make room for the passes. They fill in the outer lattice's scores."""
        self._check(potentials)
        (scores, transitions, start, end), states = potentials, self.outer.state_count
        constants = map(np.ascontiguousarray, (transitions[:, :states, :states], start[:, :states], end[:, :states]))
        outer = Potentials(np.zeros((*scores.shape[:2], states), scores.dtype), *constants)
        tables, pairs = allocate(outer, sequences), transitions[0, self._inner, self._inner].astype(np.float64)
        room = make_room(len(tables.scales), self.max_length, len(self.labels))
        with np.errstate(over="ignore"):  # The passes turn to logarithms.
            return outer, Nested(scores, np.stack([pairs, np.exp(pairs)]), *room), tables

    @property
    def _none_opaque(self) -> BoolArray:
        return np.zeros(len(self.labels), bool)

    def _expect(self, potentials: Potentials, sequences: IntArray, opaque: Sequence[int] = ()) -> _Expected:
        (outer, nested, tables), count = self._open(potentials, sequences), len(self.labels)
        totals, items = np.zeros(len(sequences)), np.arange(len(sequences))
        inner = np.zeros((*outer.scores.shape[:2], count), outer.scores.dtype)
        found = zero_counts(outer, sequences), inner, np.zeros((len(sequences), count, count))
        run_exactly(
            passes.count_sets, outer, sequences, items, tables, totals, nested, np.isin(range(count), opaque), *found
        )
        return _Expected(outer, totals, *found)

    def _weigh(
        self, outer: Potentials, sequences: IntArray, nested: Nested, tables: Tables, spans: IntArray
    ) -> FloatArray:
        order, totals, items = np.argsort(spans[:, 0]), np.zeros(len(sequences)), np.arange(len(sequences))
        probabilities, weighed, ordered = np.empty(len(spans)), np.empty(len(spans)), spans[order]
        asked = ordered, np.searchsorted(ordered[:, 0], sequences), weighed
        run_exactly(passes.weigh_spans, outer, sequences, items, tables, totals, nested, self._none_opaque, *asked)
        require_paths(totals)
        probabilities[order] = weighed.clip(max=1)
        return probabilities

    def _likely(self, potentials: Potentials, sequences: IntArray, threshold: float) -> FoundSpans:
        outer, totals, counts, inner, _ = self._expect(potentials, sequences)
        require_paths(totals)
        chances = counts.scores[:, :, 1::ROLES].astype(np.float64) + inner
        row, d, label = np.nonzero(chances >= threshold)
        found = self.outer.decode(outer, sequences, threshold)
        is_long = found.end - found.start > self.max_length
        spans = np.concatenate([np.stack([row, row + d + 1, label], 1), np.stack(found[:3], 1)[is_long]])
        return _in_order(spans, np.append(chances[row, d, label].clip(max=1), found.probability[is_long]))


def _in_order(spans: IntArray, probabilities: FloatArray) -> FoundSpans:
    order = np.lexsort((spans[:, 2], -spans[:, 1], spans[:, 0]))
    start, end, label = spans[order].T
    return FoundSpans(start, end, label, probabilities[order])
