"""Word vectors made from a pretrained table of subwords, so that every word has one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcrf.features.characters import KIND_BITS, Characters, pack_strings
from segcrf.features.keys import (
    AHEAD,
    SEED,
    Filter,
    Indices,
    KeyIndex,
    Keys,
    empty_filter,
    expect_key,
    extend,
    find_key,
    find_keys,
    index_keys,
    mark_keys,
    may_hold,
)
from segcrf.features.words import Words
from segcrf.matrices import add_row
from segcrf.matrices.rows import prefetch
from segcrf.model.contents import Arrays
from segcrf.support.jit import compiled, inlined, subroutine

# Principal components kept. The network reads them for each distinct word, so their number bounds the cost.
_WIDTH = 192
_LONGEST_PIECE = 24
_MOST_CHARACTERS = 100
# What a piece's key starts from, beside whether it starts a word.
_VARIANT = 2


class PieceTable(NamedTuple):
    """`SubwordVectors`, for compiled code. An uncased table is matched without the bits that hold the case."""

    pieces: KeyIndex
    filter: Filter
    values: NDArray[np.int8 | np.float32]
    scales: NDArray[np.float32]
    ignored_bits: int


class SubwordVectors:
    """Cuts a word greedily into the longest known pieces, and adds up their vectors.

    For WordPiece that is the tokeniser's own cut. For others it is near enough, since training sees the same cut, and
    it needs no tokeniser at tagging time.

    Its arrays are the pieces' `keys` and `values`, any `scales` of those rows, and whether the cut is `cased`. An
    uncased table may also have **variants**: rows for other cases of a piece, for where the case is just theirs.
    """

    def __init__(self, arrays: Arrays) -> None:
        keys, values = arrays["keys"], arrays["values"]
        values = values if values.dtype == np.int8 else values.astype(np.float32)  # Numba has no float16.
        scales = np.asarray(arrays.get("scales", np.ones(len(values))), np.float32).ravel()
        if not len(values) == len(scales) == len(keys):
            raise ValueError("the pieces and their vectors differ in number")
        self.arrays = arrays
        bits = mark_keys(empty_filter(2 * len(keys)), keys)
        self.table = PieceTable(index_keys(keys), bits, values, scales, 0 if arrays["cased"][0] else KIND_BITS)

    @classmethod
    def build(cls, pieces: Sequence[str], vectors: NDArray[np.float32], cased: bool, deviation: float) -> Self:
        """Store `vectors` [pieces, width], scaled to `deviation`. A piece that starts a word begins with a space."""
        centred = vectors - vectors.mean(axis=0)
        _, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        values = centred @ directions[:, -_WIDTH:].astype(np.float32)
        values = (values * deviation / values.std()).astype(np.float16, order="C")
        return cls({"keys": _keys_of(pieces, 0 if cased else KIND_BITS), "values": values, "cased": np.array([cased])})

    @classmethod
    def with_variants(cls, pieces: Sequence[str], vectors: NDArray[np.float32]) -> Self:
        """Cut `LONDON` and `london` as `London`, yet tell `Bush` from `bush`. A piece's first case is its usual."""
        folded, keys = _keys_of(pieces, KIND_BITS), _keys_of(pieces, 0, _VARIANT)
        _, usual = np.unique(folded, return_index=True)
        keys[usual] = folded[usual]
        return cls({"keys": keys, "values": vectors, "cased": np.array([False])})

    def with_values(self, values: NDArray[np.float32]) -> Self:
        """Give the same pieces new vectors, which are stored in a byte for each number."""
        scales = np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-12) / 127
        return type(self)(self.arrays | {"values": np.rint(values / scales).astype(np.int8), "scales": scales})

    @property
    def width(self) -> int:
        return int(self.table.values.shape[1])

    @property
    def values(self) -> NDArray[np.float32]:
        """[pieces, width]."""
        return np.asarray(self.table.values * self.table.scales[:, None], np.float32)

    def lookup(self, words: Words) -> NDArray[np.float32]:
        return add_pieces(self.table, words)

    def covers(self, words: Words) -> NDArray[np.bool_]:
        return np.asarray(self.lookup(words).any(axis=1))

    def has_whole(self, words: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each word is a piece by itself."""
        return find_keys(self.table.pieces, _keys_of([f" {word}" for word in words], self.table.ignored_bits)) > 0


def _keys_of(pieces: Sequence[str], ignored_bits: int, salt: int = 0) -> Keys:
    salts = np.array([salt + piece.startswith(" ") for piece in pieces], np.int64)
    return _hash_pieces(*pack_strings([piece.strip() for piece in pieces]), salts, ignored_bits)


@compiled
def _hash_pieces(characters: Characters, ranges: Indices, salts: Indices, ignored_bits: int) -> Keys:
    keys = np.empty(len(ranges), np.uint64)
    for piece in range(len(ranges)):
        keys[piece] = _hash_piece(characters, ranges[piece, 0], ranges[piece, 1], salts[piece], ignored_bits)
    return keys


@inlined
def _hash_piece(characters: Characters, start: int, end: int, salt: int, ignored_bits: int) -> np.uint64:
    key = extend(SEED, salt)
    for place in range(start, end):
        key = extend(key, characters[place] >> ignored_bits)
    return key


@compiled
def add_pieces(table: PieceTable, words: Words) -> NDArray[np.float32]:
    """Return [words, width], zero for a word with no known piece."""
    rows, owners, weights = cut_words(table, words.characters, words.ranges)
    vectors = np.zeros((len(words.ranges), table.values.shape[1]), np.float32)
    for place, row in enumerate(rows):
        prefetch(table.values, rows[min(place + AHEAD, len(rows) - 1)])
        add_row(vectors, owners[place], table.values, row, weights[place] * table.scales[row])
    return vectors


@compiled
def cut_words(
    table: PieceTable, characters: Characters, ranges: Indices
) -> tuple[Indices, Indices, NDArray[np.float32]]:
    """Return the row of each piece of the words at `ranges` [words, 2], its word, and its weight in that."""
    room = 0
    for word in range(len(ranges)):
        room += min(ranges[word, 1] - ranges[word, 0], _MOST_CHARACTERS)
    rows, owners, weights = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
    count, prefixes = 0, np.empty((_LONGEST_PIECE, 2), np.uint64)
    for word in range(len(ranges)):
        if word % AHEAD == 0:
            _expect_words(table, characters, ranges, word)
        start = ranges[word, 0]
        end = min(ranges[word, 1], start + _MOST_CHARACTERS)
        place, first = start, count
        while place < end:
            salt = 1 if place == start else 0
            piece, after = _longest_piece(table, characters, place, end, salt, prefixes)
            if not piece:  # Such as a hyphen, which WordPiece only ever has as the start of a word.
                piece, after = _longest_piece(table, characters, place, end, 1 - salt, prefixes)
            if piece:
                rows[count], owners[count] = piece - 1, word
                count += 1
            place = after
        for index in range(first, count):
            # Unrelated vectors add up to this much, so every word's vector has about the same length.
            weights[index] = 1 / np.sqrt(np.float32(count - first))
    return rows[:count], owners[:count], weights[:count]


@subroutine
def _expect_words(table: PieceTable, characters: Characters, ranges: Indices, first: int) -> None:
    """Most words are one piece, so ask memory for the next few all at once."""
    for word in range(first, min(first + AHEAD, len(ranges))):
        end = min(ranges[word, 1], ranges[word, 0] + _LONGEST_PIECE)
        expect_key(table.pieces, _hash_piece(characters, ranges[word, 0], end, 1, table.ignored_bits))


@subroutine
def _longest_piece(
    table: PieceTable, characters: Characters, start: int, end: int, salt: int, prefixes: Keys
) -> tuple[int, int]:
    """Return 1 + the piece and the place after it, or 0 and the next place. `prefixes` is room for their keys."""
    key, cased, longest = extend(SEED, salt), extend(SEED, _VARIANT + salt), min(end - start, _LONGEST_PIECE)
    for length in range(longest):
        character = characters[start + length]
        key, cased = extend(key, character >> table.ignored_bits), extend(cased, character)
        prefixes[length, 0], prefixes[length, 1] = key, cased
    for length in range(longest, 0, -1):
        key, cased = prefixes[length - 1, 0], prefixes[length - 1, 1]
        piece = find_key(table.pieces, key) if may_hold(table.filter, key) else 0
        if piece:
            variant = find_key(table.pieces, cased) if may_hold(table.filter, cased) else 0
            return variant if variant else piece, start + length
    return 0, start + 1
