import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.features.characters import pack_strings
from segcrf.features.knowledge.clusters import Clusters
from segcrf.features.knowledge.gazetteers import MAX_LISTS, Gazetteers
from segcrf.features.knowledge.vectors import Vectors
from segcrf.features.words import describe_words

tokens = st.sampled_from(["a", "A", "b", "B", "ab", "Ab", "-"])


def described(*words):
    return describe_words(*pack_strings(words))


def test_a_word_takes_the_vector_of_its_own_case_or_else_the_nearest():
    table = np.array([[1, 0], [0, 1], [-1, 0.5], [0, 0]], np.float32)
    vectors = Vectors.build(["bush", "Bush", "tarn", "zero"], table, deviation=1)
    found = vectors.lookup(described("bush", "Bush", "BUSH", "Tarn", "zero", "osk"))
    np.testing.assert_allclose(found / found[0, 0], [[1, 0], [0, 1], [0, 1], [-1, 0.5], [0, 0], [0, 0]], atol=0.005)


def test_vectors_of_any_scale_come_out_at_the_deviation_asked_for():
    words, table = ["bush", "tarn", "osk"], np.random.default_rng(0).normal(0, 40, (3, 50)).astype(np.float32)
    found = Vectors.build(words, table, deviation=0.3).lookup(described(*words))
    np.testing.assert_allclose(np.sqrt(np.mean(found**2)), 0.3, rtol=0.01)


def test_clusters_share_the_prefixes_that_their_paths_do():
    clusters = Clusters.build({"a": "0010", "b": "0011", "c": "0"}, prefixes=[2, 8])
    short, long = clusters.lookup(described("a", "b", "c", "unknown"))
    assert short[0] == short[1]
    assert (len(set(short)), len(set(long))) == (3, 4)


@given(
    st.lists(st.lists(st.lists(tokens, min_size=1, max_size=3).map(" ".join), max_size=4), min_size=1, max_size=3),
    st.lists(tokens, min_size=1, max_size=8),
)
def test_gazetteers_match_as_a_search_of_every_run_does(lists, text):
    def matches(run, entry):
        return run.lower() == entry.replace(" ", "").lower() and not (run[0].islower() and entry[0].isupper())

    expected = [
        [start, end - start - 1, index]
        for start in range(len(text))
        for end in range(start + 1, len(text) + 1)
        for index, entries in enumerate(lists)
        if any(matches("".join(text[start:end]), entry) for entry in entries)
    ]
    assert Gazetteers.build(lists).match(*pack_strings(text)).tolist() == expected


@pytest.mark.parametrize("entry", ["Z\u00fcrich", "Zu\u0308rich"])
def test_an_accent_matches_however_it_is_encoded(entry):
    matches = Gazetteers.build([[entry]]).match(*pack_strings(["Z\u00fcrich", "Zurich", "Zu\u0308rich"]))
    assert matches[:, 0].tolist() == [0, 2]


def test_a_million_entries_match_exactly():
    gazetteers = Gazetteers.build([[f"Pier {2 * number}" for number in range(1_000_000)]])
    text = [token for number in range(1_999_000, 2_001_000) for token in ("Pier", str(number))]
    assert gazetteers.match(*pack_strings(text)).tolist() == [[start, 1, 0] for start in range(0, 2000, 4)]


def test_matches_become_flags_and_segment_inputs_and_never_cross_a_gap():
    gazetteers = Gazetteers.build([["Port Osk Bay", "Tarn"]])
    matches = gazetteers.match(*pack_strings(["Port", "Osk", "Bay", "Tarn", "Port", "", "Osk", "Bay"]))
    assert np.argwhere(gazetteers.token_flags(matches, 8)).tolist() == [[0, 2], [1, 0], [2, 1], [3, 3]]
    assert np.argwhere(gazetteers.segment_inputs(matches, 8, max_length=3)).tolist() == [[0, 3, 0], [2, 0, 0]]
    assert np.argwhere(gazetteers.segment_inputs(matches, 8, max_length=2)).tolist() == [[0, 3, 0]]


def test_the_last_allowed_list_works_and_one_more_is_refused():
    lists = [["x"]] * (MAX_LISTS - 1) + [["y"]]
    assert Gazetteers.build(lists).match(*pack_strings(["y"])).tolist() == [[0, 0, MAX_LISTS - 1]]
    with pytest.raises(SegcrfError, match="limit is 16"):
        Gazetteers.build([*lists, ["z"]])
