"""The `paths` file of Brown clusters: a word's place in the tree as bits, the word, and its count."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from segcrf.errors import SegcrfError
from segcrf.features.knowledge.sources import numbered_lines
from segcrf.support.files import PathLike, atomic_write

_BITS = re.compile("[01]+")


class ClusteredWord(NamedTuple):
    """One line of a `paths` file."""

    bits: str
    word: str
    occurrences: int


def read_clusters(path: PathLike) -> dict[str, str]:
    """Map each word of a `paths` file, plain or gzipped, to its bits. Of a word that repeats, the first counts."""
    clusters: dict[str, str] = {}
    paths: dict[str, str] = {}  # Hundreds of words share each string of bits.
    for number, line in numbered_lines(path):
        fields = [field.strip(" ") for field in line.rstrip("\t ").split("\t")]
        if len(fields) == 1:
            fields = [field for field in line.split(" ") if field]
        if not _is_row(fields):
            raise SegcrfError(
                f"{path}, line {number}: expected bits, a word and a count, with tabs between them, "
                f"but found {line[:60]!r}. Give a `paths` file, such as `segcrf clusters` writes."
            )
        clusters.setdefault(fields[1], paths.setdefault(fields[0], fields[0]))
    if not clusters:
        raise SegcrfError(f"{path}: there are no clusters in it. Give a file such as `segcrf clusters` writes.")
    return clusters


def _is_row(fields: list[str]) -> bool:
    counted = len(fields) == 2 or (len(fields) == 3 and fields[2].isdigit())
    return counted and all(fields) and _BITS.fullmatch(fields[0]) is not None


def write_clusters(words: Iterable[ClusteredWord], path: PathLike) -> None:
    """Write a `paths` file, in the order given."""
    with atomic_write(path) as file:
        file.writelines(f"{bits}\t{word}\t{count}\n".encode() for bits, word, count in words)
