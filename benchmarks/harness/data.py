"""Where the benchmarks find their data."""

import os
from pathlib import Path
from typing import NamedTuple

import segcrf
from segcrf import Document, SegcrfError

ROOT = Path(__file__).parents[2]


def data_path(name: str) -> Path:
    """Find a file or folder under SEGCRF_DATA."""
    path = Path(os.environ.get("SEGCRF_DATA", ROOT.parent / "shared" / "data"), name)
    if not path.exists():
        raise SegcrfError(f"{path} does not exist. Set SEGCRF_DATA to the folder that has {name}.")
    return path


def glove_path() -> Path:
    path = Path(os.environ.get("SEGCRF_GLOVE", "glove.6B.50d.txt"))
    if not path.exists():
        raise SegcrfError(f"{path} does not exist. Set SEGCRF_GLOVE to the path of glove.6B.50d.txt.")
    return path


class Splits(NamedTuple):
    train: list[Document]
    dev: list[Document]
    test: list[Document]


class Corpus(NamedTuple):
    """A folder under SEGCRF_DATA, and the names of its files."""

    title: str
    folder: str
    train: str
    dev: str | None
    test: str

    def path(self, split: str) -> Path:
        return data_path(f"{self.folder}/{getattr(self, split)}")

    def read(self, split: str, **reading: str) -> list[Document]:
        """A split that the corpus lacks is empty."""
        return list(segcrf.read(self.path(split), **reading)) if getattr(self, split) else []

    def splits(self, **reading: str) -> Splits:
        return Splits(*(self.read(split, **reading) for split in Splits._fields))


CORPORA = {
    corpus.folder: corpus
    for corpus in (
        Corpus("CoNLL-2003", "conll2003", "eng.train", "eng.testa", "eng.testb"),
        Corpus("CoNLL-2000, words", "conll2000", "train.txt", None, "test.txt"),
        Corpus("NCBI disease", "ncbi-disease", "train.tsv", "devel.tsv", "test.tsv"),
        Corpus("WNUT-17", "wnut17", "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
        Corpus("Resume", "resume-zh", "train.char.bmes", "dev.char.bmes", "test.char.bmes"),
    )
}
CONLL_2003 = CORPORA["conll2003"]
FEW = {
    "conll2003": CONLL_2003,
    "ncbi": CORPORA["ncbi-disease"],
    "wnut17": CORPORA["wnut17"],
    "restaurant": Corpus("MIT restaurant", "mit-restaurant", "train.conll.gz", "dev.conll.gz", "test.conll.gz"),
}
"""The corpora that have draws of 200 sentences under few/, by the name that those have there."""
