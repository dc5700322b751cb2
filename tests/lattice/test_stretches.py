"""A chain that is mostly O is decoded a stretch at a time. That must never change its best spans."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.lattice import LabelCodec
from segcrf.lattice.viterbi import best_path
from tests.lattice.enumeration import generators
from tests.lattice.lattices import whole
from tests.lattice.test_codec import constrained, enumerate_readings, listed


@st.composite
def mostly_outside(draw, labels, rows):
    """O leads by about as much as the joints can make up for, so that many tokens are close calls."""
    codec, generator = LabelCodec(list("ABCDEFG"[: draw(labels)]), long_spans=draw(st.booleans())), draw(generators)
    potentials = constrained(codec, generator, draw(rows))
    for joints in potentials[1:]:
        joints *= draw(st.sampled_from([0.1, 1.0, 4.0]))
    outside = potentials.scores[:, 0, 0]
    outside += generator.choice([-2, 3, 6, 12, 30], len(outside))
    if draw(st.booleans()):
        outside[generator.integers(len(outside))] = -np.inf
        potentials.scores[generator.choice(np.flatnonzero(outside > -np.inf)), 0, 1:] = -np.inf
    return codec, potentials


@settings(max_examples=150)
@given(mostly_outside(labels=st.integers(1, 2), rows=st.integers(2, 6)))
def test_the_best_spans_are_those_of_enumeration(lattice):
    codec, potentials = lattice
    readings = enumerate_readings(codec, potentials, 0, len(potentials.scores))
    assert tuple(listed(codec.decode(potentials, whole(potentials)))) == max(readings, key=readings.get)


@settings(max_examples=150)
@given(mostly_outside(labels=st.integers(1, 7), rows=st.just(300)))
def test_in_longer_sequences_they_are_those_of_a_whole_pass(lattice):
    codec, potentials = lattice
    edges = np.cumsum(np.arange(25))
    sequences = np.stack([edges[:-1], edges[1:]], axis=1)
    expected = codec.spans_of(best_path(potentials, sequences))
    assert listed(codec.decode(potentials, sequences)) == list(map(tuple, expected.tolist()))


@pytest.mark.parametrize("score", [np.nan, np.inf])
@pytest.mark.parametrize("state", [0, 1])
@pytest.mark.parametrize("part", ["scores", "transitions", "start", "end"])
def test_a_bad_score_is_refused_where_nothing_need_be_searched(part, state, score):
    codec = LabelCodec(["A"])
    potentials = constrained(codec, np.random.default_rng(0), 5)
    potentials.scores[:, 0, 0] += 50
    getattr(potentials, part)[-1, ..., state] = score
    with pytest.raises(SegcrfError, match="Item 0 has a score that is NaN or"):
        codec.decode(potentials, whole(potentials))
