"""Nested spans: what a nested model gains on a flat one, which head scores them best, and how fast it tags."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import product as every
from pathlib import Path
from statistics import mean

import torch

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Run, Runner, Timing, product, table, times
from benchmarks.harness.data import Corpus
from benchmarks.harness.pages import by_processor
from benchmarks.harness.processes import in_turns, seconds
from benchmarks.harness.runner import names_from
from benchmarks.peers.systems import DEFAULT, DEFAULT_ALONE
from segcrf.network.heads.pyramid import PyramidConfig
from segcrf.network.heads.two_ends import UNLIKELY, TwoEndsConfig

CORPORA = {
    name: Corpus(title, "nested", *(f"{name}.{split}.jsonl.gz" for split in ("train", "dev", "test")))
    for name, title in {"genia": "GENIA", "litbank": "LitBank", "germeval": "GermEval"}.items()
}
STUDIES = ("default", "transformer", "heads", "speed")

_OVERLAPS = {"flat": "longest", "nested": "nest"}
_HEADS, _HEAD_CORPORA, _HEAD_EPOCHS = (
    {"two-ends": "Two ends", "nested-pyramid": "Gated pyramid"},
    ("genia", "litbank"),
    6,
)
_REPEATS = 9


def _declare_pyramid() -> None:
    """Add a kind of head, as docs/extending.md does: the pyramid on the nested lattice, with the other head's L."""

    class NestedPyramidConfig(PyramidConfig):
        kind: str = "nested-pyramid"
        nested = True
        fitted = TwoEndsConfig.fitted

        def build(self, width, codec, segment_width):
            head = super().build(width, codec, segment_width)
            head.shift(torch.tensor(UNLIKELY * codec.is_inner, dtype=torch.float32))
            return head


def accuracy(preset: str, name: str, shape: str, seed: int, folder: Path) -> Record:
    """Both shapes are scored on all the test set's spans. A few of GermEval's cross, and of those the longer counts."""
    corpus, model = CORPORA[name], _model(folder, preset, name, shape, seed)
    options = ["--preset", preset, "--overlaps", _OVERLAPS[shape], "--seed", seed, "--threads", 1]
    options += ["--base", "none"] * (name == "germeval") + ["--resume"] * Path(f"{model}.checkpoint").exists()
    product.command("train", corpus.path("train"), "--dev", corpus.path("dev"), "-o", model, *options)
    scores = product.scores(model, corpus.path("test"), "--overlaps", "uncross")
    parts = {f"{part}_f1": scores[part]["f1"] for part in ("outer", "inner")}
    return {"f1": scores["f1"], **parts, "calibration_error": scores["calibration"]["error"]}


def head(kind: str, name: str) -> Record:
    _declare_pyramid()
    train, dev, _ = CORPORA[name].splits()
    config, start = {"head": {"kind": kind, "max_length": "auto"}}, time.process_time()
    tagger = product.train(train, dev, config=config, base="english", epochs=_HEAD_EPOCHS)
    return {"seconds": time.process_time() - start, "dev_f1": product.f1(tagger, dev)}


def speed(folder: Path) -> Record:
    from benchmarks.peers import crfsuite

    corpus, model, peer = CORPORA["genia"], _model(folder, "default", "genia", "nested", 0), folder / "genia.crfsuite"
    if not model.exists():
        accuracy("default", "genia", "nested", 0, folder)
    if not peer.exists():
        crfsuite.fit(corpus.read("train", overlaps="longest"), [], 0, peer)
    test = corpus.read("test")
    theirs = partial(seconds, crfsuite.load(peer), [document.tokens for document in test])
    taken = in_turns(_REPEATS, min, theirs, partial(seconds, product.tag_all, segcrf.load(model, threads=1), test))
    return {"tokens": sum(map(len, test)), "crfsuite": taken[0], "nested": taken[1]}


def _model(folder: Path, *key: object) -> Path:
    return folder / f"{'-'.join(map(str, key))}.segcrf"


def runs(runner: Runner) -> Iterator[Run | Timing]:
    def trained(preset: str, name: str, shape: str, seed: int, settings: str | None) -> Run:
        key = {"study": preset, "corpus": name, "shape": shape, "seed": seed}
        return Run("nested", key, partial(accuracy, preset, name, shape, seed, runner.cache), settings)

    studies, corpora = runner.options.studies, runner.options.corpora
    for seed, name, shape in every(range(runner.options.seeds * ("default" in studies)), corpora, _OVERLAPS):
        yield trained("default", name, shape, seed, (DEFAULT_ALONE if name == "germeval" else DEFAULT).fingerprint)
    for shape in _OVERLAPS if "transformer" in studies else ():
        yield trained("transformer", "litbank", shape, 0, product.fingerprint("transformer"))
    for name, kind in every(_HEAD_CORPORA if "heads" in studies else (), _HEADS):
        key = {"study": "heads", "corpus": name, "head": kind}
        yield Run("nested", key, partial(head, kind, name), DEFAULT.fingerprint)
    if "speed" in studies:
        yield Timing("nested-speed", partial(speed, runner.cache))


def tables(results: Results) -> dict[str, str]:
    def row(preset: str, name: str) -> list[str]:
        flat, nested = (
            results.runs("nested", by=("seed",), study=preset, corpus=name, shape=each) for each in _OVERLAPS
        )
        cells = [(flat, "f1", ".1f"), *((nested, figure, ".1f") for figure in ("f1", "outer_f1", "inner_f1"))]
        means = (
            format(mean(each[figure] for each in records), form) if records else "Not measured"
            for records, figure, form in (*cells, (nested, "calibration_error", ".3f"))
        )
        return [CORPORA[name].title, f"`{preset}`", *means, str(min(len(flat), len(nested)))]

    def head_cell(kind: str, name: str) -> str:
        record = results.run("nested", study="heads", corpus=name, head=kind)
        return f"{record['dev_f1']:.1f}" if record else "Not measured"

    def draw(record: Record) -> str:
        return f"A nested `default` tags GENIA at {times(record['crfsuite'] / record['nested'])} CRFsuite's speed."

    header = [
        "Corpus",
        "Preset",
        "Flat model",
        "Nested model",
        "Its outer spans",
        "Inner",
        "Calibration error",
        "Seeds",
    ]
    heads = ([title, *(head_cell(kind, name) for name in _HEAD_CORPORA)] for kind, title in _HEADS.items())
    return {
        "nested-accuracy": table(header, [*(row("default", name) for name in CORPORA), row("transformer", "litbank")]),
        "nested-heads": table(["Dev F1", *(CORPORA[name].title for name in _HEAD_CORPORA)], heads),
        "nested-speed": by_processor(results.timings("nested-speed"), draw),
    }


FLAGS = {"--studies": names_from(STUDIES), "--corpora": names_from(CORPORA), "--seeds": {"type": int, "default": 3}}
BENCHMARK = Benchmark(__doc__, runs, tables, FLAGS, cache=Path.home() / ".cache" / "segcrf" / "nested")

if __name__ == "__main__":
    BENCHMARK.main()
