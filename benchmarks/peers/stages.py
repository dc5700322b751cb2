"""The benchmark's three stages, and the models that they share."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.harness import Record, Run, Runner, Timing
from benchmarks.harness.data import CORPORA
from benchmarks.harness.processes import in_new_process, processor
from benchmarks.peers import measure
from benchmarks.peers.systems import CRFSUITE, SYSTEMS, TIMED_CORPUS, System

_REPEATS = 7


class Stages:
    """A timing always includes CRFsuite. Only `training` and `--again` ignore the models in the cache."""

    def __init__(self, runner: Runner) -> None:
        self._options, self._cache, self._results = runner.options, runner.cache, runner.results
        self._systems = [SYSTEMS[name] for name in self._options.systems]
        self._timed = list(dict.fromkeys([CRFSUITE, *self._systems]))
        self._fresh: set[Path] = set()

    def runs(self) -> Iterator[Run | Timing]:
        stages = self._options.stages
        if "training" in stages and any(system.times_training for system in self._systems):
            yield Timing("training", self._time_training)
        if "accuracy" in stages:
            # Every first seed comes before any second.
            for seed, corpus, system in product(range(self._options.seeds), self._options.corpora, self._systems):
                if seed < system.seeds and corpus in system.corpora:
                    key = {"system": system.name, "corpus": corpus, "seed": seed}
                    yield Run("accuracy", key, partial(self._score, system, corpus, seed), system.fingerprint)
        if "tagging" in stages:
            yield Timing("tagging", self._time_tagging)

    def _time_training(self) -> Record:
        timed = [system for system in self._timed if system.times_training]
        return self._beside_earlier("training", {system.name: self._train(system, TIMED_CORPUS, 0) for system in timed})

    def _time_tagging(self) -> Record:
        models = {system: self._model(system, TIMED_CORPUS, 0) for system in self._timed}
        passes: dict[str, list[Record]] = {system.name: [] for system in models}
        # In turns, so that a drift in the machine's speed reaches every system alike.
        for turn, (system, model) in product(range(_REPEATS), models.items()):
            if not (system.slow and turn):
                passes[system.name].append(in_new_process(measure.tag, system, CORPORA[TIMED_CORPUS], model))
        return self._beside_earlier("tagging", {name: _medians(figures) for name, figures in passes.items()})

    def _beside_earlier(self, file: str, systems: Record) -> Record:
        """Keep the systems that were not timed now, each with its commit and CRFsuite's figures in its own run."""
        earlier = self._results.timings(file).get(processor(), {"systems": {}})
        kept = {
            name: {"commit": earlier.get("commit"), "peer": earlier["systems"][CRFSUITE.name]} | figures
            for name, figures in earlier["systems"].items()
        }
        return {"systems": kept | systems}

    def _score(self, system: System, corpus: str, seed: int) -> Record:
        return in_new_process(measure.accuracy, system, CORPORA[corpus], self._model(system, corpus, seed))

    def _model(self, system: System, corpus: str, seed: int) -> Path:
        """Find a model, or train it. One with a checkpoint beside it is unfinished."""
        path = self._path(system, corpus, seed)
        if Path(f"{path}.checkpoint").exists():
            self._train(system, corpus, seed, "--resume")
        elif not path.exists() or (self._options.again and path not in self._fresh):
            self._train(system, corpus, seed)
        return path

    def _train(self, system: System, corpus: str, seed: int, *options: str | Path) -> Record:
        if system.teacher:
            system.options()  # A missing file fails now, and not after the hours that the teacher takes.
            options += "--teacher", self._model(system.teacher, corpus, seed)
        path = self._path(system, corpus, seed)
        figures = in_new_process(measure.train, system, CORPORA[corpus], seed, path, *options)
        self._fresh.add(path)
        return figures

    def _path(self, system: System, corpus: str, seed: int) -> Path:
        return self._cache / f"{system.name}-{system.fingerprint or 'peer'}-{corpus}-{seed}"


def _medians(passes: list[Record]) -> Record:
    return {name: median(each[name] for each in passes) for name in passes[0]}
