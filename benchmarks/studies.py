"""What little data, the head and outside knowledge do, and how true probabilities are."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.harness import Benchmark, Results, Run, Runner, names_from, table
from benchmarks.harness.data import CONLL_2003, CORPORA
from benchmarks.harness.product import calibration_error, f1, train, with_dev
from benchmarks.papers import resources
from benchmarks.peers import crfsuite, measure
from benchmarks.peers.systems import CRFSUITE, DEFAULT, FAST, System
from segcrf import Document

Cells = dict[str, float]

_FEW_SENTENCES = 200
_SUBWORDS = "google-bert/bert-base-cased"


class Trial(NamedTuple):
    """One training, which gives some cells of one row of a study's table.

    Attributes:
        name: Unique in its row.
        system: The preset or peer that it trains.
    """

    row: str
    name: str
    system: System
    cells: Callable[[], Cells]


def little_data(seed: int, cache: Path) -> Iterator[Trial]:
    def cells(system: System, **options: Any) -> Cells:
        few = _first_sentences(CONLL_2003.read("train"), _FEW_SENTENCES)
        with TemporaryDirectory() as folder:
            model = Path(folder, "model")
            if system == CRFSUITE:
                crfsuite.fit(few, model)
            else:
                train(few, output=model, preset=system.preset, seed=seed, **options)
            return {"Test F1": measure.accuracy(system, CONLL_2003, model)["f1"]}

    if not seed:
        yield Trial("CRFsuite", "", CRFSUITE, partial(cells, CRFSUITE))
    yield Trial("`default`", "", DEFAULT, partial(cells, DEFAULT))
    yield Trial(f"`default`, `--vectors {_SUBWORDS}`", "", DEFAULT, partial(cells, DEFAULT, vectors=_SUBWORDS))


def calibration(seed: int, cache: Path) -> Iterator[Trial]:
    def cells(preset: str) -> Cells:
        splits = CONLL_2003.splits()
        tagger = train(splits.train, splits.dev[::2], preset=preset, seed=seed)
        scored = {"Dev, left out of the fit": splits.dev[1::2], "Test": splits.test}
        return {title: calibration_error(gold, tagger.tag_many(gold)) for title, gold in scored.items()}

    for system in FAST, DEFAULT:
        yield Trial(system.title, "", system, partial(cells, system.preset))


def heads(seed: int, cache: Path) -> Iterator[Trial]:
    def cells(head: str, corpus: str) -> Cells:
        splits = with_dev(CORPORA[corpus].splits())
        tagger = train(splits.train, splits.dev, preset="fast", config={"head": {"kind": head}}, seed=seed)
        return {CORPORA[corpus].title: f1(tagger, splits.dev)}

    for corpus in "conll2003", "conll2000":
        for head in "low-rank", "full-rank", "pyramid":
            yield Trial(f"`{head}`", corpus, FAST, partial(cells, head, corpus))


def knowledge(seed: int, cache: Path) -> Iterator[Trial]:
    def cells(corpus: str, title: str, **reading: str) -> Cells:
        options = resources.knowledge(("emb", "rcv1", "gaz"), cache)
        splits = with_dev(CORPORA[corpus].splits(**reading))
        return {title: f1(train(splits.train, splits.dev, seed=seed, **options), splits.test)}

    for corpus, title, reading in (
        ("conll2003", "CoNLL-2003", {}),
        ("conll2000", "CoNLL-2000, with POS", {"columns": "token,pos,tag"}),
        ("wnut17", "WNUT-17", {}),
    ):
        yield Trial("`default` with all three", corpus, DEFAULT, partial(cells, corpus, title, **reading))


def _first_sentences(documents: list[Document], count: int) -> Iterator[Document]:
    """Keep them in their documents."""
    for document in documents:
        sentences = list(islice(document.sentences(), count))
        end = sum(map(len, sentences))
        spans = [span for span in document.spans if span.token_span[1] <= end]
        yield Document(document.tokens[:end], spans, document.sentence_starts[:count])
        if not (count := count - len(sentences)):
            return


STUDIES = {"little-data": little_data, "calibration": calibration, "heads": heads, "knowledge": knowledge}


def runs(runner: Runner) -> Iterator[Run]:
    for seed in range(runner.options.seeds):
        for study in runner.options.studies:
            for row, name, system, cells in STUDIES[study](seed, runner.cache):
                key = {"study": study, "row": row, "name": name, "seed": seed}
                yield Run("studies", key, lambda cells=cells: {"cells": cells()}, system.fingerprint)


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
