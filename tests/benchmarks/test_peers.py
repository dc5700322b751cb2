import sys
from dataclasses import replace

import pytest

from benchmarks.harness import product
from benchmarks.harness.pages import HEADLINE_PROCESSOR
from benchmarks.peers.__main__ import BENCHMARK
from benchmarks.peers.systems import DEFAULT, FAST, SYSTEMS, TIMED_CORPUS
from benchmarks.peers.tables import charts, tables

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="measures memory through /proc")

QUICK = replace(FAST, options=lambda: ("--epochs", "6"), seeds=2)


@pytest.fixture
def calls(monkeypatch):
    """Measure in this process, which is quicker, and list each measurement with its system."""
    calls = []

    def here(function, system, *arguments):
        calls.append((function.__name__, system.name))
        return function(system, *arguments)

    monkeypatch.setattr("benchmarks.peers.stages.in_new_process", here)
    return calls


@pytest.fixture
def peers(launch, calls, tiny_corpora, monkeypatch):
    def peers(stages, *systems, flags=()):
        for system in systems:
            monkeypatch.setitem(SYSTEMS, system.name, system)
        names = ",".join(system.name for system in systems)
        launch(BENCHMARK, "--only", stages, "--systems", names, "--corpora", TIMED_CORPUS, *flags)

    return peers


def test_each_run_is_trained_and_scored_once(peers, calls, results):
    for _ in range(2):
        peers("accuracy", SYSTEMS["crfsuite"], QUICK)
    scores = results.runs("accuracy", by=("system", "seed"))
    assert [(each["system"], each["seed"]) for each in scores] == [("crfsuite", 0), ("fast", 0), ("fast", 1)]
    assert [function for function, _ in calls] == ["train", "accuracy"] * 3
    assert all(each["f1"] > 90 for each in scores)


def test_repeating_replaces_a_kept_model_once(peers, calls):
    peers("accuracy", SYSTEMS["crfsuite"])
    calls.clear()
    peers("accuracy,tagging", SYSTEMS["crfsuite"], flags=["--again"])
    assert [function for function, _ in calls if function != "tag"] == ["train", "accuracy"]


def test_a_student_is_trained_after_its_teacher(peers, calls, tmp_path):
    (text := tmp_path / "text").write_text("Zelda Quorn flew to Lisbon .\n" * 20)
    student = replace(SYSTEMS["distilled"], teacher=QUICK, options=lambda: ("--epochs", "2", "--unlabelled", text))
    peers("accuracy", student)
    assert calls == [("train", "fast"), ("train", "distilled"), ("accuracy", "distilled")]
    assert student.fingerprint not in (FAST.fingerprint, replace(student, teacher=DEFAULT).fingerprint)


def test_a_students_missing_file_is_found_before_its_teacher_trains(peers, calls, capsys):
    with pytest.raises(SystemExit):
        peers("accuracy", SYSTEMS["distilled"])
    assert "Set SEGCRF_DATA" in capsys.readouterr().err
    assert not calls


@pytest.mark.usefixtures("ctrl_c_after_an_epoch")
def test_an_interrupted_model_is_finished_before_it_is_scored(peers, results, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        peers("training", QUICK)
    assert not results.timings("training")
    (model,) = tmp_path.glob("cache/fast-*-0")
    assert product.describe(model)["stopped"] == "interrupted"
    peers("accuracy", replace(QUICK, seeds=1))
    assert product.describe(model)["stopped"] != "interrupted"


def test_a_timing_has_crfsuite_and_an_earlier_row_keeps_its_own(peers, calls, results, monkeypatch):
    for module in "harness.runner", "peers.stages":
        monkeypatch.setattr(f"benchmarks.{module}.processor", lambda: HEADLINE_PROCESSOR)
    peers("accuracy,tagging", replace(QUICK, slow=True, seeds=1))
    assert calls.count(("tag", "crfsuite")) > calls.count(("tag", "fast")) == 1
    assert [text.get_text() for text in charts(results)["frontier"].axes[0].texts] == ["segcrf fast"]
    first = results.timings("tagging")[HEADLINE_PROCESSOR]
    peers("tagging", SYSTEMS["crfsuite"])
    later = results.timings("tagging")[HEADLINE_PROCESSOR]["systems"]
    assert later["fast"] == first["systems"]["fast"] | {"commit": first["commit"], "peer": first["systems"]["crfsuite"]}
    assert later["crfsuite"] != first["systems"]["crfsuite"]


def test_a_ratio_is_to_crfsuite_on_the_same_processor(results):
    for processor, speeds in {
        HEADLINE_PROCESSOR: {"crfsuite": 1000, "bert": 4},
        "a": {"crfsuite": 8, "fast": 48},
    }.items():
        figures = {name: {"tokens_per_second": speed, "sentence_microseconds": 1} for name, speed in speeds.items()}
        results.set_timing("tagging", processor, {"systems": figures})
    drawn = tables(results)
    assert "| CRFsuite | 1,000 | 1 |\n| BERT | 4 (1/250×) |" in drawn["tagging"]
    assert "| CRFsuite | 8 | 1 |\n| `fast` | 48 (6.00×) |" in drawn["tagging"]
    assert "| Tagging speed, in batches | 1.00× | 1/250× |\n" in drawn["headline"]


def test_the_last_run_of_each_seed_is_shown_whatever_its_settings(results):
    for seed, f1 in (1, 5), (0, 80), (1, 82):
        results.add_run(
            "accuracy", {"system": "fast", "corpus": TIMED_CORPUS, "seed": seed, "settings": "old", "f1": f1}
        )
    assert tables(results)["accuracy"].splitlines()[2:] == ["| `fast` | 81.0 (80.0, 82.0) |  |  |  |  |"]


def test_an_unknown_system_is_refused(launch, capsys):
    with pytest.raises(SystemExit):
        launch(BENCHMARK, "--systems", "fast,quick")
    assert "'quick' is not one of crfsuite, fast" in capsys.readouterr().err
