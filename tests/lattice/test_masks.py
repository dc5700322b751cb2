"""Large finite masks, such as -10000: exact whatever they hide, and on the scaled passes when they hide nothing."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.counts import log_likelihood, log_partition, zero_counts
from segcrf.lattice.levelling import level
from tests.lattice.enumeration import generators, log_sum, normalised, segmentations
from tests.lattice.lattices import random_potentials, takes_the_scaled_passes, whole

# A float64 underflows at e^-708, so these do so alone, or in twos or threes, or only just fail to.
EDGE_MASKS = [-100, -240, -355, -600, -705, -712, -740, -1000, -1e4, -1e9]
USUAL_MASKS = [-100, -1000, -1e4, -1e9, np.finfo(np.float32).min, np.finfo(np.float64).min]


def enumerated(potentials):
    """Each path's score, and the expected counts."""
    scores, transitions, start, end = potentials
    paths = segmentations(scores, np.broadcast_to(transitions, (len(scores), *transitions.shape[1:])), start[0], end[0])
    counts = zero_counts(potentials, whole(potentials))
    for path, probability in normalised(paths).items():
        counts.start[0, path[0][2]] += probability
        counts.end[0, path[-1][2]] += probability
        for index, (first, last, state) in enumerate(path):
            counts.scores[first, last - first - 1, state] += probability
            if index:
                counts.transitions[first % len(transitions), path[index - 1][2], state] += probability
    return paths, counts


@settings(max_examples=400)
@given(generators, st.integers(1, 5), st.integers(1, 3), st.booleans(), st.sampled_from(EDGE_MASKS))
def test_masks_agree_with_enumeration(generator, rows, max_length, by_position, mask):
    """Some lattices have no way round the masks, some have scores that make up for them, and any path may be gold."""
    states = generator.integers(2, 4)
    potentials = random_potentials(generator, rows, max_length, states)
    if by_position:
        potentials = potentials._replace(transitions=generator.normal(size=(rows, states, states)))
    masked, raised, forbidden = generator.choice([0.1, 0.3, 0.6]), *generator.choice([0, 0, 0.1], 2)
    changes = [mask, -mask / generator.integers(1, 6), -np.inf, 0]
    for array in potentials:
        array += generator.choice(changes, array.shape, p=[masked, raised, forbidden, 1 - masked - raised - forbidden])
    (paths, expected), sequences = enumerated(potentials), whole(potentials)
    counts, total = zero_counts(potentials, sequences), log_sum(paths.values())
    rounding = 1e-14 * abs(mask)
    assert log_partition(potentials, sequences)[0] == pytest.approx(total, abs=rounding)
    assert log_partition(potentials, sequences, counts)[0] == pytest.approx(total, abs=rounding)
    for found, wanted, scores in zip(counts, expected, potentials, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=rounding, atol=1e-45)
        assert not found[scores == -np.inf].any()
    if paths:
        gold, path = list(paths)[generator.integers(len(paths))], np.zeros((rows, 2), np.int64)
        for first, last, state in gold:
            path[first] = last - first, state
        assert log_likelihood(potentials, sequences, path)[0] == pytest.approx(paths[gold] - total, abs=rounding)


@pytest.mark.parametrize("mask", [-400, -720, -1e4])
@pytest.mark.parametrize("margin", [-3000, -90, -10, 0, 10, 3000])
@pytest.mark.parametrize("max_length", [1, 2])
def test_small_gains_that_add_up_to_two_masks_are_not_lost(mask, margin, max_length):
    """State 1 is masked on the way in and on the way out, so neither its prefixes nor its suffixes need show it."""
    scores, edge = np.full((1000, max_length, 2), -np.inf), np.array([[0.0, mask]])
    scores[:, 0] = 0, (margin - 2 * mask) / 1000
    potentials = Potentials(scores, np.array([[[0, -np.inf], [-np.inf, 0]]]), edge, edge)
    counts, total = zero_counts(potentials, whole(potentials)), np.logaddexp(0, margin)
    assert log_partition(potentials, whole(potentials), counts)[0] == pytest.approx(total, abs=1e-8)
    np.testing.assert_allclose(counts.scores[:, 0, 1], math.exp(margin - total), rtol=1e-6)


def masked_bioes(codec, mask, rows, deviation=5.0, by_position=False):
    """Mask what is illegal and a fifth of the spans' segments. A mask is added to the score, as if it had drifted."""
    generator = np.random.default_rng(0)
    potentials = random_potentials(generator, rows, codec.max_length, codec.state_count, deviation)
    if by_position:
        potentials = potentials._replace(transitions=potentials.transitions.repeat(rows, axis=0))
    kept = codec.allowed_segments & ((generator.random(potentials.scores.shape) > 0.2) | (codec.label_of < 0))
    allowed = kept, codec.allowed_transitions, codec.allowed_start, codec.allowed_end
    return Potentials(*(array + np.where(each, 0, mask) for array, each in zip(potentials, allowed, strict=True)))


@pytest.mark.parametrize("mask", USUAL_MASKS)
@pytest.mark.parametrize(
    ("labels", "max_length", "by_position"), [(4, 1, False), (11, 1, False), (4, 1, True), (4, 6, False)]
)
def test_usual_masks_take_the_scaled_passes(mask, labels, max_length, by_position):
    codec = LabelCodec([str(label) for label in range(labels)], max_length)
    assert takes_the_scaled_passes(masked_bioes(codec, mask, 2000, by_position=by_position))


@pytest.mark.parametrize("mask", USUAL_MASKS)
def test_tags_that_only_start_or_stop_are_neither_levelled_nor_declined(mask):
    potentials = random_potentials(np.random.default_rng(0), 2000, 1, 11, 3.0)
    potentials.transitions[0, :, -2] = potentials.transitions[0, -1] = mask
    assert level(potentials, whole(potentials))[0] is potentials
    assert takes_the_scaled_passes(potentials)


@pytest.mark.parametrize("mask", USUAL_MASKS[1:])
@pytest.mark.parametrize("max_length", [1, 3])
@pytest.mark.parametrize("threshold", [None, 0.05])
def test_spans_are_those_that_minus_infinity_gives(mask, max_length, threshold):
    codec = LabelCodec(["PER", "LOC"], max_length)
    masked, forbidden = (masked_bioes(codec, each, 200, deviation=1.0) for each in (mask, -np.inf))
    found, expected = (codec.decode(each, whole(each), threshold) for each in (masked, forbidden))
    assert len(expected.start) > 10
    np.testing.assert_allclose(found, expected, rtol=1e-12)
