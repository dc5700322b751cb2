"""Features are hashes, so the tests ask which words share them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf.features.characters import pack_strings
from segcrf.features.keys import find_keys, index_keys, number_keys
from segcrf.features.vocabulary import Vocabulary
from segcrf.features.words import describe_words

small_keys = st.lists(st.integers(0, 30) | st.integers(0, 2**64 - 1))


def shared(first, second):
    words = describe_words(*pack_strings([first, second]), prefixes=(2,), suffixes=(2,), full_shape=True)
    keys = dict(
        zip(["identity", "outline", "shape", "prefix", "suffix"], [words.identities, *words.features], strict=True)
    )
    return {name for name, (one, other) in keys.items() if one == other}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Lisbon", "LISBON", {"identity", "prefix", "suffix"}),
        ("Lisbon", "Lyon", {"outline", "shape", "suffix"}),
        ("ΟΔΟΣ", "οδος", {"identity", "prefix", "suffix"}),
        ("1996", "2024", {"identity", "outline", "shape", "prefix", "suffix"}),
        ("1996", "96", {"outline", "prefix", "suffix"}),
        ("n’t", "n't", {"identity", "outline", "shape", "prefix", "suffix"}),
        ("a-b", "c/d", {"outline"}),
        ("Zoe\u0308", "Ann", {"outline", "shape"}),
        ("\ud800", "\udc00", {"outline"}),
        ("🙂", ",", {"outline"}),
    ],
)
def test_words_share_what_they_have_in_common(first, second, expected):
    assert shared(first, second) == expected


@given(small_keys, small_keys)
def test_an_index_finds_the_first_place_of_each_key(keys, wanted):
    found = find_keys(index_keys(np.array(keys, np.uint64)), np.array(keys + wanted, np.uint64))
    assert found.tolist() == [keys.index(key) + 1 if key in keys else 0 for key in keys + wanted]


@given(small_keys)
def test_keys_are_numbered_in_order_of_appearance(keys):
    numbers, firsts = number_keys(np.array(keys, np.uint64))
    distinct = list(dict.fromkeys(keys))
    assert numbers.tolist() == [distinct.index(key) for key in keys]
    assert firsts.tolist() == [keys.index(key) for key in distinct]


def test_a_vocabulary_grows_without_moving_its_rows():
    first = Vocabulary().extended([np.array([7, 5, 7], np.uint64)])
    second = first.extended([np.array([9, 5], np.uint64)])
    assert second.rows(np.array([7, 5, 9, 4], np.uint64)).tolist() == [1, 2, 3, 0]
    assert second.counts.tolist() == [0, 2, 2, 1]
