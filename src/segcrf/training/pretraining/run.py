"""The stages of pretraining: the encoder reads, the tutor labels, and the student learns."""

import logging
import math
import os
import time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from segcrf.errors import SegcrfError
from segcrf.model.contents import Model
from segcrf.support.interrupts import deferred_interrupt
from segcrf.support.progress import progress_bar
from segcrf.training.bases import Base
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.config import Config
from segcrf.training.environment import Environment
from segcrf.training.optimizer import Optimizer, progress_of
from segcrf.training.pretraining.finishing import finish
from segcrf.training.pretraining.imitated import load_imitated
from segcrf.training.pretraining.passages import Sources
from segcrf.training.pretraining.shards import Shard, draw_batches, draw_rounds
from segcrf.training.pretraining.starting import check_language, start_student
from segcrf.training.pretraining.student import BATCH_TOKENS, Student
from segcrf.training.pretraining.targets import name_targets, write_targets

logger = logging.getLogger(__name__)

_READING_SHARE = 0.5
_REPORT_SECONDS = 60
_FEWEST_TOKENS = 20_000
# By default the student reads this many tokens, within these numbers of epochs.
_AMPLE_TOKENS, _FEWEST_EPOCHS, _MOST_EPOCHS = 10_000_000, 10, 40


class Job(NamedTuple):
    """The arguments of `pretrain`.

    Attributes:
        settings: Those that a model of this base is trained with.
        folder: For the shards.
    """

    name: str
    sources: Sources
    encoder: str
    settings: Config
    initial: Base | None
    epochs: int | None
    max_time: float | None
    folder: Path

    def describe(self) -> str:
        """What a resumed run must repeat."""
        paths = [[os.path.realpath(path) for path in each] for each in (self.sources.text, self.sources.labelled)]
        return ascii((paths, self.encoder, self.settings, self.epochs))


class Run:
    """Shards and targets are files that any run can take up. The checkpoint has the time spent, and the student."""

    def __init__(self, job: Job, environment: Environment, checkpoint: Checkpoint, resume: bool) -> None:
        self._job, self._environment, self._checkpoint = job, environment, checkpoint
        self._state: dict[str, Any] = checkpoint.load() if resume else {"seconds": 0.0}
        self._started: float = time.monotonic() - self._state["seconds"]
        self._reported = self._seconds
        self._max_time = job.max_time or math.inf
        self._files: list[Shard] = []

    def pretrain(self) -> Model:
        job, seed, device = self._job, self._environment.seed, self._environment.device
        shards = self._read()
        targets = name_targets(shards, seed)
        if self._state.get("targets", targets[0].path.name) != targets[0].path.name:
            raise SegcrfError("The text or the encoder has changed since that run. Leave out --resume to start afresh.")
        self._save(shards=len(shards), targets=targets[0].path.name)
        self._files = shards + targets
        write_targets(shards, targets, seed, device)
        torch.manual_seed(seed)  # Whether or not a tutor was trained just now.
        student = start_student(job.settings, job.encoder, job.initial, targets).to(device)
        tokens = sum(shard.tokens for shard in shards)
        logger.info("Pretraining a base for the %s preset on %s tokens.", job.settings.preset, f"{tokens:,}")
        if tokens < _FEWEST_TOKENS:
            logger.warning("That is too little to learn much from. A base needs some hundred thousand tokens.")
        epochs = self._teach(student, targets) / tokens
        facts: dict[str, Any] = {
            "imitates": Path(job.encoder).name,
            "tokens": tokens,
            "epochs": round(epochs, 1),
            "seed": seed,
        }
        if job.initial:
            facts["went_on_from"] = job.initial.name
        return finish(student, targets, job.settings, job.name, facts)

    def clear_folder(self) -> None:
        for shard in self._files:
            shard.path.unlink(missing_ok=True)
        try:
            self._job.folder.rmdir()
        except OSError:
            logger.warning("%s stays, since it holds another run's files, and so that run's text.", self._job.folder)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _save(self, **changes: Any) -> None:
        self._state |= changes | {"seconds": self._seconds}
        with deferred_interrupt():
            self._checkpoint.save(self._state)

    def _is_time_to_report(self) -> bool:
        if is_time := self._seconds >= self._reported + _REPORT_SECONDS:
            self._reported = self._seconds
        return is_time

    def _read(self) -> list[Shard]:
        """Have the encoder read whatever the folder lacks."""
        job, shards = self._job, list[Shard]()
        sample, groups = job.sources.read()
        check_language(job.encoder, job.initial, sample)
        encoder = load_imitated(job.encoder, self._environment.device)
        job.folder.mkdir(parents=True, exist_ok=True)
        logger.info("%s is reading the text. On a CPU that takes about 20 minutes for a million words.", job.encoder)
        for labels, passages in islice(groups, self._state.get("shards")):
            shard = Shard.name(job.folder, encoder.fingerprint, passages, labels)
            if not shard.path.exists():
                if shards and "shards" not in self._state and self._seconds > _READING_SHARE * self._max_time:
                    lost = "the labelled corpora, and all the text, are" if labels else "the text is"
                    logger.warning("Half of --max-time has gone, so the rest of %s left out.", lost)
                    break
                self._save()
                shard.write(passages, encoder.outputs(passages))
            shards.append(shard)
            if self._is_time_to_report():
                logger.info("Read %s tokens, %.0f s", f"{sum(each.tokens for each in shards):,}", self._seconds)
        return shards

    def _teach(self, student: Student, targets: list[Shard]) -> int:
        """Return the tokens that it saw. Each round has its own randomness, so a resumed run is as an unbroken one."""
        seed, optimizer = self._environment.seed, Optimizer(student, student.config.training)
        if "student" in self._state:
            student.load_state_dict(self._state["student"])
            optimizer.load_state_dict(self._state["optimizer"])
        done, seen, began = self._state.get("progress", (0, 0, self._seconds))
        tokens, time_left = sum(shard.tokens for shard in targets), max(self._max_time - began, 1)
        epochs = self._job.epochs or min(max(_AMPLE_TOKENS // tokens, _FEWEST_EPOCHS), _MOST_EPOCHS)
        rounds = enumerate(draw_rounds(targets, epochs, np.random.default_rng(seed)), 1)
        with progress_bar() as show:
            for number, shards in islice(rounds, done, None):
                random, losses = np.random.default_rng([seed, number]), []
                torch.manual_seed(random.integers(1 << 63))
                for passages in draw_batches(shards, BATCH_TOKENS, random):
                    shares = seen / (epochs * tokens), (self._seconds - began) / time_left
                    if (share := progress_of(*shares, step=BATCH_TOKENS / (epochs * tokens))) >= 1:
                        return int(seen)
                    show("Pretraining", share)
                    with deferred_interrupt():
                        (loss := student.loss(passages, random) / BATCH_TOKENS).backward()
                        optimizer.step(share)
                    losses.append(loss.item())
                    seen += sum(len(passage.document) for passage in passages)
                if self._is_time_to_report():
                    logger.info("%.0f%% done: loss %.4f, %.0f s", 100 * share, np.mean(losses), self._seconds)
                    weights = {"student": student.state_dict(), "optimizer": optimizer.state_dict()}
                    self._save(progress=(number, seen, began), **weights)
        return int(seen)
