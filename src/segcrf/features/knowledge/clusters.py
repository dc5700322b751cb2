"""Brown clusters: their `paths` file, and the features that they give a word. `brown` induces them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcrf.errors import SegcrfError
from segcrf.features.keys import KeyIndex, Keys, key_of
from segcrf.features.knowledge.lexicon import Lexicon, find_entries
from segcrf.features.words import Words
from segcrf.model.contents import Arrays
from segcrf.support.files import PathLike, atomic_write
from segcrf.support.jit import compiled

_BITS = re.compile("[01]+")


class ClusterTable(NamedTuple):
    """`Clusters`, for compiled code: each word's cluster, and the `features` of each cluster, [slots, clusters]."""

    words: KeyIndex
    clusters: NDArray[np.int32]
    features: Keys


class Clusters(Lexicon):
    """Brown clusters, whose features are the prefixes of each word's path."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays, "clusters")
        clusters, features = arrays["clusters"].astype(np.int32), arrays["features"]
        if not 0 <= clusters.min() <= clusters.max() < features.shape[1]:
            raise ValueError("a word's cluster has no features")
        self.table = ClusterTable(self._index, clusters, features)

    @classmethod
    def build(cls, paths: Mapping[str, str], prefixes: Sequence[int]) -> Self:
        numbers = {path: number for number, path in enumerate(dict.fromkeys(["none", *paths.values()]))}
        features = [[key_of(f"cluster {length} {path[:length]}") for path in numbers] for length in prefixes]
        clusters = np.array([0, *map(numbers.get, paths.values())], np.min_scalar_type(len(numbers)))
        return cls({"keys": cls._keys(list(paths)), "clusters": clusters, "features": np.array(features, np.uint64)})

    @property
    def slots(self) -> int:
        return len(self.arrays["features"])

    def lookup(self, words: Words) -> Keys:
        return find_clusters(self.table, words)


@compiled
def find_clusters(table: ClusterTable, words: Words) -> Keys:
    """Return [slots, words]. Having no cluster is a feature too."""
    entries = find_entries(table.words, words)
    features = np.empty((len(table.features), len(entries)), np.uint64)
    for slot in range(len(features)):
        for word, entry in enumerate(entries):
            features[slot, word] = table.features[slot, table.clusters[entry]]
    return features


class ClusteredWord(NamedTuple):
    """One line of a `paths` file. The bits are the word's place in the tree."""

    bits: str
    word: str
    occurrences: int


def read_clusters(path: PathLike) -> dict[str, str]:
    """Map each word of a `paths` file, plain or gzipped, to its bits. Of a word that repeats, the first counts."""
    from segcrf.formats.source import read_lines  # Only now: tagging starts without the readers.

    clusters: dict[str, str] = {}
    paths: dict[str, str] = {}  # Hundreds of words share each string of bits.
    for number, line in read_lines(path):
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
