"""What a base is worth: on little data, with no data, and in another language."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Run, Runner, Timing, table, times
from benchmarks.harness.data import CONLL_2003, CORPORA, FEW, Corpus, data_path
from benchmarks.harness.pages import by_processor
from benchmarks.harness.processes import MEGABYTE, in_new_process, in_turns, seconds
from benchmarks.harness.product import calibration_error, command, describe, f1, train
from benchmarks.harness.runner import names_from
from benchmarks.peers import measure
from benchmarks.peers.systems import DEFAULT, DEFAULT_ALONE, FAST, FAST_ALONE, SYSTEMS, System
from segcrf import Document

STUDIES = ("few", "tagger", "spanish", "curve", "cost")
_SCIENCE = Corpus("CrossNER science", "crossner-science", "train.conll.gz", "dev.conll.gz", "test.conll.gz")
_SPANISH = Corpus("CoNLL-2002, Spanish", "conll2002", "esp.train.gz", "esp.testa.gz", "esp.testb.gz")
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_FEW_SENTENCES = 200
_NAMES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
_CURVE_SYSTEMS = ("transformer", "default", "crfsuite", "spacy_ner")
_CURVE_SENTENCES, _ALL_SENTENCES = (50, 200, 1000), 14_041
_PASSES = 7
_COSTS = {
    "tokens_per_second": "Tokens a second",
    "file_megabytes": "Model file, MB",
    "few_seconds": "Seconds to learn 200 sentences",
}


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


def cost() -> Record:
    """Each preset with its base and without, in turns. One epoch gives a model all its words, and so its speed."""
    documents, few_path, record = CONLL_2003.read("train"), data_path("few/conll2003-1.conll"), {}
    with TemporaryDirectory() as folder:
        for pair in (FAST, FAST_ALONE), (DEFAULT, DEFAULT_ALONE):
            for system in pair:
                options = {"preset": system.preset, "base": system.base}
                train(documents, "none", epochs=1, output=(model := Path(folder, system.name)), **options)
                few_seconds = seconds(partial(train, few_path, **options))
                record[system.name] = {"few_seconds": few_seconds, "file_megabytes": model.stat().st_size / MEGABYTE}
            passes = (partial(_tokens_per_second, system, Path(folder, system.name)) for system in pair)
            for system, speed in zip(pair, in_turns(_PASSES, median, *passes), strict=True):
                record[system.name]["tokens_per_second"] = speed
    return {"systems": record}


def _tokens_per_second(system: System, model: Path) -> float:
    return in_new_process(measure.tag, system, CONLL_2003, model)["tokens_per_second"]


def _draw(corpus: Corpus, count: int, seed: int) -> list[Document]:
    return random.Random(seed).sample(
        [each for document in corpus.read("train") for each in document.sentences()], count
    )


def runs(runner: Runner) -> Iterator[Run | Timing]:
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
    yield from (each for each in everything if each.key["study"] in runner.options.studies)
    if "cost" in runner.options.studies:
        yield Timing("base-cost", cost)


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
        "base-cost": by_processor(results.timings("base-cost"), _cost_table),
        "few": little_data("f1", 1),
        "few-calibration": little_data("calibration_error", 3),
        "english-tagger": table(["Test F1", "LOC", "ORG", "PER", "All three"], tagged),
        "spanish-base": table(["F1 with no base", "F1 with the base", "Minutes to pretrain"], in_spanish),
    }


def _cost_table(record: Record) -> str:
    def cell(preset: str, figure: str) -> str:
        based, alone = (record["systems"][name][figure] for name in (preset, f"{preset}-no-base"))
        return f"{based:,.0f} ({times(based / alone)})"

    return table(
        ["", *_COSTS.values()], ([each.title, *(cell(each.name, name) for name in _COSTS)] for each in (FAST, DEFAULT))
    )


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
