"""The measurements. Each runs in a process of its own, so that none finds a cache warmed by another."""

import gc
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import segcrf
from benchmarks.corpora import Corpus
from benchmarks.peers import crfsuite
from segcrf import Document, Span
from segcrf.cli import app
from segcrf.cli.terminal import show_logs
from segcrf.scoring.calibration import measure_calibration
from segcrf.scoring.counts import compare

CRFSUITE = "crfsuite"

_WARM_UP = Document(["Mira", "Voss", "flew", "to", "Lisbon", "."])
_LATENCY_SENTENCES = 1000

Figures = dict[str, Any]


def in_new_process(function: Callable[..., Figures], *arguments: object) -> Figures:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def train(system: str, corpus: Corpus, seed: int, model: Path) -> Figures:
    """From the files to a saved model, as `segcrf train` does it, with the import of torch."""
    started = time.perf_counter()
    if system == CRFSUITE:
        crfsuite.train(corpus.train, model)
    else:
        dev = ["--dev", corpus.dev] if corpus.dev else []
        arguments = ["train", corpus.train, *dev, "-o", model, "--preset", system, "--seed", seed, "--threads", 1]
        with show_logs():
            app(list(map(str, arguments)), standalone_mode=False)
    seconds = time.perf_counter() - started
    return {"training_seconds": seconds, "training_megabytes": _peak(), "file_megabytes": model.stat().st_size / 1e6}


def tag(system: str, corpus: Corpus, model: Path) -> Figures:
    """One pass over the test set, which gives both F1 and speed, then single sentences."""
    documents = list(segcrf.read(corpus.test))
    sentences = _sentences(documents)
    if system == CRFSUITE:
        tagger, inputs = crfsuite.load(model), [sentence.tokens for sentence in sentences]
        tagger.tag(crfsuite.features(_WARM_UP.tokens))
        seconds, tags = _timed_pass(lambda: [tagger.tag(crfsuite.features(tokens)) for tokens in inputs])
        f1 = segcrf.evaluate(sentences, map(_spans, sentences, tags)).f1
        times = [_timed(lambda each: tagger.tag(crfsuite.features(each)), each)[0] for each in _spread(inputs)]
    else:
        tagger = segcrf.load(model, threads=1)
        tagger.tag(_WARM_UP)
        seconds, spans = _timed_pass(lambda: list(tagger.tag_many(documents)))
        f1 = segcrf.evaluate(documents, spans).f1
        times = [_timed(tagger.tag, sentence)[0] for sentence in _spread(sentences)]
    return {
        "f1": f1,
        "tokens_per_second": sum(map(len, documents)) / seconds,
        "sentence_microseconds": median(times) * 1e6,
        "tagging_megabytes": _peak(),
    }


def robustness(system: str, corpus: Corpus, model: Path) -> Figures:
    """F1 with each sentence as a document, and on lower-cased text; and the calibration error."""
    documents = list(segcrf.read(corpus.test))
    lowered = [Document(map(str.lower, each.tokens), each.ranges, each.sentence_starts) for each in documents]
    variants = {"sentence_f1": _sentences(documents), "lower_case_f1": lowered}
    if system == CRFSUITE:
        tagger = crfsuite.load(model)
        return {
            name: segcrf.evaluate(gold, [_spans(each, tagger.tag(crfsuite.features(each.tokens))) for each in gold]).f1
            for name, gold in zip(variants, map(_sentences, variants.values()), strict=True)
        }
    tagger = segcrf.load(model)
    figures = {name: segcrf.evaluate(gold, tagger.tag_many(gold)).f1 for name, gold in variants.items()}
    return figures | {"calibration_error": measure_calibration(compare(documents, tagger.tag_many(documents))).error}


def _timed_pass(function: Callable[[], Any]) -> tuple[float, Any]:
    """Imports and the corpus leave Python due for one full collection, which must not fall in the pass by chance."""
    gc.collect()
    return _timed(function)


def _timed(function: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def _sentences(documents: Sequence[Document]) -> list[Document]:
    return [sentence for document in documents for sentence in document.sentences()]


def _spread(items: Sequence[Any]) -> Sequence[Any]:
    return items[:: max(1, len(items) // _LATENCY_SENTENCES)]


def _spans(sentence: Document, tags: list[str]) -> Sequence[Span]:
    return Document.from_tags(sentence.tokens, tags).spans


def _peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
