"""The features of a word: its identity, shape and affixes, and the pair that it makes with the word before."""

from functools import cache
from typing import NamedTuple

import numpy as np

from segcrf.features.characters import DIGIT, KIND_BITS, KIND_MASK, LOWER, MARK, SYMBOL, UPPER, Characters
from segcrf.features.keys import SEED, Indices, Keys, extend, number_keys
from segcrf.support.jit import compiled, inlined

NO_CASE, LOWER_CASE, TITLE_CASE, UPPER_CASE, MIXED_CASE = range(5)

_ZERO = ord("0")
_LONGEST_RUN = 4
# Above every code point, so that one kind of feature never has the key of another.
_OUTLINE, _SHAPE, _PREFIX, _SUFFIX, _PAIR = 1 << 24, 2 << 24, 3 << 24, 4 << 24, 5 << 24


class Words(NamedTuple):
    """Keys for a list of words.

    Attributes:
        characters, ranges: The text, and each word's place in it, [words, 2].
        folded: [words]; the word without its case.
        cases: [words]; the pattern of that case, such as `TITLE_CASE`.
        identities: [words]; the word without its case, and with all digits alike.
        features: [slots, words]; its shapes, its prefixes, then its suffixes.
    """

    characters: Characters
    ranges: Indices
    folded: Keys
    cases: Indices
    identities: Keys
    features: Keys


def describe_words(
    characters: Characters,
    ranges: Indices,
    prefixes: tuple[int, ...] = (),
    suffixes: tuple[int, ...] = (),
    full_shape: bool = False,
) -> Words:
    """Describe the words at `ranges` [words, 2].

    Without `full_shape`, a word's one shape is its pattern of case. With it there are two: an outline, which adds the
    kinds of character that it has, and the full shape. The outline is known even for a symbol that training never saw,
    which would otherwise look like an unknown name.
    """
    return describe(characters, ranges, affix_lengths(prefixes, suffixes), full_shape)


@cache
def affix_lengths(prefixes: tuple[int, ...], suffixes: tuple[int, ...]) -> Indices:
    return np.array([*prefixes, *(-length for length in suffixes)], np.int64)


@compiled
def number_spellings(characters: Characters, ranges: Indices, groups: Indices) -> tuple[Indices, Indices]:
    """Number the distinct spellings at `ranges` [tokens, 2], apart in each of `groups` [tokens].

    Returns:
        The number of each token, [tokens], and the range of each number's first, [words, 2].
    """
    keys = np.empty(len(ranges), np.uint64)
    for token in range(len(ranges)):
        key = extend(extend(SEED, groups[token]), 0)
        for place in range(ranges[token, 0], ranges[token, 1]):
            key = extend(key, characters[place])
        keys[token] = key
    numbers, firsts = number_keys(keys)
    distinct = np.empty((len(firsts), 2), np.int64)
    for word, token in enumerate(firsts):
        distinct[word, 0], distinct[word, 1] = ranges[token, 0], ranges[token, 1]
    return numbers, distinct


@compiled
def describe(characters: Characters, ranges: Indices, affixes: Indices, full_shape: bool) -> Words:
    """`describe_words`, given the `affix_lengths`."""
    count = len(ranges)
    folded, cases, identities = np.empty(count, np.uint64), np.empty(count, np.int64), np.empty(count, np.uint64)
    shapes = 2 if full_shape else 1
    features = np.empty((shapes + len(affixes), count), np.uint64)
    for word in range(count):
        start, end = ranges[word, 0], ranges[word, 1]
        key, kinds = SEED, 0
        for place in range(start, end):
            key = extend(key, characters[place] >> KIND_BITS)
            kinds |= 1 << (characters[place] & KIND_MASK)
        folded[word] = key
        cases[word] = case = _case(characters, start, end)
        identities[word] = _letters(SEED, characters, start, end)
        features[0, word] = extend(SEED, _OUTLINE + case)
        if full_shape:
            features[0, word] = extend(features[0, word], kinds & ~(1 << MARK))
            features[1, word] = _shape(characters, start, end)
        for slot in range(len(affixes)):
            length = abs(affixes[slot])
            if affixes[slot] > 0:
                salt, first, last = _PREFIX + length, start, min(end, start + length)
            else:
                salt, first, last = _SUFFIX + length, max(start, end - length), end
            features[shapes + slot, word] = _letters(extend(SEED, salt), characters, first, last)
    return Words(characters, ranges, folded, cases, identities, features)


@compiled
def pair_keys(identities: Keys, words: Indices, pieces: Indices) -> Keys:
    """Return a key for the word in each row, [rows], with the word before it in its piece. A gap's is 0."""
    keys = np.zeros(len(words), np.uint64)
    for piece in range(len(pieces)):
        before = SEED
        for row in range(pieces[piece, 0], pieces[piece, 1]):
            keys[row] = extend(extend(before, _PAIR), identities[words[row]])
            before = identities[words[row]]
    return keys


@inlined
def _letters(key: np.uint64, characters: Characters, start: int, end: int) -> np.uint64:
    for place in range(start, end):
        key = extend(key, _ZERO if characters[place] & KIND_MASK == DIGIT else characters[place] >> KIND_BITS)
    return key


@inlined
def _case(characters: Characters, start: int, end: int) -> int:
    upper = lower = 0
    for place in range(start, end):
        upper += characters[place] & KIND_MASK == UPPER
        lower += characters[place] & KIND_MASK == LOWER
    if not upper:
        return LOWER_CASE if lower else NO_CASE
    if upper == 1 and characters[start] & KIND_MASK == UPPER:
        return TITLE_CASE
    return MIXED_CASE if lower else UPPER_CASE


@inlined
def _shape(characters: Characters, start: int, end: int) -> np.uint64:
    """Hash `McDonald's` as `XxXx'x` and `1996-08` as `dddd-dd`: a run's length matters only in codes and numbers."""
    key, previous, run = extend(SEED, _SHAPE), 0, 0
    for place in range(start, end):
        kind = characters[place] & KIND_MASK
        if kind != MARK:
            sign = characters[place] if kind == SYMBOL else kind
            run, previous = run + 1 if sign == previous else 1, sign
            if run == 1 or (kind != LOWER and run <= _LONGEST_RUN):
                key = extend(key, sign)
    return key
