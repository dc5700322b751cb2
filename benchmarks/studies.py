"""What going on from a model, the head and outside knowledge do, and how true probabilities are."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import mean

import segcrf
from benchmarks.harness import Benchmark, Results, Run, Runner, table
from benchmarks.harness.data import CONLL_2003, CORPORA, Splits, data_path
from benchmarks.harness.product import calibration_error, f1, train, with_dev
from benchmarks.harness.runner import names_from
from benchmarks.papers import resources
from benchmarks.peers.systems import DEFAULT, DEFAULT_ALONE, FAST, FAST_ALONE, System
from segcrf import Document

Cells = dict[str, float]

STUDIES = ("going-on", "calibration", "heads", "knowledge")
_NEW_LABEL = "F1 of the new label"
_DRUGS = [
    "aspirin",
    "atenolol",
    "codeine",
    "digoxin",
    "heparin",
    "ibuprofen",
    "insulin",
    "lisinopril",
    "metformin",
    "morphine",
    "naproxen",
    "omeprazole",
    "prednisone",
    "sertraline",
    "tramadol",
    "warfarin",
]


def going_on(new_data: Callable[[random.Random], Splits], system: System, seed: int) -> Cells:
    initial, new, test = _news_model(system.preset, seed), new_data(random.Random(seed)), CONLL_2003.read("test")
    tagger = train(new.train, init=initial, seed=seed)
    before, after = (segcrf.evaluate(test, each.tag_many(test)).labels for each in (initial, tagger))
    cells = {"Most F1 lost by an old label": max(before[label].f1 - after[label].f1 for label in initial.labels)}
    for label in set(tagger.labels) - set(initial.labels):
        cells[_NEW_LABEL] = segcrf.evaluate(new.test, tagger.tag_many(new.test)).labels[label].f1
    return cells


@cache
def _news_model(preset: str, seed: int) -> segcrf.Tagger:
    return train(CONLL_2003.read("train"), CONLL_2003.read("dev"), preset=preset, seed=seed)


def _dev_sentences(count: int, draw: random.Random) -> Splits:
    """In a row, so that they are on few topics, from one that has a span."""
    sentences = [sentence for document in CONLL_2003.read("dev") for sentence in document.sentences()]
    first = draw.choice([place for place, sentence in enumerate(sentences[:-count]) if sentence.spans])
    return Splits(sentences[first : first + count], [], [])


def _prescriptions(draw: random.Random) -> Splits:
    """The drugs of the test part are new."""

    def sentence(drugs: list[str]) -> Document:
        start, drug = f"Take {draw.choice([5, 10, 20, 50])} mg of ", draw.choice(drugs)
        end = draw.choice(["daily", "twice a day", "at night"])
        return Document.from_text(f"{start}{drug} {end}.", [(len(start), len(start + drug), "DRUG")])

    return Splits([sentence(_DRUGS[::2]) for _ in range(40)], [], [sentence(_DRUGS[1::2]) for _ in range(100)])


def _diseases(draw: random.Random) -> Splits:
    few = list(segcrf.read(data_path(f"few/ncbi-{draw.randint(1, 3)}.conll")))
    return Splits(few, [], CORPORA["ncbi-disease"].read("test"))


def calibration(system: System, seed: int) -> Cells:
    splits = CONLL_2003.splits()
    tagger = train(splits.train, splits.dev[::2], preset=system.preset, seed=seed)
    scored = {"Dev, left out of the fit": splits.dev[1::2], "Test": splits.test}
    return {title: calibration_error(gold, tagger.tag_many(gold)) for title, gold in scored.items()}


def heads(head: str, corpus: str, system: System, seed: int) -> Cells:
    splits = with_dev(CORPORA[corpus].splits())
    tagger = train(
        splits.train, splits.dev, preset=system.preset, base=system.base, config={"head": {"kind": head}}, seed=seed
    )
    return {CORPORA[corpus].title: f1(tagger, splits.dev)}


def knowledge(corpus: str, folder: Path, system: System, seed: int) -> Cells:
    options, pos = resources.knowledge(("emb", "rcv1", "gaz"), folder), corpus == "conll2000"
    splits = with_dev(CORPORA[corpus].splits(**{"columns": "token,pos,tag"} if pos else {}))
    tagger = train(splits.train, splits.dev, preset=system.preset, seed=seed, **options)
    return {"CoNLL-2000, with POS" if pos else CORPORA[corpus].title: f1(tagger, splits.test)}


def runs(runner: Runner) -> Iterator[Run]:
    # A study, a row of its table, a name that is unique in that row, what is trained, and what gives the cells.
    trials = [("calibration", system.title, "", system, calibration) for system in (FAST, DEFAULT)]
    new_data = {
        "One sentence of the dev set": partial(_dev_sentences, 1),
        "40 of its sentences in a row": partial(_dev_sentences, 40),
        "40 like `Take 5 mg of aspirin daily.`, with the new label DRUG": _prescriptions,
        "200 of NCBI, with the new label Disease": _diseases,
    }
    trials += (("going-on", row, "", FAST, partial(going_on, draw)) for row, draw in new_data.items())
    for corpus, head in product(("conll2003", "conll2000"), ("low-rank", "full-rank", "pyramid")):
        trials.append(("heads", f"`{head}`", corpus, FAST_ALONE, partial(heads, head, corpus)))
    for corpus in "conll2003", "conll2000", "wnut17":
        cells = partial(knowledge, corpus, runner.cache)
        trials.append(("knowledge", "`default` with all three", corpus, DEFAULT_ALONE, cells))
    for seed, (study, row, name, system, cells) in product(range(runner.options.seeds), trials):
        if study in runner.options.studies:
            key, work = {"study": study, "row": row, "name": name, "seed": seed}, partial(cells, system, seed)
            yield Run("studies", key, lambda work=work: {"cells": work()}, system.fingerprint)


def tables(results: Results) -> dict[str, str]:
    def cell(column: str, values: list[float]) -> str:
        if not values:
            return "" if column == _NEW_LABEL else "not run"
        return f"{mean(values):.{3 if max(values) < 1 and 'F1' not in column else 1}f}"

    def draw(study: str) -> str:
        rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for record in results.runs("studies", by=("row", "name", "seed"), study=study):
            for column, value in record["cells"].items():
                rows[record["row"]][column].append(value)
        columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
        return table(
            ["", *columns], ([row, *(cell(each, cells[each]) for each in columns)] for row, cells in rows.items())
        )

    return {f"study-{study}": draw(study) for study in STUDIES}


FLAGS = {"--studies": names_from(STUDIES), "--seeds": {"type": int, "default": 3}}
BENCHMARK = Benchmark(__doc__, runs, tables, FLAGS, cache=resources.CACHE)

if __name__ == "__main__":
    BENCHMARK.main()
