"""What little data, the head and outside knowledge do, and how true probabilities are."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness import Benchmark, Results, Run, Runner, table
from benchmarks.harness.data import CONLL_2003, CORPORA
from benchmarks.harness.product import calibration_error, f1, train, with_dev
from benchmarks.harness.runner import names_from
from benchmarks.papers import resources
from benchmarks.peers import crfsuite, measure
from benchmarks.peers.systems import CRFSUITE, DEFAULT, FAST, System
from segcrf import Document

Cells = dict[str, float]

STUDIES = ("little-data", "calibration", "heads", "knowledge")
_FEW_SENTENCES = 200
_SUBWORDS = "google-bert/bert-base-cased"


def little_data(system: System, seed: int, **options: Any) -> Cells:
    few = _first_sentences(CONLL_2003.read("train"), _FEW_SENTENCES)
    with TemporaryDirectory() as folder:
        model = Path(folder, "model")
        if system == CRFSUITE:
            crfsuite.fit(few, model)
        else:
            train(few, output=model, preset=system.preset, seed=seed, **options)
        return {"Test F1": measure.accuracy(system, CONLL_2003, model)["f1"]}


def calibration(system: System, seed: int) -> Cells:
    splits = CONLL_2003.splits()
    tagger = train(splits.train, splits.dev[::2], preset=system.preset, seed=seed)
    scored = {"Dev, left out of the fit": splits.dev[1::2], "Test": splits.test}
    return {title: calibration_error(gold, tagger.tag_many(gold)) for title, gold in scored.items()}


def heads(head: str, corpus: str, system: System, seed: int) -> Cells:
    splits = with_dev(CORPORA[corpus].splits())
    tagger = train(splits.train, splits.dev, preset=system.preset, config={"head": {"kind": head}}, seed=seed)
    return {CORPORA[corpus].title: f1(tagger, splits.dev)}


def knowledge(corpus: str, cache: Path, system: System, seed: int) -> Cells:
    options, pos = resources.knowledge(("emb", "rcv1", "gaz"), cache), corpus == "conll2000"
    splits = with_dev(CORPORA[corpus].splits(**{"columns": "token,pos,tag"} if pos else {}))
    tagger = train(splits.train, splits.dev, preset=system.preset, seed=seed, **options)
    return {"CoNLL-2000, with POS" if pos else CORPORA[corpus].title: f1(tagger, splits.test)}


def _first_sentences(documents: list[Document], count: int) -> Iterator[Document]:
    """Keep them in their documents."""
    for document in documents:
        sentences = list(islice(document.sentences(), count))
        end = sum(map(len, sentences))
        spans = [span for span in document.spans if span.token_span[1] <= end]
        yield Document(document.tokens[:end], spans, document.sentence_starts[:count])
        if not (count := count - len(sentences)):
            return


def runs(runner: Runner) -> Iterator[Run]:
    # A study, a row of its table, a name that is unique in that row, what is trained, and what gives the cells.
    trials = [
        *(("little-data", system.title, "", system, little_data) for system in (CRFSUITE, DEFAULT)),
        ("little-data", f"`default`, `--vectors {_SUBWORDS}`", "", DEFAULT, partial(little_data, vectors=_SUBWORDS)),
        *(("calibration", system.title, "", system, calibration) for system in (FAST, DEFAULT)),
    ]
    for corpus, head in product(("conll2003", "conll2000"), ("low-rank", "full-rank", "pyramid")):
        trials.append(("heads", f"`{head}`", corpus, FAST, partial(heads, head, corpus)))
    for corpus in "conll2003", "conll2000", "wnut17":
        cells = partial(knowledge, corpus, runner.cache)
        trials.append(("knowledge", "`default` with all three", corpus, DEFAULT, cells))
    for seed, (study, row, name, system, cells) in product(range(runner.options.seeds), trials):
        if study in runner.options.studies and (system.preset or not seed):
            key, work = {"study": study, "row": row, "name": name, "seed": seed}, partial(cells, system, seed)
            yield Run("studies", key, lambda work=work: {"cells": work()}, system.fingerprint)


def tables(results: Results) -> dict[str, str]:
    def cell(values: list[float]) -> str:
        return f"{mean(values):.{3 if max(values) < 1 else 1}f}" if values else "not run"

    def draw(study: str) -> str:
        rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for record in results.runs("studies", by=("row", "name", "seed"), study=study):
            for column, value in record["cells"].items():
                rows[record["row"]][column].append(value)
        columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
        return table(["", *columns], ([row, *(cell(cells[each]) for each in columns)] for row, cells in rows.items()))

    return {f"study-{study}": draw(study) for study in STUDIES}


FLAGS = {"--studies": names_from(STUDIES), "--seeds": {"type": int, "default": 3}}
BENCHMARK = Benchmark(__doc__, runs, tables, FLAGS, cache=resources.CACHE)

if __name__ == "__main__":
    BENCHMARK.main()
