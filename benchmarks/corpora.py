"""Where the benchmarks find their corpora and keep their results."""

import os
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("SEGCRF_DATA", "../shared/data"))
GLOVE = Path(os.environ.get("SEGCRF_GLOVE", "glove.6B.50d.txt"))
RESULTS = Path(__file__).parent / "results"


class Corpus(NamedTuple):
    title: str
    train: Path
    dev: Path | None
    test: Path


def _corpus(title: str, folder: str, train: str, dev: str | None, test: str) -> Corpus:
    return Corpus(title, DATA / folder / train, DATA / folder / dev if dev else None, DATA / folder / test)


CORPORA = {
    "conll2003": _corpus("CoNLL-2003", "conll2003", "eng.train", "eng.testa", "eng.testb"),
    "conll2000": _corpus("CoNLL-2000, words", "conll2000", "train.txt", None, "test.txt"),
    "ncbi-disease": _corpus("NCBI disease", "ncbi-disease", "train.tsv", "devel.tsv", "test.tsv"),
    "wnut17": _corpus("WNUT-17", "wnut17", "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
    "resume-zh": _corpus("Resume", "resume-zh", "train.char.bmes", "dev.char.bmes", "test.char.bmes"),
}
