"""Doing the runs that the results file lacks. Several runners with one cache folder share the work."""

import fcntl
import logging
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import segcrf
from benchmarks.machine import processor
from benchmarks.papers.resources import Resources, Splits
from benchmarks.papers.results import Record, append_result, load_results
from benchmarks.papers.runs import Ensemble, Queries, Run, Training, all_runs
from segcrf import Tagger
from segcrf.tagging import runtime_of
from segcrf.tagging.ensemble import combine
from segcrf.tagging.neighbours import find_neighbours

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, resources: Resources, results: Path, threads: int = 1) -> None:
        self._resources, self._results, self._threads = resources, results, threads
        self._needed = {member.name for run in all_runs() if not isinstance(run, Training) for member in run.members}
        self._origin = {"commit": _commit(), "processor": processor(), "threads": threads}
        (resources.cache / "models").mkdir(parents=True, exist_ok=True)

    def finish(self, run: Run, again: bool = False) -> bool:
        """Do a run, unless it is finished or another runner has it. Returns whether this one did it."""
        with self._claim(run, wait=False) as claimed:
            if not claimed or (run.name in load_results(self._results) and not again):
                return False
            self._execute(run)
            return True

    def model_path(self, run: Run) -> Path:
        return self._resources.cache / "models" / f"{run.name.replace('/', '_')}.segcrf"

    def _execute(self, run: Run) -> None:
        members = [] if isinstance(run, Training) else [self._member(member) for member in run.members]
        logger.info("Starting %s.", run.name)
        started = time.process_time()
        if isinstance(run, Training):
            record = self._train(run)
        elif isinstance(run, Ensemble):
            record = _score(combine(members), self._resources.splits(run.members[0].corpus))
        else:
            record = self._query(run, members[0])
        if not isinstance(run, Training):
            record["members"] = [member.name for member in run.members]
        cost = {"cpu_seconds": round(time.process_time() - started, 1)}
        append_result(self._results, {"name": run.name} | self._origin | cost | record)

    def _train(self, run: Training) -> Record:
        splits = self._resources.splits(run.corpus)
        tagger = segcrf.train(
            splits.train,
            dev=splits.dev or "none",
            preset=run.preset,
            config=run.settings,
            seed=run.seed,
            threads=self._threads,
            **self._resources.knowledge(run.knowledge),
        )
        summary = runtime_of(tagger).model.members[0].summary
        if summary.stopped == "interrupted":  # Training hands back its best model so far, which is no result.
            raise KeyboardInterrupt
        if run.name in self._needed:
            tagger.save(self.model_path(run))
        return {
            "seed": run.seed,
            **_score(tagger, splits),
            "best_epoch": summary.best_epoch,
            "corpus": vars(run.corpus),
            "knowledge": run.knowledge,
            "config": runtime_of(tagger).config.model_dump(),
        }

    def _query(self, run: Queries, tagger: Tagger) -> Record:
        test = self._resources.splits(run.members[0].corpus).test
        found = {
            metric: {
                phrase: [neighbour.text for neighbour in find_neighbours(tagger, test, phrase, 10, metric)]
                for phrase in run.phrases
            }
            for metric in ("euclidean", "cosine")
        }
        return {"neighbours": found}

    def _member(self, run: Training) -> Tagger:
        """Load a model. One whose file has gone is trained and recorded again, so that record and model agree."""
        with self._claim(run, wait=True):
            if run.name not in load_results(self._results) or not self.model_path(run).exists():
                self._execute(run)
            return segcrf.load(self.model_path(run), threads=self._threads)

    @contextmanager
    def _claim(self, run: Run, wait: bool) -> Iterator[bool]:
        """Hold a run against other runners. The system lets go of it if this process dies."""
        with self.model_path(run).with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                claimed = True
            except BlockingIOError:
                claimed = False
            yield claimed


def _score(tagger: Tagger, splits: Splits) -> Record:
    record: Record = {"dev": None}
    for name, documents in ("dev", splits.dev), ("test", splits.test):
        if documents:
            scores = segcrf.evaluate(documents, tagger.tag_many(documents))
            record[name] = {metric: round(getattr(scores, metric), 4) for metric in ("precision", "recall", "f1")}
    return record


def _commit() -> str | None:
    """Name the commit of the code that runs, with `-dirty` if that code differs from it; None outside a checkout."""

    def git(*arguments: str) -> str:
        command = ["git", "-C", str(Path(segcrf.__file__).parent), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    commit = git("rev-parse", "--short=10", "HEAD")
    return commit + "-dirty" * bool(git("status", "--porcelain", ".", ":/benchmarks/papers")) if commit else None
