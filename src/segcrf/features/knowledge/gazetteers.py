"""Lists of known phrases: their files, with one entry a line, and their matches with runs of whole tokens.

A run matches an entry that has the same characters, apart from white space and case, so it does not matter how either
was tokenised. But a run that begins in lower case never matches an entry that begins with a capital: `nice` is no city.
"""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from segcrf.errors import SegcrfError
from segcrf.features.characters import KIND_BITS, KIND_MASK, LOWER, SPACE, UPPER, Characters, pack_strings
from segcrf.features.keys import SEED, Indices, KeyIndex, Keys, extend, find_key, index_keys
from segcrf.model.contents import Arrays
from segcrf.support.files import PathLike, atomic_write
from segcrf.support.jit import compiled, inlined

logger = logging.getLogger(__name__)

MAX_LISTS = 16
# A match is sought over this many tokens from each start, which keeps matching linear in the text.
MAX_MATCH_TOKENS = 24
# For each list, whether a token is a whole match, or begins, lies inside or ends one.
FLAGS_PER_LIST = 4

# How a spreadsheet saves a cell that holds a comma or a quote.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# In a name, a comma comes before a space or between digits.
_CELL_BREAK = re.compile(r"[,;](?!\s)(?!(?<=\d,)\d)")


class Gazetteers:
    """The keys of the entries, each with the lists that hold it.

    In `lists`, bit g is set if list g holds the entry, and bit `MAX_LISTS + g` if it holds it without a first capital.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.count, self._longest = arrays["sizes"].tolist()
        self._index = index_keys(arrays["keys"])

    @classmethod
    def build(cls, lists: Sequence[Sequence[str]]) -> Self:
        if len(lists) > MAX_LISTS:
            raise SegcrfError(f"There are {len(lists)} gazetteers, and the limit is {MAX_LISTS}. Merge some.")
        described = [_describe_list(each, index) for index, each in enumerate(lists)]
        every_key, bits, lengths = (np.concatenate(column) for column in zip(*described, strict=True))
        keys, places = np.unique(every_key, return_inverse=True)
        merged = np.zeros(len(keys), np.uint32)
        np.bitwise_or.at(merged, places, bits)
        return cls({"keys": keys, "lists": merged, "sizes": np.array([len(lists), lengths.max(initial=0)])})

    def match(self, characters: Characters, ranges: Indices) -> Indices:
        """Find every match among the tokens at `ranges` [tokens, 2]. None crosses a token with no characters.

        Returns:
            [matches, 3]: the first token, the number of tokens less one, and the list.
        """
        found = _match(characters, ranges, self._index, self._longest)
        starts, extents = np.nonzero(found)
        bits = self.arrays["lists"][found[starts, extents] - 1]
        lower = characters[ranges[starts, 0]] & KIND_MASK == LOWER
        matches, lists = np.nonzero(np.where(lower, bits >> MAX_LISTS, bits)[:, None] >> np.arange(self.count) & 1)
        return np.stack([starts[matches], extents[matches], lists], axis=1)

    def segment_inputs(self, matches: Indices, rows: int, max_length: int) -> NDArray[np.float32]:
        """Mark the matches as [max_length, rows, lists]."""
        inputs = np.zeros((max_length, rows, self.count), np.float32)
        starts, extents, lists = matches[matches[:, 1] < max_length].T
        inputs[extents, starts, lists] = 1
        return inputs

    def token_flags(self, matches: Indices, rows: int) -> NDArray[np.float32]:
        """Mark the matches as [rows, lists * FLAGS_PER_LIST]."""
        flags = np.zeros((rows, self.count, FLAGS_PER_LIST), np.float32)
        _flag(matches, flags)
        return flags.reshape(rows, -1)


def spellings(entries: Sequence[str]) -> list[str]:
    """Add both ways to write an accent, which look alike: as one character with its letter, and as a mark after it."""
    accented = [entry for entry in entries if not entry.isascii()]
    return [*entries, *(unicodedata.normalize(form, entry) for entry in accented for form in ("NFC", "NFD"))]


def _describe_list(entries: Sequence[str], index: int) -> tuple[Keys, NDArray[np.uint32], Indices]:
    keys, capitals, lengths = describe_entries(*pack_strings(spellings(entries)))
    bits = np.where(capitals, 1, 1 | 1 << MAX_LISTS) << index
    return keys, (bits * (lengths > 0)).astype(np.uint32), lengths


@inlined
def spell(key: np.uint64, characters: Characters, start: int, end: int) -> tuple[np.uint64, int]:
    """Hash a range of characters into a key, without their case or white space. Also count those that it took."""
    length = 0
    for place in range(start, end):
        if characters[place] & KIND_MASK != SPACE:
            key = extend(key, characters[place] >> KIND_BITS)
            length += 1
    return key, length


@compiled
def describe_entries(characters: Characters, ranges: Indices) -> tuple[Keys, NDArray[np.bool_], Indices]:
    """Return each entry's key, whether it begins with a capital, and its length without white space."""
    keys, capitals = np.empty(len(ranges), np.uint64), np.zeros(len(ranges), np.bool_)
    lengths = np.empty(len(ranges), np.int64)
    for entry in range(len(ranges)):
        start, end = ranges[entry, 0], ranges[entry, 1]
        while start < end and characters[start] & KIND_MASK == SPACE:
            start += 1
        capitals[entry] = start < end and characters[start] & KIND_MASK == UPPER
        keys[entry], lengths[entry] = spell(SEED, characters, start, end)
    return keys, capitals, lengths


@compiled
def _match(characters: Characters, ranges: Indices, entries: KeyIndex, longest: int) -> NDArray[np.int32]:
    """Return [tokens, MAX_MATCH_TOKENS]: 1 + the entry that each run spells, or 0."""
    found = np.zeros((len(ranges), MAX_MATCH_TOKENS), np.int32)
    for start in range(len(ranges)):
        key, length = SEED, 0
        for token in range(start, min(len(ranges), start + MAX_MATCH_TOKENS)):
            key, added = spell(key, characters, ranges[token, 0], ranges[token, 1])
            length += added
            if not added or length > longest:
                break
            found[start, token - start] = find_key(entries, key)
    return found


@compiled
def _flag(matches: Indices, flags: NDArray[np.float32]) -> None:
    for match in range(len(matches)):
        first, last, index = matches[match, 0], matches[match, 0] + matches[match, 1], matches[match, 2]
        for token in range(first, last + 1):
            flags[token, index, 2 * (token == first) + (token == last)] = 1


def read_gazetteer(path: PathLike) -> list[str]:
    """Read the distinct entries of a list, plain or gzipped, in order and without the space around them."""
    from segcrf.formats.source import read_lines  # Only now: tagging starts without the readers.

    entries: dict[str, None] = {}
    all_in_cells = True
    for number, line in read_lines(path):
        entry = line.lstrip("\ufeff").strip()  # Lists are often joined with `cat`, byte order marks and all.
        if "\t" in entry:
            raise SegcrfError(
                f"{path}, line {number}: several columns, with a tab between them. "
                "A gazetteer has one entry a line: keep only the column of names."
            )
        if quoted := _QUOTED.fullmatch(entry):
            entry = quoted[1].replace('""', '"').strip()
        if entry:
            entries[entry] = None
            all_in_cells = all_in_cells and not quoted and bool(_CELL_BREAK.search(entry))
    if all_in_cells and len(entries) > 1:
        raise SegcrfError(
            f"{path}: every line has several columns, with a comma or semicolon between them. "
            "Keep only the column of names or, if each line is one name, put it in double quotes."
        )
    if not entries:
        raise SegcrfError(f"{path}: there are no entries in it. Give a list with one entry a line.")
    return list(entries)


def write_gazetteer(entries: Iterable[str], path: PathLike) -> None:
    """Write one entry a line, as UTF-8."""
    with atomic_write(path) as file:
        file.writelines(f"{entry}\n".encode() for entry in entries)
