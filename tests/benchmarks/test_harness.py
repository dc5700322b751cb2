import os
import re
import shutil
import sys
from functools import partial
from operator import itemgetter
from pathlib import Path

import pytest

import segcrf
from benchmarks import partial_labels, raw_text, studies
from benchmarks.harness import Benchmark, Results, Run, Runner, product
from benchmarks.harness.pages import drawn_pages
from benchmarks.harness.processes import in_new_process, peak_megabytes
from segcrf import SegcrfError
from tests.corpora import people_and_places
from tests.manual import ROOT, examples


def offering(*runs):
    return Benchmark("", lambda runner: runs, lambda results: {})


@pytest.fixture
def manual(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    return Path(shutil.copy(ROOT / "README.md", tmp_path)).parent


def test_every_page_shows_the_recorded_results():
    for page, text in drawn_pages(Results()).items():
        assert page.read_text(encoding="utf-8") == text, f"{page.name} is out of date: run `python -m benchmarks`"


def test_drawing_restores_a_figure_that_was_changed(manual):
    right = (readme := manual / "README.md").read_text(encoding="utf-8")
    wrong = re.sub(r"test F1 \| \d+", "test F1 | 100", right)
    assert wrong != right
    readme.write_text(wrong, encoding="utf-8")
    assert drawn_pages(Results(), manual)[readme] == right


@pytest.mark.parametrize(("old", "new"), [("<!-- /headline -->", ""), ("headline -->", "unheard-of -->")])
def test_a_table_needs_its_markers_and_markers_their_table(manual, old, new):
    readme = manual / "README.md"
    readme.write_text(readme.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(SegcrfError, match=f"'headline'.*{new[:10]}"):
        drawn_pages(Results(), manual)


def test_pages_can_be_drawn_before_anything_is_measured(manual, results):
    assert "<!-- headline -->\n\nNot measured." in drawn_pages(results, manual)[manual / "README.md"]


def test_a_run_is_repeated_only_for_new_settings_or_on_request(launch, results, capsys):
    numbers = iter(range(10))

    def number_after(settings, *flags):
        launch(offering(Run("count", {"seed": 7}, lambda: {"number": next(numbers)}, settings)), *flags)
        (record,) = results.runs("count", by=("seed",))
        return record["number"]

    assert [number_after("a"), number_after("a"), number_after("a", "--again"), number_after("b")] == [0, 0, 1, 2]
    assert number_after("c", "--list") == 2
    assert capsys.readouterr().out.endswith("to do 7\n")
    assert results.run("count")["processor"]


def test_each_processor_keeps_its_last_timing(launch, results, monkeypatch):
    race = Benchmark.timing("", "race", lambda speed: {"speed": speed}, itemgetter("speed"), {"--top-speed": {}})
    for processor, speed in ("znver5", 1), ("apple-m1", 2), ("apple-m1", 3):
        monkeypatch.setattr("benchmarks.harness.runner.processor", lambda name=processor: name)
        launch(race, "--top-speed", speed)
    assert race.tables(results)["race"].split("\n\n") == ["On AMD Zen 5:", "1", "On apple-m1:", "3"]


def test_a_run_that_another_runner_holds_is_left_to_it(launch, results, tmp_path):
    held, free = (Run("count", {"seed": seed}, dict) for seed in (1, 2))
    with Runner(None, results, tmp_path / "cache").claim(held, wait=False):
        launch(offering(held, free))
    assert [record["seed"] for record in results.runs("count", by=("seed",))] == [2]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_new_process_has_a_peak_of_its_own():
    ballast = b"x" * 100_000_000
    assert in_new_process(os.getpid) != os.getpid()
    assert in_new_process(peak_megabytes) < len(ballast) / 1e6 < peak_megabytes()


@pytest.mark.usefixtures("ctrl_c_after_an_epoch")
def test_an_interrupted_training_gives_no_result():
    with pytest.raises(KeyboardInterrupt):
        product.train(people_and_places(), "none", preset="fast", epochs=3)


@pytest.mark.usefixtures("tiny_corpora")
def test_the_manuals_example_runs(launch, capsys):
    names = {"__name__": "epochs"}
    exec(dict(examples(ROOT / "docs" / "benchmarks.md"))["py"], names)
    launch(names["BENCHMARK"])
    assert re.findall(r"\| (\d) \| \d+\.\d \|", capsys.readouterr().out) == ["1", "4"]


@pytest.mark.usefixtures("tiny_corpora")
@pytest.mark.parametrize(
    ("module", "arguments", "row"),
    [
        (partial_labels, [], r"\| All labels \| (9\d|100)\.\d \|"),
        (raw_text, ["--seeds", 1], r"scored on \| 1 \| (9\d|100)\.\d\d \|"),
        (studies, ["--seeds", 1, "--studies", "calibration"], r"\| `default` \| 0\.\d+ \| 0\.\d+ \|"),
    ],
)
def test_a_benchmark_draws_what_it_records(launch, capsys, monkeypatch, module, arguments, row):
    monkeypatch.setattr("segcrf.train", partial(segcrf.train, epochs=8))
    launch(module.BENCHMARK, *arguments)
    assert re.search(row, capsys.readouterr().out)
