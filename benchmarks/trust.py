"""Whether `calibrate` mends probabilities on unlike text, and whether redaction keeps its promise."""

import math
import random
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean, stdev

import numpy as np

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Run, Runner, table, table_of
from benchmarks.harness.data import CONLL_2003, CORPORA
from benchmarks.harness.product import calibration_error, f1, train
from benchmarks.peers.systems import DEFAULT
from segcrf import Document
from segcrf.tagging import runtime_of
from segcrf.tagging.calibrating import span_scores
from segcrf.tagging.redaction import Redactor
from segcrf.tagging.redaction.chances import Chances, token_chances
from segcrf.tagging.redaction.promise import threshold_for

_WNUT = CORPORA["wnut17"]
_PERSONS = {"map": "person=PER", "labels": "PER"}
_SPLITS, _RECALLS = 200, (0.9, 0.95, 0.99)
_MODELS = {"conll2003": "CoNLL-2003's, on persons", "wnut17": "WNUT-17's own"}
_TEXTS = {"news": "CoNLL-2003", "lower": "The same, lower-cased", "persons": "WNUT-17's persons"}


def _model(name: str, cache: Path, seed: int = 0) -> "segcrf.Tagger":
    """A model of `benchmarks.peers`, whose cache may be shared."""
    if not (path := cache / f"default-{DEFAULT.fingerprint}-{name}-{seed}").exists():
        train(CORPORA[name].path("train"), CORPORA[name].path("dev"), output=path, seed=seed)
    return segcrf.load(path)


def refit(name: str, seed: int, cache: Path, split: str = "test") -> Record:
    tagger, reading = _model(name, cache, seed), _PERSONS if name == "conll2003" else {}
    gold = _WNUT.read(split, **reading)
    gold = [each.with_spans(each.marks, ["PER"]) for each in gold] if reading else gold
    taggers = tagger, segcrf.calibrate(tagger, _WNUT.path("dev"), **reading)
    errors = [calibration_error(gold, each.tag_many(gold)) for each in taggers]
    return {"errors": errors, "f1": [f1(each, gold) for each in taggers]}


def promise(text: str, recall: float, cache: Path, split: str = "test") -> Record:
    """Each split gives half of the documents to `calibrate`'s own steps, and counts what is hidden in the rest."""
    runtime = runtime_of(_model("conll2003", cache))
    documents = _WNUT.read(split, **_PERSONS) if text == "persons" else CONLL_2003.read(split)
    if text == "lower":
        documents = [Document(map(str.lower, each.tokens), each.ranges, each.sentence_starts) for each in documents]
    labels = ("PER",) if text == "persons" else runtime.labels
    pairs = list(zip(documents, token_chances(runtime, documents, labels), strict=True))
    scores, known = [span_scores(*pair, labels) for pair in pairs], {}

    def counts(index: int, threshold: float) -> np.ndarray:
        key = index, int((pairs[index][1].total >= threshold).sum())
        if key not in known:
            known[key] = _count(*pairs[index], Redactor(runtime, labels, threshold))
        return known[key]

    shares = []
    for seed in range(_SPLITS):
        order, half = random.Random(seed).sample(range(len(pairs)), len(pairs)), len(pairs) // 2
        threshold = threshold_for([scores[index] for index in order[:half]], recall)
        totals = sum(counts(index, threshold) for index in order[half:])
        shares.append((totals[:, 0] / totals[:, 1]).tolist())
    recalls, names, hidden = zip(*shares, strict=True)
    error = stdev(recalls) / math.sqrt(_SPLITS)
    return {
        "title": _TEXTS[text],
        "reached": mean(recalls),
        "error": error,
        "names": mean(names),
        "hidden": mean(hidden),
    }


def _count(document: Document, chances: Chances, redactor: Redactor) -> np.ndarray:
    """[3, 2], each a part and its whole: spans wholly hidden, hidden tokens that are in spans, and hidden tokens."""
    covered = np.zeros(len(document.text), bool)
    for span in redactor.redactions_from(chances):
        covered[span.start : span.end] = True
    hidden = np.array([covered[start:end].all() for start, end in np.reshape(document.offsets, (-1, 2))])
    spans = [hidden[start:end] for start, end, _ in document.ranges]
    return np.array(
        [[sum(map(all, spans)), len(spans)], [sum(map(sum, spans)), hidden.sum()], [hidden.sum(), len(hidden)]]
    )


def runs(runner: Runner) -> Iterator[Run]:
    for name, seed in product(_MODELS, range(DEFAULT.seeds)):
        key = {"study": "refit", "model": name, "seed": seed}
        yield Run("trust", key, partial(refit, name, seed, runner.cache), DEFAULT.fingerprint)
    for text in _TEXTS:
        for recall in _RECALLS:
            key = {"study": "promise", "text": text, "recall": recall}
            yield Run("trust", key, partial(promise, text, recall, runner.cache), DEFAULT.fingerprint)


def tables(results: Results) -> dict[str, str]:
    def refitted(name: str) -> list[str]:
        records = [results.run("trust", study="refit", model=name, seed=seed) for seed in range(DEFAULT.seeds)]
        if not all(records):
            return []
        errors, scores = (np.array([each[figure] for each in records]).T for figure in ("errors", "f1"))
        spreads = (f"{each.mean():.3f} ({', '.join(f'{error:.3f}' for error in each)})" for each in errors)
        return [_MODELS[name], *spreads, *(f"{each.mean():.1f}" for each in scores)]

    header = ["Model", "Calibration error before", "After", "F1 before", "F1 after"]
    promised = {
        "Text": "{title}",
        "Promised": "{recall}",
        "Mean recall": "{reached:.4f} ± {error:.4f}",
        "Tokens hidden": "{hidden:.0%}",
        "Of those, in names": "{names:.0%}",
    }
    return {
        "refitted": table(header, filter(None, map(refitted, _MODELS))),
        "promised": table_of(results.runs("trust", by=("text", "recall"), study="promise"), promised),
    }


BENCHMARK = Benchmark(__doc__, runs, tables, cache=Path.home() / ".cache" / "segcrf" / "peers")

if __name__ == "__main__":
    BENCHMARK.main()
