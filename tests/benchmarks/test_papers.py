import gzip
import random
import re
import shutil
from collections import Counter
from importlib import import_module
from operator import attrgetter
from types import SimpleNamespace

import pytest

from benchmarks.harness import Results, Runner, product
from benchmarks.harness.data import ROOT
from benchmarks.harness.pages import redraw
from benchmarks.papers import published, resources
from benchmarks.papers.__main__ import BENCHMARK
from benchmarks.papers.claims import CLAIMS, Comparison, judge, permutation_test, student_test
from benchmarks.papers.measure import Experiments
from benchmarks.papers.plan import (
    ENSEMBLES,
    WITH_BASE,
    Ensemble,
    Queries,
    Training,
    all_steps,
    by_name,
    outdated,
    select,
    training,
)
from benchmarks.papers.resources import GAZETTEERS
from segcrf.errors import SegcrfError

NAMES = {"PER": ["Mira Voss", "Ulf"], "LOC": ["Port Osk", "Tarn"], "ORG": ["Ell Mills"], "MISC": ["Oskan"]}


def sentences(count, seed):
    generator = random.Random(seed)
    for _ in range(count):
        label = generator.choice(list(NAMES))
        name = generator.choice(NAMES[label]).split()
        yield [("Nice", "O"), *((word, f"{'I' if place else 'B'}-{label}") for place, word in enumerate(name))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every file that the runner reads, in miniature."""
    folder = tmp_path_factory.mktemp("data")

    def write(name, text):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())

    def columns(row, seed=0):
        return "\n\n".join("\n".join(row.format(*token) for token in line) for line in sentences(20, seed))

    for seed, name in enumerate(["train.txt", "test.txt"]):
        write(f"conll2000/{name}", columns("{} NN {}", seed))
    for seed, name in enumerate(["train", "testa", "testb"]):
        write(f"conll2003/eng.{name}", columns("{} NN I-NP {}", seed))
    write("formats/uner-ewt-dev.iob2", columns("{}\t{}"))
    rows = ["Sentence #,Word,Tag", "1,Tarn,B-geo", ",Oskan,B-gpe", ",Ulf,B-per", ",Ell,B-org", ",went,O"]
    write("formats/gmb.csv", "\n".join(rows))
    for kind, (core, others, _) in GAZETTEERS.items():
        write(f"gazetteers/{core}.lst.gz", "\n".join(NAMES[kind]))
        for name in others:
            write(f"gazetteers/{name}.lst.gz", "Nice\nTarn (town)\nCategory:Things\n")
    for name in "bllip-1000", "rcv1-3200":
        write(f"clusters/{name}.paths.gz", "00\tMira\t1\n01\tTarn\t1\n1\tNice\t1\n")
    write("unlabelled/text.txt", "Nice Mira Voss\nNice Tarn\n")
    write("glove.txt", "mira 0.1 0.2\ntarn 0.3 -0.1\nnice -0.2 0.4\n")
    return folder


@pytest.fixture(autouse=True)
def environment(folder, monkeypatch):
    monkeypatch.setenv("SEGCRF_DATA", str(folder))
    monkeypatch.setenv("SEGCRF_GLOVE", str(folder / "glove.txt"))


def results_of(experiments):
    return {
        f"{name}/{seed}": {"name": f"{name}/{seed}", "seed": seed, "config": {}}
        | {"cpu_seconds": 1800, "processor": "a chip"}
        | {split: {"f1": f1, "precision": f1 + 1, "recall": f1 - 1} for split in ("dev", "test")}
        for name, runs in experiments.items()
        for seed, f1 in enumerate(runs, 1)
    }


def test_every_published_figure_and_claim_has_its_runs():
    trainings = [run for run in all_steps() if isinstance(run, Training)]
    seeds = Counter(run.name.rpartition("/")[0] for run in trainings)
    repeats = dict.fromkeys([*ENSEMBLES, *published.NEUROCRF], 10)
    repeats |= dict.fromkeys([*published.WITHOUT_DROPOUT, *WITH_BASE], 3)
    assert seeds == dict.fromkeys([*published.F1, "grsemi/ner/own"], 1) | repeats
    assert {name for claim in CLAIMS.values() for comparison in claim for name in comparison[:2]} <= set(seeds)
    distinct = {
        (product.preset_toml(run.preset, run.settings), run.corpus, run.knowledge, run.seed) for run in trainings
    }
    assert len(distinct) == len(trainings)


def test_runs_are_done_in_the_order_asked_for():
    chosen = select(all_steps(), ["scalar/ner/*", "grsemi/ner/none/1", "scalar/*"])
    names = ["scalar/ner/emb+rcv1/1", "scalar/ner/emb+rcv1+gaz/1", "grsemi/ner/none/1", "scalar/chunking/emb+nyt/1"]
    assert [run.name for run in chosen] == names
    with pytest.raises(SegcrfError, match="Did you mean 'grsemi/ner/none/1'"):
        select(all_steps(), ["grsemi/ner/non/1"])


def test_the_permutation_test_counts_both_tails_and_ties():
    assert permutation_test([94.1, 94.2, 94.3], [94.4, 94.5, 94.6]) == pytest.approx(2 / 20)
    assert permutation_test([0.1, 0.3], [0.2, 0.4]) == pytest.approx(4 / 6)
    assert permutation_test([88.1] * 3, [88.1] * 4) == 1


@pytest.mark.parametrize(("freedom", "t", "chance"), [(1, 1, 0.5), (4, 2.776, 0.05), (18, 2.878, 0.01), (9, 0, 1)])
def test_students_test_gives_the_chances_in_printed_tables(freedom, t, chance):
    groups = [[0, 1]] * freedom  # A variance of 1/2, so the difference of two single runs has a standard error of 1.
    assert student_test([t], [0], groups) == pytest.approx(chance, rel=2e-3)


@pytest.mark.parametrize(
    ("first", "second", "gain", "verdict"),
    [
        ([], [80], True, "not run"),
        ([90], [80], True, "noise not yet measured"),
        ([84.0], [79, 79, 80, 81, 81], True, "held"),
        ([82.0], [79, 79, 80, 81, 81], True, "within the noise"),
        ([76.0], [79, 79, 80, 81, 81], True, "failed"),
        ([82.1, 82.2, 82.3, 82.4], [79, 79, 80, 81, 81], True, "held"),
        ([82.1, 82.2, 82.3, 82.4], [79, 79, 80, 81, 81], False, "failed"),
        ([79.5, 80.5, 81.5, 80.0], [79, 79, 80, 81, 81], False, "within the noise"),
        ([76.0], [79, 79, 80, 81, 81], False, "held"),
        ([80.1, 80.4, 80.7], [79.7, 80.0, 80.3], True, "within the noise"),
        ([81.1, 81.4, 81.7], [79.7, 80.0, 80.3], True, "held"),
    ],
)
def test_a_claim_is_judged_against_the_noise_between_seeds(first, second, gain, verdict):
    results = results_of({"grsemi/ner/emb": first, "grsemi/ner/none": second})
    assert judge(results, Comparison("grsemi/ner/emb", "grsemi/ner/none", gain=gain)).verdict == verdict


def test_the_page_shows_each_result_beside_the_published_one(results, tmp_path):
    records = results_of({"grsemi/ner/none": [85, 86, 87], "grsemi/ner/gaz": [88.5], "full-rank/ner/emb": [88, 89]})
    for record in records.values():
        results.add_run("papers", record)
    docs = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "README.md", tmp_path)
    page, chart = docs / "papers.md", docs / "images" / "neurocrf-precision-recall.svg"
    redraw(results, tmp_path)
    text, plot = page.read_text(encoding="utf-8"), chart.read_bytes()
    assert "| None | 93.92 | not run | 84.66 | 85.00 |\n" in text
    assert "| Gaz |  |  | 87.94 | 88.50 |\n" in text
    assert "| CoNLL-2003, None | 84.66 | not run | 86.00 ± 1.00, 3 runs |\n" in text
    assert "| Maximum | not run (94.54) | not run (94.68) | not run (88.81) | 89.00 (88.99) |\n" in text
    assert "| `grsemi/ner/gaz` above `grsemi/ner/none` | +3.28 | +2.50 |" in text
    assert "3.0 core-hours on a chip" in text
    redraw(results, tmp_path)
    assert (page.read_text(encoding="utf-8"), chart.read_bytes()) == (text, plot)


def test_the_command_says_when_a_run_had_other_settings(launch, results, capsys):
    records = results_of({"grsemi/ner/none": [85, 86], "low-rank/ner/emb": [88, 89]})
    records["grsemi/ner/none/1"]["config"] = {"head": {"max_length": 10}, "features": {"vector_deviation": 2.0}}
    records["grsemi/ner/none/2"]["config"] = {"head": {"window": 1}}
    for record in records.values():
        results.add_run("papers", record)
    launch(BENCHMARK, "--draw")
    assert re.findall(r"(\S+) was run with other", capsys.readouterr().err) == ["grsemi/ner/none/2"]


def test_the_papers_presets_are_those_of_the_published_runs():
    records = by_name(Results())
    assert records
    assert not outdated(records)


def test_the_code_named_beside_each_equation_exists():
    named = re.findall(r"`([\w/]+)\.py`, `([\w.]+)`", (ROOT / "docs" / "papers.md").read_text(encoding="utf-8"))
    assert len(named) > 5
    for path, name in named:
        assert callable(attrgetter(name)(import_module(f"segcrf.{path.replace('/', '.')}")))


def test_gazetteers_lose_other_kinds_and_false_positives(tmp_path):
    files = resources.knowledge(("gaz",), tmp_path)["gazetteers"]
    assert {kind: path.read_text().splitlines() for kind, path in files.items()} == NAMES


def test_only_the_second_paper_holds_out_chunking_data():
    whole, cut = (resources.splits(training(f"{model}/chunking/emb").corpus) for model in ("grsemi", "low-rank"))
    assert (whole.dev, len(cut.dev)) == ([], 4)
    assert cut.train + cut.dev == whole.train


def test_runs_are_recorded_drawn_and_not_repeated(launch, results, capsys):
    names = ["scalar/ner/emb+rcv1+gaz/1", "bilstm/chunking/none/1", "full-rank/chunking/emb/2", "grsemi/ner/own/1"]
    launch(BENCHMARK, *names)
    records = by_name(results)
    assert list(records) == names
    assert not outdated(records)
    scalar, bilstm, full_rank, _ = records.values()
    assert (scalar["config"]["head"]["gates"], bilstm["dev"], full_rank["seed"]) == ("scalar", None, 2)
    assert scalar["test"]["f1"] > 50
    assert f"| 90.54 | {scalar['test']['f1']:.2f} |" in capsys.readouterr().out
    recorded = (results.folder / "papers.jsonl").read_text()
    assert "Mira" not in recorded
    launch(BENCHMARK, *names)
    assert (results.folder / "papers.jsonl").read_text() == recorded
    launch(BENCHMARK, "--list", "full-rank/chunking/emb/[12]")
    assert capsys.readouterr().out.endswith("to do full-rank/chunking/emb/1\ndone  full-rank/chunking/emb/2\n")


def test_a_missing_input_stops_only_the_runs_that_need_it(launch, results, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SEGCRF_GLOVE", str(tmp_path / "absent"))
    with pytest.raises(SystemExit, match="2"):
        launch(BENCHMARK, "window/ner/emb/1", "window/ner/none/1")
    assert "1 of 2 runs failed" in capsys.readouterr().err
    assert list(by_name(results)) == ["window/ner/none/1"]


def test_a_member_whose_model_has_gone_is_trained_again(results, tmp_path):
    runner = Runner(SimpleNamespace(threads=1), results, tmp_path)
    experiments = Experiments(runner)
    first, second = (training("grsemi/chunking/none", seed) for seed in (1, 2))
    pair = experiments.run(Ensemble("pair", (first, second)))
    runner.finish(pair)
    experiments.model_path(first).unlink()
    runner.finish(experiments.run(Queries("queries", (first,), ("Mira Voss",))))
    runner.finish(pair, again=True)
    recorded = (results.folder / "papers.jsonl").read_text()
    assert [recorded.count(f'"name": "{name}"') for name in (first.name, second.name, "pair")] == [2, 1, 2]
    records = by_name(results)
    assert records["pair"]["test"]["f1"] > 50
    assert all(found["Mira Voss"] for found in records["queries"]["neighbours"].values())
