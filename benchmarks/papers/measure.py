"""Carrying out the steps of the plan."""

import json
import time
import tomllib
from functools import partial
from pathlib import Path

import segcrf
from benchmarks.harness import Record, Run, Runner, product
from benchmarks.harness.data import CORPORA, Splits
from benchmarks.papers import resources
from benchmarks.papers.plan import Ensemble, Queries, Step, Training, all_steps


class Experiments:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._threads = runner, runner.options.threads
        self._kept = {member.name for step in all_steps() if not isinstance(step, Training) for member in step.members}
        (runner.cache / "models").mkdir(exist_ok=True)

    def run(self, step: Step) -> Run:
        return Run("papers", {"name": step.name}, partial(self._measure, step))

    def model_path(self, step: Step) -> Path:
        return self._runner.cache / "models" / f"{step.name.replace('/', '_')}.segcrf"

    def _measure(self, step: Step) -> Record:
        members = [] if isinstance(step, Training) else [self._member(member) for member in step.members]
        started = time.process_time()
        if isinstance(step, Training):
            record = self._train(step)
        else:
            record = self._combine(step, members) if isinstance(step, Ensemble) else _query(step, *members)
            record["members"] = [member.name for member in step.members]
        if step.name not in self._kept:
            self.model_path(step).unlink(missing_ok=True)
        return {"threads": self._threads, "cpu_seconds": round(time.process_time() - started, 1)} | record

    def _train(self, step: Training) -> Record:
        splits, model = resources.splits(step.corpus), self.model_path(step)
        options = resources.knowledge(step.knowledge, self._runner.cache)
        options |= {"preset": step.preset, "config": step.settings, "seed": step.seed, "threads": self._threads}
        product.train(splits.train, splits.dev or "none", **options).save(model)
        return {
            "seed": step.seed,
            **self._score(model, splits),
            "best_epoch": product.describe(model)["best_epoch"],
            "corpus": vars(step.corpus),
            "knowledge": step.knowledge,
            "config": tomllib.loads(product.command("inspect", model, "--config")),
        }

    def _combine(self, step: Ensemble, members: list[Path]) -> Record:
        product.command("ensemble", *members, "-o", self.model_path(step))
        return self._score(self.model_path(step), resources.splits(step.members[0].corpus))

    def _member(self, step: Training) -> Path:
        """Find a model. One whose file has gone is trained and recorded again, so that record and model agree."""
        run = self.run(step)
        with self._runner.claim(run, wait=True):
            if not (self._runner.is_done(run) and self.model_path(step).exists()):
                self._runner.execute(run)
        return self.model_path(step)

    def _score(self, model: Path, splits: Splits) -> Record:
        tagger = segcrf.load(model, threads=self._threads)
        record: Record = {"dev": None}
        for name, documents in ("dev", splits.dev), ("test", splits.test):
            if documents:
                scores = segcrf.evaluate(documents, tagger.tag_many(documents))
                record[name] = {metric: round(getattr(scores, metric), 4) for metric in ("precision", "recall", "f1")}
        sentences = [sentence for document in splits.test for sentence in document.sentences()]
        record["test"]["sentence_f1"] = round(product.f1(tagger, sentences), 4)
        return record


def _query(step: Queries, model: Path) -> Record:
    corpus = step.members[0].corpus
    test = CORPORA[corpus.name].path("test")

    def nearest(phrase: str, metric: str) -> list[str]:
        options = "--metric", metric, "--columns", corpus.columns, "--json"
        return [found["text"] for found in json.loads(product.command("neighbours", model, test, phrase, *options))]

    metrics = "euclidean", "cosine"
    return {"neighbours": {metric: {phrase: nearest(phrase, metric) for phrase in step.phrases} for metric in metrics}}
