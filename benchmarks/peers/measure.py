"""The measurements. Each runs in a process of its own, so that none finds a cache warmed by another."""

import gc
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import segcrf
from benchmarks.harness import Record, product
from benchmarks.harness.data import Corpus
from benchmarks.harness.processes import peak_megabytes, seconds
from benchmarks.peers.systems import System
from segcrf import Document

_WARM_UP = Document(["Mira", "Voss", "flew", "to", "Lisbon", "."])
_LATENCY_SENTENCES = 1000


def train(system: System, corpus: Corpus, seed: int, model: Path, *options: str | Path) -> Record:
    """From the files to a saved model, as `segcrf train` does it, with the import of torch."""

    def work() -> None:
        if system.preset is None:
            system.peer.train(corpus, seed, model)
        else:
            dev = ["--dev", corpus.path("dev")] if corpus.dev else []
            settings = ["--preset", system.preset, "--base", system.base, "--seed", seed, "--threads", 1]
            product.command("train", corpus.path("train"), *dev, "-o", model, *settings, *system.options(), *options)

    return {"training_seconds": seconds(work), "training_megabytes": peak_megabytes()}


def tag(system: System, corpus: Corpus, model: Path) -> Record:
    """One pass over the test set, then single sentences."""
    documents = corpus.read("test")
    sentences = _sentences(documents)
    if system.preset:
        tagger = segcrf.load(model, threads=1)
        tag_one, tag_all = tagger.tag, lambda texts: list(tagger.tag_many(texts))
        warm_up, everything, singles = _WARM_UP, documents, sentences
    else:
        tag_one = tag_all = system.peer.load(model)
        everything = [sentence.tokens for sentence in sentences]
        warm_up, singles = [_WARM_UP.tokens], [[tokens] for tokens in everything]
    tag_one(warm_up)
    gc.collect()  # Imports and the corpus leave one full collection due, which must not fall in the pass by chance.
    elapsed = seconds(tag_all, everything)
    times = [seconds(tag_one, single) for single in singles[:: max(1, len(singles) // _LATENCY_SENTENCES)]]
    files = model.rglob("*") if model.is_dir() else [model]
    return {
        "tokens_per_second": sum(map(len, documents)) / elapsed,
        "sentence_microseconds": median(times) * 1e6,
        "tagging_megabytes": peak_megabytes(),
        "file_megabytes": sum(file.stat().st_size for file in files if file.is_file()) / 1e6,
    }


def accuracy(system: System, corpus: Corpus, model: Path) -> Record:
    """F1 by document, by sentence and in lower case; the calibration error; and what integers change."""
    documents = corpus.read("test")
    lowered = [Document(map(str.lower, each.tokens), each.spans, each.sentence_starts) for each in documents]
    if system.preset is None:
        tag_all = system.peer.load(model)
        f1, lower_case_f1 = (_f1_of_tags(tag_all, _sentences(gold)) for gold in (documents, lowered))
        return {"f1": f1, "sentence_f1": f1, "lower_case_f1": lower_case_f1}
    tagger = segcrf.load(model)
    variants = {"f1": documents, "sentence_f1": _sentences(documents), "lower_case_f1": lowered}
    found = {name: list(tagger.tag_many(gold)) for name, gold in variants.items()}
    figures = {name: segcrf.evaluate(gold, found[name]).f1 for name, gold in variants.items()}
    figures["calibration_error"] = product.calibration_error(documents, found["f1"])
    if floats := product.in_floats(tagger):
        exact = list(floats.tag_many(documents))
        figures["rounding_f1"] = figures["f1"] - segcrf.evaluate(documents, exact).f1
        error = product.calibration_error(documents, exact)
        figures["rounding_calibration_error"] = figures["calibration_error"] - error
    return figures


def _f1_of_tags(tag_all: Callable[..., list[list[str]]], sentences: list[Document]) -> float:
    tokens = [sentence.tokens for sentence in sentences]
    found = [Document.from_tags(words, tags).spans for words, tags in zip(tokens, tag_all(tokens), strict=True)]
    return segcrf.evaluate(sentences, found).f1


def _sentences(documents: Sequence[Document]) -> list[Document]:
    return [sentence for document in documents for sentence in document.sentences()]
