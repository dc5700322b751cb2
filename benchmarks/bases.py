"""What a base is worth: on little data, with no data, and in another language."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Run, Runner, table
from benchmarks.harness.data import CONLL_2003, CORPORA, FEW, Corpus, data_path
from benchmarks.harness.processes import seconds
from benchmarks.harness.product import calibration_error, command, describe, f1, train
from benchmarks.harness.runner import names_from
from benchmarks.peers import measure
from benchmarks.peers.systems import DEFAULT, DEFAULT_ALONE, FAST, SYSTEMS, System
from segcrf import Document

STUDIES = ("few", "tagger", "spanish", "curve")
_SCIENCE = Corpus("CrossNER science", "crossner-science", "train.conll.gz", "dev.conll.gz", "test.conll.gz")
_SPANISH = Corpus("CoNLL-2002, Spanish", "conll2002", "esp.train.gz", "esp.testa.gz", "esp.testb.gz")
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_FEW_SENTENCES = 200
_NAMES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
_CURVE_SYSTEMS = ("transformer", "default", "crfsuite", "spacy_ner")
_CURVE_SENTENCES, _ALL_SENTENCES = (50, 200, 1000), 14_041


def few(system: System, name: str, seed: int) -> Record:
    """Each seed has its own draw, but for CrossNER, whose whole training set is 200 sentences."""
    corpus = FEW.get(name, _SCIENCE)
    path = data_path(f"few/{name}-{seed % 3 + 1}.conll") if name in FEW else corpus.path("train")
    tagger, test = train(path, preset=system.preset, base=system.base, seed=seed), corpus.read("test")
    return {"f1": f1(tagger, test), "calibration_error": calibration_error(test, tagger.tag_many(test))}


def shipped_tagger(corpus: Corpus) -> Record:
    tagger, gold = segcrf.load("english"), []
    for document in corpus.read("test"):
        renamed = [(start, end, _NAMES.get(label, label)) for start, end, label in document.ranges]
        spans = [span for span in renamed if span[2] in tagger.labels]
        gold.append(Document(document.tokens, spans, document.sentence_starts))
    scores = segcrf.evaluate(gold, tagger.tag_many(gold))
    return {"f1": scores.f1, "labels": {label: counts.f1 for label, counts in scores.labels.items()}}


def pretrain_spanish(base: Path) -> Record:
    """From the text of the training set, and none of its labels."""
    options = "--encoder", _MULTILINGUAL, "--threads", 1, *["--resume"] * Path(f"{base}.checkpoint").exists()
    elapsed = seconds(command, "pretrain", _SPANISH.path("train"), "-o", base, *options)
    return {"seconds": elapsed, "tokens": describe(base)["tokens"]}


def spanish(base: Path | str, seed: int) -> Record:
    tagger = train(_draw(_SPANISH, _FEW_SENTENCES, seed), "none", base=base, seed=seed)
    return {"f1": f1(tagger, _SPANISH.read("test"))}


def curve(system: System, sentences: int, seed: int) -> Record:
    documents = _draw(CONLL_2003, sentences, seed)
    if system.preset:
        return {"f1": f1(train(documents, "none", preset=system.preset, seed=seed), CONLL_2003.read("test"))}
    with TemporaryDirectory() as folder:
        system.peer.fit(documents, [], seed, model := Path(folder, "model"))
        return {"f1": measure.accuracy(system, CONLL_2003, model)["f1"]}


def _draw(corpus: Corpus, count: int, seed: int) -> list[Document]:
    return random.Random(seed).sample(
        [each for document in corpus.read("train") for each in document.sentences()], count
    )


def runs(runner: Runner) -> Iterator[Run]:
    def run(study: str, row: str, column: object, seed: int, work: partial[Record], system: System = DEFAULT) -> Run:
        return Run("bases", {"study": study, "row": row, "column": column, "seed": seed}, work, system.fingerprint)

    seeds, base = range(runner.options.seeds), runner.cache / "spanish.segcrf"
    everything = [
        *(
            run("few", system.name, name, seed, partial(few, system, name, seed), system)
            for seed, system, name in product(seeds, (FAST, DEFAULT, DEFAULT_ALONE), (*FEW, "science"))
        ),
        *(
            run("tagger", "english", name, 0, partial(shipped_tagger, CORPORA[name]))
            for name in ("conll2003", "wnut17")
        ),
        run("spanish", "pretraining", "", 0, partial(pretrain_spanish, base)),
        *(
            run("spanish", row, "", seed, partial(spanish, choice, seed))
            for seed, (row, choice) in product(seeds, {"none": "none", "base": base}.items())
        ),
        *(
            run("curve", system.name, count, seed, partial(curve, system, count, seed), system)
            for seed, count, system in product(seeds, _CURVE_SENTENCES, map(SYSTEMS.__getitem__, _CURVE_SYSTEMS))
            if system.name in runner.options.systems and not (system.slow and seed)
        ),
    ]
    return (each for each in everything if each.key["study"] in runner.options.studies)


def _mean(results: Results, study: str, row: str, column: object, figure: str = "f1") -> float | None:
    records = results.runs("bases", by=("seed",), study=study, row=row, column=column)
    return mean(record[figure] for record in records) if records else None


def _shown(value: float | None, decimals: int = 1) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def tables(results: Results) -> dict[str, str]:
    def little_data(figure: str, decimals: int) -> str:
        rows = []
        for system in FAST, DEFAULT, DEFAULT_ALONE:
            *four, science = (_mean(results, "few", system.name, name, figure) for name in (*FEW, "science"))
            if None not in four:
                rows.append([system.title, *(_shown(each, decimals) for each in (*four, mean(four), science))])
        return table(["", *(corpus.title for corpus in FEW.values()), "Mean of the four", _SCIENCE.title], rows)

    tagged = (
        [CORPORA[record["column"]].title, *map(_shown, (*record["labels"].values(), record["f1"]))]
        for record in results.runs("bases", by=("column",), study="tagger")
    )
    in_spanish = (
        [*(_shown(_mean(results, "spanish", row, "")) for row in ("none", "base")), f"{record['seconds'] / 60:.0f}"]
        for record in results.runs("bases", study="spanish", row="pretraining")
    )
    return {
        "few": little_data("f1", 1),
        "few-calibration": little_data("calibration_error", 3),
        "english-tagger": table(["Test F1", "LOC", "ORG", "PER", "All three"], tagged),
        "spanish-base": table(["F1 with no base", "F1 with the base", "Minutes to pretrain"], in_spanish),
    }


def charts(results: Results) -> dict[str, Figure]:
    """F1 against the number of sentences. Each line ends at the score of `peers`, for the whole training set."""
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, colour in zip(_CURVE_SYSTEMS, ("#7fb2ec", "#0b62c4", "#333333", "#999999"), strict=True):
        system, points = SYSTEMS[name], {count: _mean(results, "curve", name, count) for count in _CURVE_SENTENCES}
        whole = results.runs("accuracy", by=("seed",), system=name, corpus="conll2003")
        points[_ALL_SENTENCES] = mean(record["f1"] for record in whole) if whole else None
        if known := [point for point in points.items() if point[1] is not None]:
            label = f"segcrf {name}" if system.preset else system.title
            axes.plot(*zip(*known, strict=True), color=colour, marker="o" if system.preset else "s", label=label)
    axes.set(xscale="log", xlabel="Training sentences", ylabel="CoNLL-2003 test F1")
    axes.set_xticks(ticks := [*_CURVE_SENTENCES, _ALL_SENTENCES], [f"{count:,}" for count in ticks])
    axes.minorticks_off()
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(frameon=False)
    return {"learning-curve": figure}


FLAGS = {
    "--studies": names_from(STUDIES),
    "--systems": names_from(_CURVE_SYSTEMS) | {"help": "those on the curve"},
    "--seeds": {"type": int, "default": 3},
}
BENCHMARK = Benchmark(__doc__, runs, tables, FLAGS, charts, cache=Path.home() / ".cache" / "segcrf" / "bases")

if __name__ == "__main__":
    BENCHMARK.main()
