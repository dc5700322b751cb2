import json
from dataclasses import replace
from pathlib import Path

import pytest

import segcrf
from benchmarks.corpora import RESULTS, Corpus
from benchmarks.peers import chart, measure, tables
from benchmarks.peers.__main__ import parse
from benchmarks.peers.stages import Benchmark
from benchmarks.peers.systems import CRFSUITE, DEFAULT, FAST, SYSTEMS, TIMED_CORPUS
from segcrf.tagging import runtime_of
from segcrf.training.loop import Trainer
from tests.corpora import people_and_places, write_columns

QUICK = replace(FAST, options=("--epochs", "6"), seeds=2)
RECORDED = Benchmark([], {}, Path(), RESULTS)


@pytest.fixture
def calls(monkeypatch):
    """Measure in this process, which is quicker, and list each measurement with its system."""
    calls = []

    def here(function, system, *arguments):
        calls.append((function.__name__, system.name))
        return function(system, *arguments)

    monkeypatch.setattr(measure, "in_new_process", here)
    return calls


@pytest.fixture
def benchmark(tmp_path, calls):
    files = [tmp_path / f"{split}.conll" for split in ("train", "dev", "test")]
    for seed, file in enumerate(files):
        write_columns(file, people_and_places(seed=seed))
    return lambda *systems: Benchmark(systems, {TIMED_CORPUS: Corpus("Tiny", *files)}, tmp_path, tmp_path)


def test_each_run_is_trained_and_scored_once(benchmark, calls):
    for _ in range(2):
        benchmark(CRFSUITE, QUICK).score([TIMED_CORPUS])
    scores = benchmark().scores()
    assert [(each["system"], each["seed"]) for each in scores] == [("crfsuite", 0), ("fast", 0), ("fast", 1)]
    assert [function for function, _ in calls] == ["train", "accuracy"] * 3
    assert all(each["f1"] > 90 for each in scores)


def test_a_student_is_trained_after_its_teacher(benchmark, calls, tmp_path):
    (tmp_path / "text").write_text("Zelda Quorn flew to Lisbon .\n" * 20)
    student = replace(SYSTEMS["distilled"], teacher=QUICK, options=("--epochs", "2", "--unlabelled", tmp_path / "text"))
    benchmark(student).score([TIMED_CORPUS])
    assert calls == [("train", "fast"), ("train", "distilled"), ("accuracy", "distilled")]
    assert student.fingerprint not in (FAST.fingerprint, replace(student, teacher=DEFAULT).fingerprint)


def test_an_interrupted_model_is_finished_before_it_is_scored(benchmark, tmp_path, monkeypatch):
    close_epoch = Trainer._close_epoch

    def interrupt(trainer, loss):
        close_epoch(trainer, loss)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_close_epoch", interrupt)
        with pytest.raises(SystemExit):
            benchmark(QUICK).time_training()
    assert not benchmark().timings()
    (model,) = tmp_path.glob("fast-*-0")
    assert runtime_of(segcrf.load(model)).model.members[0].summary.stopped == "interrupted"
    benchmark(replace(QUICK, seeds=1)).score([TIMED_CORPUS])
    assert runtime_of(segcrf.load(model)).model.members[0].summary.stopped != "interrupted"


def test_a_timing_has_crfsuite_and_no_figure_from_an_earlier_run(benchmark, calls, tmp_path):
    benchmark(replace(QUICK, slow=True)).time_tagging()
    assert calls.count(("tag", "crfsuite")) > calls.count(("tag", "fast")) == 1
    benchmark(CRFSUITE, replace(QUICK, seeds=1)).score([TIMED_CORPUS])
    chart.draw(tables.frontier(benchmark().scores(), benchmark().timings()), tmp_path / "chart.svg")
    assert "segcrf fast" in (tmp_path / "chart.svg").read_text()
    benchmark().time_tagging()
    assert list(benchmark().timings()["tagging"]["systems"]) == ["crfsuite"]


def test_tables_give_ratios_and_means_and_leave_out_other_settings():
    stage = {"systems": {"crfsuite": {"tokens_per_second": 1000}, "bert": {"tokens_per_second": 4}}}
    assert tables.timings(stage).splitlines()[2:] == ["| CRFsuite | 1,000 |", "| BERT | 4 (1/250×) |"]
    run = {"system": "fast", "corpus": TIMED_CORPUS, "settings": FAST.fingerprint}
    records = [run | {"seed": 1, "f1": 82}, run | {"seed": 0, "f1": 80}, run | {"seed": 2, "f1": 1, "settings": "old"}]
    assert tables.accuracy(records).splitlines()[2:] == ["| `fast` | 81.0 (80.0, 82.0) |  |  |  |  |"]


def test_an_unknown_system_is_refused(capsys):
    with pytest.raises(SystemExit):
        parse(["--systems", "fast,quick"])
    assert "'quick' is not one of crfsuite, fast" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["accuracy.jsonl", "studies.jsonl"])
def test_the_recorded_runs_have_the_presets_of_today(name):
    records = list(map(json.loads, (RESULTS / name).read_text().splitlines()))
    assert [each["settings"] for each in records] == [SYSTEMS[each["system"]].fingerprint for each in records]


def test_the_page_shows_the_recorded_figures():
    page = (Path(__file__).parents[2] / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    scores = RECORDED.scores()
    for table in tables.accuracy(scores), tables.robustness(scores), *map(tables.timings, RECORDED.timings().values()):
        assert table in page
