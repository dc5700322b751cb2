import logging
import signal

import pytest

from benchmarks.harness import Results
from benchmarks.harness.data import CORPORA, Splits
from tests.corpora import people_and_places, write_columns


@pytest.fixture
def results(tmp_path):
    return Results(tmp_path / "results")


@pytest.fixture
def launch(results, tmp_path):
    """Run a benchmark's command, with scratch folders."""

    def launch(benchmark, *arguments):
        benchmark.main(list(map(str, [*arguments, "--results", results.folder, "--cache", tmp_path / "cache"])))

    return launch


@pytest.fixture
def tiny_corpora(tmp_path, monkeypatch):
    for corpus in CORPORA.values():
        (folder := tmp_path / "data" / corpus.folder).mkdir(parents=True)
        for seed, name in enumerate(getattr(corpus, split) for split in Splits._fields):
            if name:
                write_columns(folder / name, people_and_places(seed=seed))
    monkeypatch.setenv("SEGCRF_DATA", str(tmp_path / "data"))


@pytest.fixture
def ctrl_c_after_an_epoch(caplog, ctrl_c_raises):
    """Press Ctrl-C once, when training reports its second epoch."""
    presses = [signal.SIGINT]

    class Watcher(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("Epoch 2") and presses:
                signal.raise_signal(presses.pop())

    caplog.set_level(logging.INFO, "segcrf")
    logging.getLogger("segcrf").addHandler(watcher := Watcher())
    yield
    logging.getLogger("segcrf").removeHandler(watcher)
