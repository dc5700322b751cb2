"""The benchmark's three stages, and the files that they fill."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.corpora import Corpus
from benchmarks.machine import processor
from benchmarks.peers import measure
from benchmarks.peers.measure import Figures
from benchmarks.peers.systems import CRFSUITE, TIMED_CORPUS, System

_REPEATS = 7


@dataclass(frozen=True)
class Benchmark:
    """Measures systems on corpora.

    A timing stage always includes CRFsuite and replaces all its earlier figures, so every ratio is from one run.

    Attributes:
        models: A folder in which each stage finds those that an earlier one trained.
        results: The folder of `accuracy.jsonl` and `timings.json`.
    """

    systems: Sequence[System]
    corpora: Mapping[str, Corpus]
    models: Path
    results: Path

    def time_training(self) -> None:
        if any(system.times_training for system in self.systems):
            timed = [system for system in self._timed if system.times_training]
            figures = {system.name: self._train(system, TIMED_CORPUS, 0, resume=False) for system in timed}
            self._record_timings("training", figures)

    def time_tagging(self) -> None:
        models = {system: self._model(system, TIMED_CORPUS, 0) for system in self._timed}
        passes: dict[str, list[Figures]] = {system.name: [] for system in models}
        # In turns, so that a drift in the machine's speed reaches every system alike.
        for turn, (system, model) in product(range(_REPEATS), models.items()):
            if not (system.slow and turn):
                figures = measure.in_new_process(measure.tag, system, self.corpora[TIMED_CORPUS], model)
                passes[system.name].append(figures)
        self._record_timings("tagging", {name: _medians(figures) for name, figures in passes.items()})

    def score(self, corpora: Sequence[str]) -> None:
        """Do the runs that are not recorded, every first seed before any second."""
        for seed, corpus, system in product(range(max(each.seeds for each in self.systems)), corpora, self.systems):
            if seed >= system.seeds or corpus not in system.corpora:
                continue
            key = {"system": system.name, "corpus": corpus, "seed": seed, "settings": system.fingerprint}
            if not any(key.items() <= record.items() for record in self.scores()):
                model = self._model(system, corpus, seed)
                scores = measure.in_new_process(measure.accuracy, system, self.corpora[corpus], model)
                with (self.results / "accuracy.jsonl").open("a") as file:
                    print(json.dumps(key | _rounded(scores)), file=file)

    def scores(self) -> list[Figures]:
        """List the accuracy runs of every system, whatever its settings then were."""
        path = self.results / "accuracy.jsonl"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def timings(self) -> dict[str, Figures]:
        """Give each timing stage's `processor`, and its figures for the `systems`."""
        path = self.results / "timings.json"
        return json.loads(path.read_text()) if path.exists() else {}

    @property
    def _timed(self) -> list[System]:
        return list(dict.fromkeys([CRFSUITE, *self.systems]))

    def _record_timings(self, stage: str, figures: Mapping[str, Figures]) -> None:
        record = {"processor": processor(), "systems": {name: _rounded(each) for name, each in figures.items()}}
        (self.results / "timings.json").write_text(json.dumps(self.timings() | {stage: record}, indent=1) + "\n")

    def _model(self, system: System, corpus: str, seed: int) -> Path:
        """Find a model, or train it. One with a checkpoint beside it is unfinished."""
        path = self._path(system, corpus, seed)
        unfinished = Path(f"{path}.checkpoint").exists()
        if unfinished or not path.exists():
            self._train(system, corpus, seed, resume=unfinished)
        return path

    def _train(self, system: System, corpus: str, seed: int, resume: bool) -> Figures:
        options: list[str | Path] = ["--resume"] if resume else []
        if system.teacher:
            options += ["--teacher", self._model(system.teacher, corpus, seed)]
        path = self._path(system, corpus, seed)
        return measure.in_new_process(measure.train, system, self.corpora[corpus], seed, path, *options)

    def _path(self, system: System, corpus: str, seed: int) -> Path:
        return self.models / f"{system.name}-{system.fingerprint or 'peer'}-{corpus}-{seed}"


def _medians(passes: Sequence[Figures]) -> Figures:
    return {name: median(each[name] for each in passes) for name in passes[0]}


def _rounded(figures: Figures) -> Figures:
    return {name: round(value, 4) for name, value in figures.items()}
