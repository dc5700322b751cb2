"""The nested lattice against a list of every set of spans, which is made with no thought of its derivation."""

import math
from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.lattice import NestedCodec, Potentials
from segcrf.lattice.counts import zero_counts
from segcrf.lattice.nested.chart import WINDOW
from segcrf.lattice.vector import LANES

SINGLE, END, BEGIN, INSIDE = range(4)


def outer_first(span):
    return span[0], -span[1], span[2]


@cache
def all_sets(length, labels, max_length):
    """Each is in order. No two spans cross, and no inner one crosses an edge between the outermost's pieces."""
    sets = [()]
    candidates = [(a, b, label) for a in range(length) for b in range(a + 1, length + 1) for label in range(labels)]
    for a, b, label in sorted(candidates, key=outer_first):
        for own in list(sets):
            around = [span for span in own if span[1] > a]
            is_in_a_piece = not around or (a - around[0][0]) // max_length == (b - 1 - around[0][0]) // max_length
            if is_in_a_piece and all(b <= span[1] for span in around):
                sets.append((*own, (a, b, label)))
    return sets


def uses(spans, first, length, labels, max_length):
    """List the potentials that a set uses, each as the number of its array and an index."""
    flat, used, segments, row = 1 + 4 * labels, [], [], 0
    for number, (a, b, label) in enumerate(spans):
        if parents := [span for span in spans[:number] if span[1] > a]:
            used += (0, (first + a, b - a - 1, flat + label)), (1, (0, flat + parents[-1][2], flat + label))
            continue
        segments += [(each, 0, 0) for each in range(row, a)]
        for start in range(a, b, max_length):
            is_last = b - start <= max_length
            role = (SINGLE if is_last else BEGIN) if start == a else (END if is_last else INSIDE)
            segments.append((start, min(b - start, max_length) - 1, 1 + 4 * label + role))
        row = b
    segments += [(each, 0, 0) for each in range(row, length)]
    states = [state for _, _, state in segments]
    used += [(0, (first + start, d, state)) for start, d, state in segments]
    used += [(1, (0, before, after)) for before, after in pairwise(states)]
    return used + ([(2, (0, states[0])), (3, (0, states[-1]))] if states else [])


class Case:
    """A batch of mixed lengths with gaps of NaN, and every set of each sequence with its score."""

    def __init__(self, labels, max_length, lengths, scale, seed, barred=0.1):
        self.codec, self.random = (
            NestedCodec("abc"[:labels].replace("", " ").split(), max_length),
            np.random.default_rng(seed),
        )
        codec, random = self.codec, self.random
        firsts = np.cumsum([1, *(length + 1 for length in lengths)])
        self.sequences = np.array([(first, first + length) for first, length in zip(firsts, lengths, strict=False)])
        masks = codec.allowed_segments, codec.allowed_transitions, codec.allowed_start, codec.allowed_end
        sizes = firsts[-1], 1, 1, 1
        parts = [
            np.where(mask, scale * random.normal(size=(size, *mask.shape)), -np.inf)
            for mask, size in zip(masks, sizes, strict=True)
        ]
        parts[0][:, :, 1:][random.random(parts[0][:, :, 1:].shape) < barred] = -np.inf
        parts[0][firsts - 1] = np.nan
        self.potentials, self.sets = Potentials(*parts), []
        for (first, _), length in zip(self.sequences.tolist(), lengths, strict=True):
            self.sets.append({})
            for spans in all_sets(length, labels, max_length):
                used = uses(spans, first, length, labels, max_length)
                if (score := sum(parts[part][index] for part, index in used)) > -np.inf:
                    self.sets[-1][tuple((first + a, first + b, label) for a, b, label in spans)] = score, used

    def keep(self, is_kept):
        self.sets = [
            {spans: each for spans, each in own.items() if is_kept(spans, item)} for item, own in enumerate(self.sets)
        ]

    def draw(self):
        return [list(own)[self.random.integers(len(own))] for own in self.sets]

    def totals(self):
        return np.array([np.logaddexp.reduce([score for score, _ in own.values()]) for own in self.sets])

    def weighted(self):
        for item, (own, total) in enumerate(zip(self.sets, self.totals(), strict=True)):
            yield from ((item, spans, used, math.exp(score - total)) for spans, (score, used) in own.items())

    def marginals(self):
        chances = {}
        for _, spans, _, chance in self.weighted():
            for span in spans:
                chances[span] = chances.get(span, 0) + chance
        return chances

    def counts(self):
        counts = zero_counts(self.potentials, self.sequences)
        for item, _, used, chance in self.weighted():
            for part, index in used:
                counts[part][(item, *index[1:]) if part else index] += chance
        return counts


@st.composite
def cases(draw):
    labels, longest = draw(st.sampled_from([(1, 5), (2, 3), (2, 3), (3, 2)]))
    lengths = draw(st.lists(st.integers(0, longest), min_size=1, max_size=3))
    max_length, scale = draw(st.integers(1, longest + 1)), draw(st.sampled_from([0.0, 1.0, 1.0, 8.0, 100.0, 1e4]))
    return Case(labels, max_length, [*lengths[1:], longest - lengths[0] % 2], scale, draw(st.integers(0, 999)))


def listed(found):
    return list(zip(*(part.tolist() for part in found[:3]), strict=True))


def as_array(spans):
    return np.array(spans, np.int64).reshape(-1, 3)


def assert_queries(case, potentials):
    codec, sequences, chances = case.codec, case.sequences, case.marginals()
    assert codec.log_partition(potentials, sequences) == pytest.approx(case.totals())
    assert codec.probabilities(potentials, sequences, as_array([*chances])) == pytest.approx(
        [*chances.values()], abs=1e-9
    )
    likely = codec.decode(potentials, sequences, 0.0123)
    assert listed(likely) == sorted((span for span in chances if chances[span] >= 0.0123), key=outer_first)

    def score_of(found):
        assert found.probability == pytest.approx([chances[span] for span in listed(found)], abs=1e-9)
        parts = (tuple(span for span in listed(found) if first <= span[0] < last) for first, last in sequences)
        return sum(own[part][0] for own, part in zip(case.sets, parts, strict=True))

    firsts = (sorted((score for score, _ in own.values()), reverse=True)[:12] for own in case.sets)
    best = sorted(map(sum, product(*firsts)), reverse=True)[:12]
    assert score_of(codec.decode(potentials, sequences)) == pytest.approx(best[0])
    ranked = codec.alternatives(potentials, sequences, 12)
    assert [score_of(found) for _, found in ranked] == pytest.approx(best)
    assert [chance for chance, _ in ranked] == pytest.approx(np.exp(best - case.totals().sum()), abs=1e-9)
    assert len({tuple(listed(found)) for _, found in ranked}) == len(ranked)


@given(cases())
def test_every_query(case):
    assert_queries(case, case.potentials)


@settings(max_examples=30)
@given(cases())
def test_a_row_is_covered_by_the_outermost_span_of_the_chosen_labels(case):
    for chosen in [0], [len(case.codec.labels) - 1], list(range(len(case.codec.labels))):
        expected = np.zeros((len(case.potentials.scores), len(chosen)))
        for _, spans, _, chance in case.weighted():
            covering = {row: label for a, b, label in spans[::-1] if label in chosen for row in range(a, b)}
            for row, label in covering.items():
                expected[row, chosen.index(label)] += chance
        assert case.codec.coverage(case.potentials, case.sequences, chosen) == pytest.approx(expected, abs=1e-9)


@given(cases(), st.sampled_from([0, 0.6, 1]))
def test_the_loss_and_its_gradient_with_any_labels_unknown(case, share):
    gold, totals, expected = case.draw(), case.totals(), case.counts()
    unknown = case.random.random((len(case.potentials.scores), len(case.codec.labels))) < share
    case.keep(
        lambda spans, item: (
            {*spans} >= {*gold[item]} and all(unknown[a:b, label].all() for a, b, label in {*spans} - {*gold[item]})
        )
    )
    counts, spans = zero_counts(case.potentials, case.sequences), as_array(sum(gold, ())[::-1])
    losses = case.codec.loss(case.potentials, case.sequences, spans, unknown if share else None, counts)
    assert losses == pytest.approx(totals - case.totals(), abs=1e-7)
    for found, whole, part in zip(counts, expected, case.counts(), strict=True):
        assert found == pytest.approx(whole - part, abs=1e-8)


def given_fixed(case, item, fixed):
    """Keep the sets that have each fixed span, or a long span whose pieces cut it, which then gains its score."""
    codec, (scores, transitions, _, _) = case.codec, case.potentials
    for start, end, label in fixed:
        kept, inner = {}, label - len(codec.labels)
        for spans, (score, used) in case.sets[item].items():
            around = [span for span in spans if span[0] <= start and end <= span[1]]
            if (start, end, label) in spans:
                kept[spans] = score, used
            elif around and end - start <= codec.max_length:
                first, _, parent = min(around, key=outer_first)
                is_cut = (start - first) // codec.max_length != (end - 1 - first) // codec.max_length
                if is_cut and not any(a < start < b < end or start < a < end < b for a, b, _ in spans):
                    gain = scores[start, end - start - 1, inner] + transitions[0, parent - len(codec.labels), inner]
                    kept[spans] = score + gain, used
        case.sets[item] = kept


@pytest.mark.parametrize(
    ("labels", "max_length", "length", "fixed"),
    [
        (1, 2, 5, [(1, 3, 0)]),
        (1, 2, 5, [(3, 5, 0)]),
        (1, 2, 6, [(1, 3, 0), (3, 5, 0)]),
        (1, 3, 6, [(2, 5, 0)]),
        (1, 3, 5, [(1, 4, 0), (4, 5, 0)]),
        (2, 2, 3, [(1, 3, 1)]),
    ],
)
def test_a_fixed_span_may_run_from_one_piece_of_a_long_span_into_the_next(labels, max_length, length, fixed):
    case = Case(labels, max_length, [length], 1.0, 0, barred=0)
    given_fixed(case, 0, fixed := [(start + 1, end + 1, label) for start, end, label in fixed])
    assert any(fixed[0] not in spans for spans in case.sets[0])
    assert_queries(case, case.codec.fix(case.potentials, case.sequences, as_array(fixed)))


@given(cases())
def test_a_fixed_span_may_hold_others_and_lie_inside_them(case):
    fixed = [own[-1:] for own in case.draw()]
    for item, own in enumerate(fixed):
        given_fixed(case, item, own)
    spans, scores = as_array(sum(fixed, ())), case.potentials.scores
    for a, b, label in spans.tolist():  # A bar on either place would be lifted.
        cells = (
            scores[a, b - a - 1, [1 + 4 * label, label - len(case.codec.labels)]] if b - a <= scores.shape[1] else []
        )
        if not np.isfinite(cells).all():
            return
    assert_queries(case, case.codec.fix(case.potentials, case.sequences, spans))


@settings(max_examples=30)
@given(cases(), st.integers(1, 5), st.sampled_from([LANES, WINDOW, 2 * WINDOW]))
def test_results_hold_where_a_sequence_passes_from_one_vector_or_window_to_the_next(case, back, edge):
    """Tokens that can only be O, put before a sequence, move its spans and change nothing else."""
    codec, ((first, last), *_), (scores, transitions, start, end) = case.codec, case.sequences[::-1], case.potentials
    blank = np.full((edge, *scores.shape[1:]), -np.inf)
    blank[:, 0, 0] = 0
    results = []
    for count in 1, edge - back:
        potentials = Potentials(np.concatenate([blank[:count], scores[first:last]]), transitions, start, end)
        sequences = np.array([[0, len(potentials.scores)]])
        found = codec.decode(potentials, sequences), codec.decode(potentials, sequences, 0.0123)
        results.append([number for each in found for number in (*each.start - count, *each.end - count, *each[3])])
    assert results[1] == pytest.approx(results[0], abs=1e-9)


@pytest.mark.parametrize("max_length", [2, 3, 5])
@pytest.mark.parametrize(("start", "end"), [(1, 2), (2, 4), (3, 5), (4, 6)])
def test_a_fixed_span_that_no_state_spells_rules_out_only_its_rivals_and_is_added_after(max_length, start, end):
    case, fixed = Case(1, max_length, [5], 1.0, 0), as_array([(start, end, 5)])
    case.keep(
        lambda spans, _: (
            not any(a < start < b < end or start < a < end < b or (a, b) == (start, end) for a, b, _ in spans)
        )
    )
    assert_queries(case, potentials := case.codec.fix(case.potentials, case.sequences, fixed))
    found = case.codec.decode(potentials, case.sequences, 0.01)
    assert listed(case.codec.including(found, fixed)) == sorted([*listed(found), (start, end, 5)], key=outer_first)


def test_an_inner_span_across_two_pieces_is_left_out_of_the_loss_and_crossing_is_refused():
    case = Case(1, 2, [4], 1.0, 1)

    def loss(*spans):
        return case.codec.loss(case.potentials, case.sequences, as_array(spans)).item()

    assert loss((1, 5, 0), (2, 4, 0)) == loss((1, 5, 0)) < math.inf
    with pytest.raises(ValueError, match="cross"):
        loss((1, 3, 0), (2, 4, 0))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("threshold", [None, 0.5])
def test_a_faulty_inner_score_is_refused(value, threshold):
    case = Case(2, 2, [3], 1.0, 0)
    case.potentials.scores[2, 0, -1] = value
    with pytest.raises(SegcrfError, match="NaN or"):
        case.codec.decode(case.potentials, case.sequences, threshold)
