"""The studies. Each yields its runs, and a run gives some cells of one row of the study's table."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import segcrf
from benchmarks.corpora import CORPORA, DATA, GLOVE
from benchmarks.papers.resources import CACHE, Resources
from benchmarks.peers import crfsuite, measure
from benchmarks.peers.systems import CRFSUITE, DEFAULT, FAST, System
from segcrf import Document, Tagger
from segcrf.training.examples import hold_out

Cells = dict[str, float]

_FEW_SENTENCES = 200
_SUBWORDS = "google-bert/bert-base-cased"


class Run(NamedTuple):
    """One training.

    Attributes:
        name: Unique in its row.
        system: The preset or peer that it trains.
    """

    row: str
    name: str
    system: System
    measure: Callable[[], Cells]


def little_data(seed: int) -> Iterator[Run]:
    def run(system: System, **options: Any) -> Cells:
        corpus = CORPORA["conll2003"]
        few = _first_sentences(segcrf.read(corpus.train), _FEW_SENTENCES)
        with TemporaryDirectory() as folder:
            model = Path(folder, "model")
            if system == CRFSUITE:
                crfsuite.fit(few, model)
            else:
                segcrf.train(few, output=model, preset=system.preset, seed=seed, threads=1, **options)
            return {"Test F1": measure.accuracy(system, corpus, model)["f1"]}

    if not seed:
        yield Run("CRFsuite", "", CRFSUITE, partial(run, CRFSUITE))
    yield Run("`default`", "", DEFAULT, partial(run, DEFAULT))
    yield Run(f"`default`, `--vectors {_SUBWORDS}`", "", DEFAULT, partial(run, DEFAULT, vectors=_SUBWORDS))


def calibration(seed: int) -> Iterator[Run]:
    def run(preset: str) -> Cells:
        train, dev, test = _splits("conll2003")
        tagger = segcrf.train(train, dev[::2], preset=preset, seed=seed, threads=1)
        scored = {"Dev, left out of the fit": dev[1::2], "Test": test}
        return {title: measure.calibration_error(gold, tagger.tag_many(gold)) for title, gold in scored.items()}

    for system in FAST, DEFAULT:
        yield Run(system.title, "", system, partial(run, system.preset))


def heads(seed: int) -> Iterator[Run]:
    def run(head: str, corpus: str) -> Cells:
        train, dev, _ = _splits(corpus)
        tagger = segcrf.train(train, dev, preset="fast", config={"head": {"kind": head}}, seed=seed, threads=1)
        return {CORPORA[corpus].title: _f1(tagger, dev)}

    for corpus, head in product(("conll2003", "conll2000"), ("low-rank", "full-rank", "pyramid")):
        yield Run(f"`{head}`", corpus, FAST, partial(run, head, corpus))


def knowledge(seed: int) -> Iterator[Run]:
    def run(corpus: str, title: str, **reading: str) -> Cells:
        options = Resources(DATA, CACHE, GLOVE).knowledge(("emb", "rcv1", "gaz"))
        train, dev, test = _splits(corpus, **reading)
        return {title: _f1(segcrf.train(train, dev, seed=seed, threads=1, **options), test)}

    for corpus, title, reading in (
        ("conll2003", "CoNLL-2003", {}),
        ("conll2000", "CoNLL-2000, with POS", {"columns": "token,pos,tag"}),
        ("wnut17", "WNUT-17", {}),
    ):
        yield Run("`default` with all three", corpus, DEFAULT, partial(run, corpus, title, **reading))


STUDIES = {"little-data": little_data, "calibration": calibration, "heads": heads, "knowledge": knowledge}


def _splits(name: str, **reading: str) -> tuple[list[Document], list[Document], list[Document]]:
    corpus = CORPORA[name]
    train, test = (list(segcrf.read(path, **reading)) for path in (corpus.train, corpus.test))
    train, dev = (train, list(segcrf.read(corpus.dev, **reading))) if corpus.dev else hold_out(train)
    return train, dev, test


def _first_sentences(documents: Iterator[Document], count: int) -> Iterator[Document]:
    """Keep them in their documents."""
    for document in documents:
        sentences = list(islice(document.sentences(), count))
        end = sum(map(len, sentences))
        spans = [span for span in document.ranges if span[1] <= end]
        yield Document(document.tokens[:end], spans, document.sentence_starts[:count])
        if not (count := count - len(sentences)):
            return


def _f1(tagger: Tagger, documents: list[Document]) -> float:
    return segcrf.evaluate(documents, tagger.tag_many(documents)).f1
