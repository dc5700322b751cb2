"""64-bit keys, and tables to find them in."""

from hashlib import blake2b
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.support.jit import compiled, inlined

Keys: TypeAlias = NDArray[np.uint64]
Indices: TypeAlias = NDArray[np.int64]
KeyIndex: TypeAlias = tuple[Keys, NDArray[np.int32]]
"""Some keys, and an open-addressed table of their numbers. Names for the two would slow each call of compiled code."""
Filter: TypeAlias = NDArray[np.uint8]
"""A Bloom filter: a bit for each of some keys. It is small, so it rules most others out without a wait for memory."""

SEED = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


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
    slots, count = _empty_slots(len(keys)), 0
    numbers = np.empty(len(keys), np.int64)
    firsts = np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        slot = find_slot(slots, keys, keys[place])
        if slots[slot]:
            numbers[place] = numbers[slots[slot] - 1]
        else:
            slots[slot] = place + 1
            numbers[place], firsts[count] = count, place
            count += 1
    return numbers, firsts[:count]


@inlined
def find_slot(slots: NDArray[np.int32], keys: Keys, key: np.uint64) -> int:
    """Find the slot that holds 1 + the key's place in `keys`, or else the empty one where that belongs."""
    last = len(slots) - 1
    slot = int(key >> _HALF) & last
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = (slot + 1) & last
    return slot


@compiled
def _empty_slots(count: int) -> NDArray[np.int32]:
    size = 2
    while size <= 2 * count:
        size *= 2
    return np.zeros(size, np.int32)


@compiled
def index_keys(keys: Keys) -> KeyIndex:
    """Number the keys from 1, so that 0 can stand for any other key. A repeated key keeps its first number."""
    slots = _empty_slots(len(keys))
    for place in range(len(keys)):
        slot = find_slot(slots, keys, keys[place])
        if not slots[slot]:
            slots[slot] = place + 1
    return keys, slots


@compiled
def find_keys(index: KeyIndex, wanted: Keys) -> Indices:
    """Look up keys of any shape."""
    keys, slots = index
    numbers = np.empty(wanted.shape, np.int64)
    for place in range(wanted.size):
        numbers.flat[place] = slots[find_slot(slots, keys, wanted.flat[place])]
    return numbers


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


@inlined
def may_hold(bits: Filter, key: np.uint64) -> bool:
    byte, bit = _place(key, len(bits))
    return bool(bits[byte] & bit)


@inlined
def _place(key: np.uint64, size: int) -> tuple[int, int]:
    """A key's byte in a filter whose size is a power of two, and its bit there."""
    value = np.int64(key >> np.uint64(1))
    return int(value >> 3 & size - 1), int(1 << (value & 7))
