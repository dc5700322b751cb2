"""The training loop."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from segcrf.errors import SegcrfError
from segcrf.support.interrupts import deferred_interrupt
from segcrf.training.checkpoint import Checkpoint
from segcrf.training.learner import Learner
from segcrf.training.optimizer import Optimizer
from segcrf.training.preparation import Plan
from segcrf.training.progress import progress_bar
from segcrf.training.validation import Validator

logger = logging.getLogger(__name__)

Stop: TypeAlias = Literal["finished", "no improvement", "time limit", "interrupted"]

_LEAST_PATIENCE = 4


class _Best(NamedTuple):
    """The epoch to keep, with the highest dev score so far and the first epoch that reached it."""

    epoch: int
    f1: float
    peak: float
    since: int
    weights: dict[str, Tensor]


class Trainer:
    """Trains a learner epoch by epoch, and leaves it with the weights that did best on dev data, or else the last.

    Each epoch draws its randomness from the seed and its own number, so a resumed run is the same as an unbroken one.

    Attributes:
        max_time: Seconds. The learning rate falls with whichever runs out first, the time or the epochs.
    """

    def __init__(
        self, learner: Learner, plan: Plan, checkpoint: Checkpoint | None, seed: int, max_time: float | None
    ) -> None:
        self.learner, self.examples, self.checkpoint = learner, plan.examples, checkpoint
        self.seed, self.max_time = seed, max_time or math.inf
        self.validator = Validator(plan.data.dev, plan.data.tokenizer) if plan.data.dev else None
        self._optimizer = Optimizer(learner.network, learner.config.training)
        self._epoch = 0
        self._has_model = False
        self._earlier_seconds = 0.0
        self._best: _Best | None = None

    def run(self, resume: bool) -> dict[str, Any]:
        """Return the recipe's `summary`, which docs/model-file.md describes."""
        config, examples = self.learner.config, self.examples
        if resume and self.checkpoint:
            self._resume(self.checkpoint.load())
        labels = ", ".join(self.learner.codec.labels)
        logger.info("Training the %s preset on %s tokens, for %s.", config.preset, f"{examples.tokens:,}", labels)
        stopped = self._train_epochs()
        if self._best:
            self.learner.network.load_state_dict(self._best.weights)
            logger.info("Keeping epoch %d, with dev F1 %.2f (%s).", self._best.epoch, self._best.f1, stopped)
        dev_f1 = self._best.f1 if self._best else None
        if self.validator and config.training.calibrate:
            dev_f1 = self._calibrate(self.validator)
        return {
            "seed": self.seed,
            "sentences": examples.sentences,
            "tokens": examples.tokens,
            "epochs": self._epoch,
            "best_epoch": self._best.epoch if self._best else self._epoch,
            "dev_f1": dev_f1,
            "stopped": stopped,
        }

    def _calibrate(self, validator: Validator) -> float:
        """Return the dev score afterwards."""
        bias, f1 = validator.span_bias(self.learner)
        if bias:
            logger.info("A bias of %+.1f on every span raises dev F1 to %.2f.", bias, f1)
            self.learner.favour_spans(bias)
        self.learner.network.temperature.fill_(validator.temperature(self.learner))
        return f1

    def _resume(self, state: dict[str, Any]) -> None:
        self.learner.network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._epoch, self._earlier_seconds = state["epoch"], state["seconds"]
        self._best = _Best(*state["best"]) if state["best"] else None
        self._has_model = True
        logger.info("Resuming after epoch %d.", self._epoch)

    def _train_epochs(self) -> Stop:
        self._started = time.monotonic() - self._earlier_seconds
        try:
            with progress_bar() as show:
                while not (stopped := self._reason_to_stop()):
                    self._epoch += 1
                    loss = self._train_epoch(show)
                    with deferred_interrupt():
                        self._close_epoch(loss)
        except KeyboardInterrupt:
            if not self._has_model:  # Untrained weights must not take the place of an earlier model.
                raise
            remedy = " To go on, repeat the command with --resume." if self.checkpoint else ""
            logger.warning("Interrupted in epoch %d. Keeping the best model so far.%s", self._epoch, remedy)
            return "interrupted"
        return stopped

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _share_done(self, share_of_epoch: float) -> float:
        return max((self._epoch - 1 + share_of_epoch) / self.examples.epochs, self._seconds / self.max_time)

    def _reason_to_stop(self) -> Stop | None:
        patience = self.learner.config.training.patience
        if patience == "auto" and self.examples.taught:  # A student must reach its epochs without the teacher.
            patience = self.examples.epochs
        elif patience == "auto":  # Long, because much of the gain comes late, as the learning rate falls.
            patience = max(_LEAST_PATIENCE, self.examples.epochs // 2)
        if self._epoch and self._seconds >= self.max_time:
            return "time limit"
        if self._epoch >= self.examples.epochs:
            return "finished"
        return "no improvement" if self._best and self._epoch - self._best.since >= patience else None

    def _train_epoch(self, show: Callable[[str, float], None]) -> float:
        """Return the mean loss of a token."""
        random = np.random.default_rng([self.seed, self._epoch])
        torch.manual_seed(random.integers(1 << 63))
        self.learner.network.train()
        with deferred_interrupt():
            batches = self.examples.shuffled(self._share_done(0), random)
        total, tokens = 0.0, 0
        for step, examples in enumerate(batches):
            share = self._share_done(step / len(batches))
            if share >= 1 and step:
                break
            show(f"Epoch {self._epoch} of {self.examples.epochs}", share)
            with deferred_interrupt():
                batch = self.examples.join(examples)
                losses = self.learner.loss(batch, random)
                total, tokens = total + losses.mean().item(), tokens + len(batch.batch.ranges)
                if not math.isfinite(total):
                    raise SegcrfError("Training diverged. Lower training.learning_rate in the config.")
                (losses.sum() / self.examples.batch_size).backward()
                self._optimizer.step(min(share, 1))
        return total / tokens

    def _close_epoch(self, loss: float) -> None:
        weights = self.learner.network.state_dict()
        result = ""
        if self.validator:
            f1 = self.validator.f1(self.learner)
            result = f", dev F1 {f1:.2f}"
            best = self._best
            peak, since = (best.peak, best.since) if best and best.peak >= f1 else (f1, self._epoch)
            # An early peak on a small dev set is mostly luck, and later weights have settled.
            if f1 >= peak - (self.validator.standard_error(peak) if self.learner.config.training.adapt else 0):
                self._best = _Best(self._epoch, f1, peak, since, {name: each.clone() for name, each in weights.items()})
        self._has_model = True
        if self.checkpoint:
            state = {"network": weights, "optimizer": self._optimizer.state_dict(), "epoch": self._epoch}
            self.checkpoint.save(state | {"seconds": self._seconds, "best": tuple(self._best or ())})
        logger.info(
            "Epoch %d of %d: loss %.4f%s, %.0f s", self._epoch, self.examples.epochs, loss, result, self._seconds
        )
