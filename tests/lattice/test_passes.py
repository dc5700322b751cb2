"""What enumeration is too small to reach: several vectors of states, long sequences, the edge of the scaled range."""

import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf.lattice import Potentials
from segcrf.lattice.counts import log_partition, path_score, token_entropies, zero_counts
from segcrf.lattice.threads import share_out
from segcrf.lattice.viterbi import best_path
from tests.lattice.enumeration import deviations, generators, marginals, normalised, recurrence, segmentations
from tests.lattice.lattices import random_potentials, takes_the_scaled_passes, whole


def unbatched(potentials):
    return potentials.scores, *(array[0] for array in potentials[1:])


@given(generators, st.integers(1, 150), st.integers(1, 12), st.sampled_from([2, 17, 24, 25, 45, 73]), deviations)
def test_large_lattices_follow_the_recurrence(generator, rows, max_length, states, deviation):
    potentials = random_potentials(generator, rows, max_length, states, deviation)
    sequences = whole(potentials)
    counts = zero_counts(potentials, sequences)
    assert log_partition(potentials, sequences, counts)[0] == pytest.approx(recurrence(*unbatched(potentials)), 1e-11)
    best = path_score(potentials, sequences, best_path(potentials, sequences))[0]
    assert best == pytest.approx(recurrence(*unbatched(potentials), total=np.max), 1e-11)

    step = random_potentials(generator, rows, max_length, states, 1e-4)
    ahead, behind = (Potentials(*(a + sign * b for a, b in zip(potentials, step, strict=True))) for sign in (1, -1))
    slope = (recurrence(*unbatched(ahead)) - recurrence(*unbatched(behind))) / 2
    assert sum((count * change).sum() for count, change in zip(counts, step, strict=True)) == pytest.approx(
        slope, abs=2e-8
    )


@pytest.mark.parametrize("lead", [1, 100, 300, 600, 650, 700, 740, 800, 3000])
def test_a_path_that_falls_far_behind_and_then_wins_is_not_lost(lead):
    """No one score is large, so only the forward weights show that the losing path is about to underflow."""
    scores = np.zeros((200, 1, 2))
    scores[:100, 0, 0], scores[100:, 0, 1] = lead / 100, lead / 100 + 0.01
    potentials = Potentials(scores, np.array([[[0, -np.inf], [-np.inf, 0]]]), np.zeros((1, 2)), np.zeros((1, 2)))
    counts = zero_counts(potentials, whole(potentials))
    assert log_partition(potentials, whole(potentials), counts)[0] == pytest.approx(np.logaddexp(lead, lead + 1))
    np.testing.assert_allclose(counts.scores[:, 0, 1], 1 / (1 + np.exp(-1)))


def test_a_state_that_no_path_reaches_cannot_overflow_the_backward_pass():
    scores = np.tile([0.0, 50.0], (100, 1, 1))
    transitions, start = np.array([[[0, -np.inf], [-np.inf, 0]]]), np.array([[0, -np.inf]])
    potentials = Potentials(scores, transitions, start, np.zeros((1, 2)))
    counts = zero_counts(potentials, whole(potentials))
    assert takes_the_scaled_passes(potentials)
    assert log_partition(potentials, whole(potentials), counts)[0] == 0
    np.testing.assert_allclose(counts.scores[:, 0], [[1, 0]] * 100)
    np.testing.assert_allclose(counts.transitions, [[[99, 0], [0, 0]]])


@pytest.mark.parametrize(("deviation", "max_length", "fast"), [(5, 10, True), (20, 1, True), (300, 1, False)])
def test_the_passes_are_chosen_by_range(deviation, max_length, fast):
    potentials = random_potentials(np.random.default_rng(0), 1000, max_length, 17, deviation)
    assert takes_the_scaled_passes(potentials) == fast


def test_threads_share_a_batch_and_change_no_result():
    potentials = random_potentials(np.random.default_rng(0), 8000, 2, 17)
    potentials.scores[4000:4100] *= 1000
    sequences = np.arange(80)[:, None] * 100 + [0, 97]
    calls = share_out(lambda items: (items.tolist(), threading.get_ident()), potentials, sequences, 3)
    assert [items for items, _ in calls] == [list(range(26)), list(range(26, 53)), list(range(53, 80))]
    assert len({thread for _, thread in calls}) > 1

    def results(threads):
        counts = zero_counts(potentials, sequences)
        totals = log_partition(potentials, sequences, counts, threads=threads)
        return totals, *counts, best_path(potentials, sequences, threads)

    for alone, shared in zip(results(1), results(3), strict=True):
        np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize("sequences", [[[0, 7]], [[-1, 2]], [[3, 2]], [[0, 3], [2, 5]]])
def test_sequences_outside_the_rows_are_refused(sequences):
    with pytest.raises(ValueError, match="ascending ranges within the 6 rows"):
        log_partition(random_potentials(np.random.default_rng(0), 6, 1, 2), np.array(sequences))


def test_potentials_that_disagree_or_are_strided_are_refused():
    potentials = random_potentials(np.random.default_rng(0), 6, 1, 2)
    for transitions in np.zeros((5, 2, 2)), np.zeros((1, 3, 3)), potentials.transitions.mT:
        with pytest.raises(ValueError, match="contiguous and agree in shape"):
            best_path(potentials._replace(transitions=transitions), whole(potentials))


@given(
    generators, st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 3), st.integers(1, 3), deviations
)
def test_a_tokens_entropy_is_that_of_the_segment_that_starts_there(generator, lengths, max_length, states, deviation):
    potentials = random_potentials(generator, sum(lengths), max_length, states, deviation)
    sequences, expected = np.array(list(pairwise(np.cumsum([0, *lengths])))), []
    for first, last in sequences:
        scores, transitions = potentials.scores[first:last], potentials.transitions.repeat(last - first, axis=0)
        chances = marginals(normalised(segmentations(scores, transitions, *unbatched(potentials)[2:])))
        for token in range(last - first):
            own = [chance for (start, *_), chance in chances.items() if start == token]
            expected.append(-sum(chance * np.log(chance) for chance in [*own, 1 - sum(own)] if chance > 0))
    np.testing.assert_allclose(token_entropies(potentials, sequences), expected, atol=1e-6)
