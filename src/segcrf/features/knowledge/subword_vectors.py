"""Word vectors made from a pretrained table of subwords, so that every word has one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcrf.features.characters import KIND_BITS, Characters, pack_strings
from segcrf.features.keys import SEED, Indices, KeyIndex, Keys, extend, find_slot, index_keys
from segcrf.features.words import Words
from segcrf.model.contents import Arrays
from segcrf.support.jit import compiled

# Principal components kept. The network reads them for each distinct word, so their number bounds the cost.
_WIDTH = 192
_LONGEST_PIECE = 24
_MOST_CHARACTERS = 100


class PieceTable(NamedTuple):
    """`SubwordVectors`, for compiled code. An uncased table is matched without the bits that hold the case."""

    pieces: KeyIndex
    values: NDArray[np.float32]
    ignored_bits: int


class SubwordVectors:
    """Cuts a word greedily into the longest known pieces, and adds up their vectors.

    For WordPiece that is the tokeniser's own cut. For others it is near enough, since training sees the same cut, and
    it needs no tokeniser at tagging time.
    """

    def __init__(self, arrays: Arrays) -> None:
        index, values = index_keys(arrays["keys"]), arrays["values"].astype(np.float32)
        if len(values) != len(arrays["keys"]):
            raise ValueError("the pieces and their vectors differ in number")
        self.arrays = arrays
        self.table = PieceTable(index, values, 0 if arrays["cased"][0] else KIND_BITS)

    @classmethod
    def build(cls, pieces: Sequence[str], vectors: NDArray[np.float32], cased: bool, deviation: float) -> Self:
        """Store `vectors` [pieces, width], scaled to `deviation`. A piece that starts a word begins with a space."""
        centred = vectors - vectors.mean(axis=0)
        _, directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))
        values = centred @ directions[:, -_WIDTH:].astype(np.float32)
        initial = np.array([piece.startswith(" ") for piece in pieces], np.int64)
        keys = _hash_pieces(*pack_strings([piece.strip() for piece in pieces]), initial, 0 if cased else KIND_BITS)
        values = (values * deviation / values.std()).astype(np.float16, order="C")
        return cls({"keys": keys, "values": values, "cased": np.array([cased])})

    @property
    def width(self) -> int:
        return int(self.table.values.shape[1])

    def lookup(self, words: Words) -> NDArray[np.float32]:
        return add_pieces(self.table, words)

    def covers(self, words: Words) -> NDArray[np.bool_]:
        return np.asarray(self.lookup(words).any(axis=1))


@compiled
def _hash_pieces(characters: Characters, ranges: Indices, initial: Indices, ignored_bits: int) -> Keys:
    keys = np.empty(len(ranges), np.uint64)
    for piece in range(len(ranges)):
        key = extend(SEED, initial[piece])
        for place in range(ranges[piece, 0], ranges[piece, 1]):
            key = extend(key, characters[place] >> ignored_bits)
        keys[piece] = key
    return keys


@compiled
def add_pieces(table: PieceTable, words: Words) -> NDArray[np.float32]:
    """Return [words, width], zero for a word with no known piece."""
    characters, ranges, values = words.characters, words.ranges, table.values
    vectors = np.zeros((len(ranges), values.shape[1]), np.float32)
    for word in range(len(ranges)):
        start = ranges[word, 0]
        end = min(ranges[word, 1], start + _MOST_CHARACTERS)
        place, count = start, 0
        while place < end:
            piece, after = _longest_piece(table, characters, place, end, place == start)
            if not piece:  # Such as a hyphen, which WordPiece only ever has as the start of a word.
                piece, after = _longest_piece(table, characters, place, end, place != start)
            if piece:
                count += 1
                for dimension in range(values.shape[1]):
                    vectors[word, dimension] += values[piece - 1, dimension]
            place = after
        # Unrelated vectors add up to this much, so every word's vector has about the same length.
        scale = np.float32(max(count, 1) ** -0.5)
        for dimension in range(values.shape[1]):
            vectors[word, dimension] *= scale
    return vectors


@compiled
def _longest_piece(table: PieceTable, characters: Characters, start: int, end: int, initial: bool) -> tuple[int, int]:
    """Return 1 + the piece and the place after it, or 0 and the next place."""
    keys, slots = table.pieces
    key, piece, after = extend(SEED, 1 if initial else 0), 0, start + 1
    for place in range(start, min(end, start + _LONGEST_PIECE)):
        key = extend(key, characters[place] >> table.ignored_bits)
        slot = find_slot(slots, keys, key)
        if slots[slot]:
            piece, after = slots[slot], place + 1
    return piece, after
