"""64-bit keys, and tables to find them in."""

from hashlib import blake2b
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.matrices.rows import prefetch
from segcrf.support.jit import compiled, inlined, subroutine

Keys: TypeAlias = NDArray[np.uint64]
Indices: TypeAlias = NDArray[np.int64]
KeyIndex: TypeAlias = NDArray[np.uint64]
"""An open-addressed table from keys to numbers, where a look-up waits for memory only once.

The lowest bits of a stirred key choose its slot, which holds the other bits, and in place of those the number. With a
million keys, one look-up in 10^13 takes one for another.
"""
Filter: TypeAlias = NDArray[np.uint8]
"""A Bloom filter: a bit for each of some keys. It is small, so it rules most others out without a wait for memory."""

SEED = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF, _ONE = np.uint64(32), np.uint64(1)
AHEAD = 16
"""So many look-ups may be on their way from memory at once."""


@inlined
def extend(key: np.uint64, value: int | np.integer) -> np.uint64:
    """Hash one more value into a key."""
    product = (key ^ np.uint64(value)) * _MULTIPLIER
    return product ^ (product >> _HALF)


def key_of(name: str) -> int:
    """Hash a feature that does not come from the text."""
    return int.from_bytes(blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest(), "little")


@compiled
def number_keys(keys: Keys) -> tuple[Indices, Indices]:
    """Number the distinct keys from 0, in order of appearance.

    Returns:
        The number of each key, [keys], and the first place of each number, [distinct keys].
    """
    index, count = _empty_index(len(keys)), 0
    numbers = np.empty(len(keys), np.int64)
    firsts = np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        number = _enter(index, keys[place], count + 1)
        numbers[place], firsts[count] = number - 1, place
        count = max(count, number)
    return numbers, firsts[:count]


@compiled
def index_keys(keys: Keys) -> KeyIndex:
    """Number the keys from 1, so that 0 can stand for any other key. A repeated key keeps its first number."""
    index = _empty_index(len(keys))
    for place in range(len(keys)):
        expect_key(index, keys[min(place + AHEAD, len(keys) - 1)])
        _enter(index, keys[place], place + 1)
    return index


@compiled
def find_keys(index: KeyIndex, wanted: Keys) -> Indices:
    """Look up keys of any shape."""
    keys, numbers = wanted.ravel(), np.empty(wanted.size, np.int64)
    for place in range(-AHEAD, len(keys)):
        if place + AHEAD < len(keys):
            expect_key(index, keys[place + AHEAD])
        if place >= 0:
            numbers[place] = find_key(index, keys[place])
    return numbers.reshape(wanted.shape)


@subroutine
def find_key(index: KeyIndex, key: np.uint64) -> int:
    """Return its number, or 0."""
    last = np.uint64(len(index) - 1)
    return np.int64(index[_find_slot(index, extend(key, 0))] & last)  # type: ignore[return-value]


@subroutine
def expect_key(index: KeyIndex, key: np.uint64) -> None:
    """Start a key's slot on its way from memory."""
    prefetch(index, extend(key, 0) & np.uint64(len(index) - 1))


@subroutine
def _enter(index: KeyIndex, key: np.uint64, number: int) -> int:
    """Give a key this number, unless it has one. Return that."""
    stirred, last = extend(key, 0), np.uint64(len(index) - 1)
    slot = _find_slot(index, stirred)
    index[slot] = index[slot] if index[slot] else (stirred & ~last) | np.uint64(number)
    return np.int64(index[slot] & last)  # type: ignore[return-value]


@subroutine
def _find_slot(index: KeyIndex, stirred: np.uint64) -> np.uint64:
    """Find a key's slot, or else the empty one where it belongs."""
    last = np.uint64(len(index) - 1)
    slot = stirred & last
    while index[slot] and (index[slot] ^ stirred) > last:
        slot = (slot + _ONE) & last
    return slot


@compiled
def _empty_index(count: int) -> KeyIndex:
    size = 2
    while size <= 2 * count:
        size *= 2
    return np.zeros(size, np.uint64)


def empty_filter(count: int) -> Filter:
    """Make room for so many keys, with 4 to 8 bits for each."""
    return np.zeros(1 << (count // 2).bit_length(), np.uint8)


@compiled
def mark_keys(bits: Filter, keys: Keys) -> Filter:
    for key in keys:
        mark(bits, key)
    return bits


@inlined
def mark(bits: Filter, key: np.uint64) -> None:
    byte, bit = _place(key, len(bits))
    bits[byte] |= bit


@subroutine
def may_hold(bits: Filter, key: np.uint64) -> bool:
    byte, bit = _place(key, len(bits))
    return bool(bits[byte] & bit)


@inlined
def _place(key: np.uint64, size: int) -> tuple[int, int]:
    """A key's byte in a filter whose size is a power of two, and its bit there."""
    value = np.int64(key >> _ONE)
    return int(value >> 3 & size - 1), int(1 << (value & 7))
