"""The codec against enumeration, for the lattice of each kind of head."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.counts import log_partition, zero_counts
from tests.lattice.enumeration import deviations, generators, log_sum, marginals, normalised, segmentations

# max_length, whether transitions differ by position, long_spans
KINDS = {
    "low-rank": (st.just(1), False, True),
    "full-rank": (st.just(1), True, True),
    "pyramid": (st.integers(2, 3), False, True),
    "limited pyramid": (st.integers(2, 3), False, False),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


class Batch(NamedTuple):
    codec: LabelCodec
    potentials: Potentials
    sequences: np.ndarray
    readings: list  # For each sequence, the score of every legal tuple of spans, in rows.


def constrained(codec, generator, rows, deviation=1.0, by_position=False):
    masks = codec.allowed_segments, codec.allowed_transitions, codec.allowed_start, codec.allowed_end
    sizes = rows, rows if by_position else 1, 1, 1
    return Potentials(
        *(
            np.where(mask, generator.normal(0, deviation, (size, *mask.shape)), -np.inf)
            for mask, size in zip(masks, sizes, strict=True)
        )
    )


def spans_of(codec, path, first):
    """A span runs from a segment that may start a sequence to the next that may end one."""
    spans, roles = [], (codec.state_count - 1) // len(codec.labels)
    for start, end, state in path:
        if codec.allowed_start[state]:
            opened = start
        if state and codec.allowed_end[state]:
            spans.append((first + opened, first + end, (state - 1) // roles))
    return tuple(spans)


def enumerate_readings(codec, potentials, first, last):
    transitions = np.broadcast_to(potentials.transitions, (len(potentials.scores), *codec.allowed_transitions.shape))
    paths = segmentations(potentials.scores[first:last], transitions[first:last], *potentials.start, *potentials.end)
    readings = {spans_of(codec, path, first): score for path, score in paths.items()}
    assert len(readings) == len(paths)
    return readings


@st.composite
def batches(draw, kind, longest=7):
    max_lengths, by_position, long_spans = KINDS[kind]
    codec = LabelCodec(["A", "B"][: draw(st.integers(1, 2))], draw(max_lengths), long_spans)
    lengths = draw(st.lists(st.integers(0, longest + 1 - len(codec.labels)), min_size=1, max_size=3))
    edges = np.cumsum([size for length in lengths for size in (draw(st.integers(0, 2)), length)])
    sequences = edges.reshape(-1, 2)
    potentials = constrained(codec, draw(generators), edges[-1] + 2, draw(deviations), by_position)
    readings = [enumerate_readings(codec, potentials, *sequence) for sequence in sequences]
    for gap in np.setdiff1d(np.arange(edges[-1] + 2), [row for sequence in sequences for row in range(*sequence)]):
        potentials.scores[gap] = np.nan
    return Batch(codec, potentials, sequences, readings)


def span_marginals(batch):
    return {span: p for readings in batch.readings for span, p in marginals(normalised(readings)).items()}


def listed(found):
    return list(zip(found.start.tolist(), found.end.tolist(), found.label.tolist(), strict=True))


def array(spans):
    return np.array(spans, np.int64).reshape(-1, 3)


def all_span_sets(first, last, labels, limit):
    if first == last:
        return [()]
    with_span = [
        ((first, end, label), *rest)
        for end in range(first + 1, min(last, first + limit) + 1)
        for rest in all_span_sets(end, last, labels, limit)
        for label in range(labels)
    ]
    return all_span_sets(first + 1, last, labels, limit) + with_span


@pytest.mark.parametrize("max_length", [1, 2, 3])
@pytest.mark.parametrize("long_spans", [True, False])
def test_every_set_of_spans_has_exactly_one_path(max_length, long_spans):
    codec = LabelCodec(["A", "B"], max_length, long_spans)
    assert codec.state_count == (9 if long_spans else 3)
    readings = enumerate_readings(codec, constrained(codec, np.random.default_rng(0), 7), 0, 7)
    assert set(readings) == set(all_span_sets(0, 7, 2, 7 if long_spans else max_length))


def test_a_new_label_renumbers_no_state():
    old, new = LabelCodec(["A", "B"], 3), LabelCodec(["A", "B", "C"], 3)
    np.testing.assert_array_equal(new.allowed_transitions[:9, :9], old.allowed_transitions)
    np.testing.assert_array_equal(new.allowed_segments[:, :9], old.allowed_segments)


@each_kind
@given(st.data())
def test_best_spans_and_their_probabilities(kind, data):
    batch = data.draw(batches(kind))
    found = batch.codec.decode(batch.potentials, batch.sequences)
    assert listed(found) == [span for readings in batch.readings for span in max(readings, key=readings.get)]
    expected = span_marginals(batch)
    assert found.probability == pytest.approx([expected[span] for span in listed(found)])
    assert (found.probability <= 1).all()


@each_kind
@given(st.data())
def test_the_probability_of_any_span(kind, data):
    batch = data.draw(batches(kind))
    ranges = [pair for first, last in batch.sequences for pair in itertools.combinations(range(first, last + 1), 2)]
    spans = [(*pair, label) for label in range(len(batch.codec.labels)) for pair in reversed(ranges)]
    expected = span_marginals(batch)
    found = batch.codec.probabilities(batch.potentials, batch.sequences, array(spans))
    assert found == pytest.approx([expected.get(span, 0) for span in spans])


@each_kind
@given(st.data(), st.floats(0.01, 0.99) | st.just(0.01))
def test_a_threshold_gives_every_span_that_reaches_it(kind, data, threshold):
    batch = data.draw(batches(kind))
    expected = {span: p for span, p in sorted(span_marginals(batch).items()) if p >= threshold}
    found = batch.codec.decode(batch.potentials, batch.sequences, threshold)
    assert listed(found) == list(expected)
    assert found.probability == pytest.approx(list(expected.values()))


@each_kind
@given(st.data(), st.integers(1, 25))
def test_alternatives_rank_whole_documents(kind, data, k):
    batch = data.draw(batches(kind, longest=4))
    total = sum(log_sum(readings.values()) for readings in batch.readings)
    leaders = [sorted(readings.items(), key=lambda item: -item[1])[:k] for readings in batch.readings]
    documents = [
        (sum(score for _, score in choice), [span for spans, _ in choice for span in spans])
        for choice in itertools.product(*leaders)
    ]
    expected, chances = sorted(documents, reverse=True)[:k], span_marginals(batch)
    found = batch.codec.alternatives(batch.potentials, batch.sequences, k)
    assert [listed(spans) for _, spans in found] == [spans for _, spans in expected]
    assert [p for p, _ in found] == pytest.approx([math.exp(score - total) for score, _ in expected])
    for _, spans in found:
        assert spans.probability == pytest.approx([chances[span] for span in listed(spans)])


def readings_given(batch, fixed):
    """Each sequence's readings that have the fixed spans or, if no reading can have one, leave its rows alone."""
    possible = span_marginals(batch).keys() & set(fixed)
    rows = {row for start, end, _ in fixed for row in range(start, end)}
    return [
        {
            spans: score
            for spans, score in readings.items()
            if {span for span in spans if rows.intersection(range(*span[:2]))}
            == {span for span in possible if first <= span[0] < last}
        }
        for (first, last), readings in zip(batch.sequences, batch.readings, strict=True)
    ]


@each_kind
@given(st.data(), st.floats(0.01, 0.99))
def test_fixed_spans_condition_the_lattice(kind, data, threshold):
    batch = data.draw(batches(kind, longest=5))
    codec, potentials, sequences, _ = batch
    rows = {row for sequence in sequences for row in range(*sequence)}
    edges = sorted(data.draw(st.lists(st.integers(0, len(potentials.scores)), min_size=2, max_size=8)))
    # Some cross from one sequence to the next, and some have a label that the codec lacks.
    fixed = [
        (start, end, data.draw(st.integers(0, len(codec.labels))))
        for start, end in zip(edges[::2], edges[1::2], strict=False)
        if start < end and rows.issuperset(range(start, end))
    ]
    given_fixed = batch._replace(readings=readings_given(batch, fixed))
    chances = span_marginals(given_fixed) | dict.fromkeys(fixed, 1.0)
    codec.fix(potentials, sequences, array(fixed))

    def check(found, spans):
        found = codec.including(found, array(fixed))
        assert listed(found) == sorted({*spans, *fixed})
        assert found.probability == pytest.approx([chances[span] for span in listed(found)])

    likely = [span for span, chance in chances.items() if chance >= threshold]
    check(codec.decode(potentials, sequences, threshold), likely)
    choices = itertools.product(*(sorted(each.items(), key=lambda item: -item[1])[:4] for each in given_fixed.readings))
    ranked = sorted(
        ((sum(score for _, score in choice), sum((spans for spans, _ in choice), ())) for choice in choices),
        reverse=True,
    )
    check(codec.decode(potentials, sequences), ranked[0][1])
    total = sum(log_sum(readings.values()) for readings in given_fixed.readings)
    for (chance, found), (score, spans) in zip(codec.alternatives(potentials, sequences, 4), ranked[:4], strict=True):
        assert chance == pytest.approx(math.exp(score - total))
        check(found, spans)


@pytest.mark.parametrize("spans", [[(0, 2, 0), (1, 3, 0)], [(2, 5, 0)], [(-1, 1, 0)], [(1, 1, 0)], [(0, 1, -1)]])
def test_spans_to_fix_must_be_apart_and_within_the_rows(spans):
    codec = LabelCodec(["A"])
    with pytest.raises(ValueError, match="out of order"):
        codec.fix(constrained(codec, np.random.default_rng(0), 4), np.array([[0, 4]]), array(spans))


@each_kind
@given(st.data(), generators, st.sampled_from([0, 0.5, 1]))
def test_the_loss_with_full_or_partial_labels(kind, data, generator, unknown_share):
    codec, potentials, sequences, all_readings = data.draw(batches(kind))
    unknown = generator.random((len(potentials.scores), len(codec.labels))) < unknown_share
    gold = [list(readings)[generator.integers(len(readings))] for readings in all_readings]
    totals, expected = [log_sum(readings.values()) for readings in all_readings], []
    for spans, readings, total in zip(gold, all_readings, totals, strict=True):
        compatible = [
            score
            for other, score in readings.items()
            if set(spans) <= set(other) and all(unknown[a:b, label].all() for a, b, label in set(other) - set(spans))
        ]
        expected.append(total - log_sum(compatible))
    spans, gradient = array([span for spans in gold for span in spans]), zero_counts(potentials, sequences)
    assert log_partition(potentials, sequences) == pytest.approx(totals)
    assert codec.loss(potentials, sequences, spans, unknown, gradient) == pytest.approx(expected, abs=1e-9)

    step = [generator.normal(0, 1e-4, part.shape) for part in potentials]
    ahead, behind = (Potentials(*(a + sign * b for a, b in zip(potentials, step, strict=True))) for sign in (1, -1))
    slope = (codec.loss(ahead, sequences, spans, unknown) - codec.loss(behind, sequences, spans, unknown)).sum() / 2
    assert sum((a * b).sum() for a, b in zip(gradient, step, strict=True)) == pytest.approx(slope, abs=1e-9)


@each_kind
@settings(max_examples=20)
@given(st.data())
def test_a_sequence_gives_the_same_bits_alone_as_in_a_batch(kind, data):
    codec, potentials, sequences, _ = data.draw(batches(kind))
    alone = [codec.decode(potentials, sequences[item : item + 1]) for item in range(len(sequences))]
    for column, parts in zip(codec.decode(potentials, sequences), zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(column, np.concatenate(parts))


@pytest.mark.parametrize("max_length", [1, 4])
@pytest.mark.parametrize("threshold", [None, 0.5])
def test_a_span_far_longer_than_a_segment(max_length, threshold):
    codec, sequences, spans = LabelCodec(list("ABCDEFG"), max_length), np.array([[0, 70]]), array([(5, 63, 6)])
    potentials = constrained(codec, np.random.default_rng(0), 70, deviation=0)
    for _ in range(10):
        gradient = zero_counts(potentials, sequences)
        codec.loss(potentials, sequences, spans, None, gradient)
        potentials.scores[:] -= 10 * gradient.scores
    found = codec.decode(potentials, sequences, threshold)
    assert listed(found) == [(5, 63, 6)]
    assert found.probability[0] >= math.exp(-codec.loss(potentials, sequences, spans)[0]) > 0.5


def test_a_gold_span_above_a_hard_limit_is_unknown_and_never_outside():
    codec, sequences = LabelCodec(["A", "B"], 2, long_spans=False), np.array([[0, 6]])
    potentials = constrained(codec, np.random.default_rng(0), 6)
    unknown = np.zeros((6, 2), bool)
    unknown[:3] = True
    loss = codec.loss(potentials, sequences, array([(0, 3, 1), (4, 5, 0)]))
    assert loss == codec.loss(potentials, sequences, array([(4, 5, 0)]), unknown)
    assert loss < codec.loss(potentials, sequences, array([(4, 5, 0)]))


def test_no_labels_and_no_sequences():
    codec = LabelCodec([])
    potentials = constrained(codec, np.random.default_rng(0), 3)
    for sequences in np.array([[0, 3]]), np.zeros((0, 2), np.int64):
        assert listed(codec.decode(potentials, sequences)) == listed(codec.decode(potentials, sequences, 0.5)) == []
        assert [p for p, _ in codec.alternatives(potentials, sequences, 3)] == pytest.approx([1])


@pytest.fixture
def small():
    codec = LabelCodec(["A"])
    return codec, constrained(codec, np.random.default_rng(0), 6), np.array([[0, 2], [3, 6]])


@pytest.mark.parametrize("threshold", [0, 0.009, 1.1, math.nan])
def test_a_threshold_out_of_range_is_refused(small, threshold):
    codec, *batch = small
    with pytest.raises(SegcrfError, match=r"between 0\.01 and 1"):
        codec.decode(*batch, threshold)


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_a_score_that_is_not_a_number_is_refused(small, threshold):
    codec, potentials, sequences = small
    potentials.scores[4, 0, 1] = np.nan
    with pytest.raises(SegcrfError, match="Item 1 has a score that is NaN"):
        codec.decode(potentials, sequences, threshold)


@pytest.mark.parametrize("span", [(1, 4, 0), (2, 3, 0), (5, 7, 0), (-1, 1, 0), (1, 1, 0), (0, 1, 1), (0, 1, -1)])
def test_a_span_outside_its_sequence_is_refused(small, span):
    codec, *batch = small
    for method in codec.loss, codec.probabilities:
        with pytest.raises(ValueError, match="the span"):
            method(*batch, array([span]))


@each_kind
@given(data=st.data())
def test_coverage_is_the_probability_of_all_spans_over_a_row(kind, data):
    batch = data.draw(batches(kind))
    expected = np.zeros((len(batch.potentials.scores), len(batch.codec.labels)))
    for (start, end, label), probability in span_marginals(batch).items():
        expected[start:end, label] += probability
    covered = batch.codec.coverage(batch.potentials, batch.sequences, range(expected.shape[1]))
    np.testing.assert_allclose(covered, expected, 1e-6, 1e-30)
