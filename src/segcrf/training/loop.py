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
from segcrf.support.progress import progress_bar
from segcrf.training.learner import Learner
from segcrf.training.optimizer import Optimizer, progress_of
from segcrf.training.preparation import Plan
from segcrf.training.rehearsal import Rehearsal
from segcrf.training.validation import Validator, standard_error

logger = logging.getLogger(__name__)

Stop: TypeAlias = Literal["finished", "no improvement", "time limit", "interrupted"]
State: TypeAlias = dict[str, Any]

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

    Args:
        earlier: The network whose weights the learner began with.
        epochs: In place of the plan's.
    """

    def __init__(
        self,
        learner: Learner,
        plan: Plan,
        earlier: Learner | None = None,
        rehearsal: Rehearsal | None = None,
        epochs: int | None = None,
    ) -> None:
        self.learner, self.plan, self.examples = learner, plan, plan.examples
        self.validator = Validator(plan.data.dev, plan.data.tokenizer) if plan.data.dev else None
        self._optimizer = Optimizer(learner.network, learner.config.training)
        if earlier:
            self._optimizer.restrain(learner, earlier)
        elif plan.base:
            self._optimizer.hasten_flags(learner.network)
        self._rehearsal, self._epochs = rehearsal, epochs or plan.examples.epochs
        self._epoch = 0
        self._has_model = False
        self._earlier_seconds = 0.0
        self._best: _Best | None = None

    def run(self, seed: int, max_time: float, save: Callable[[State], None], title: str | None) -> dict[str, Any]:
        """Return the `epochs` begun, the `best_epoch`, its `dev_f1`, and why training `stopped`.

        Args:
            seed: For all that is random.
            max_time: Seconds. The learning rate falls with whichever runs out first, the time or the epochs.
            save: Is given the `state` after each epoch.
            title: If given, the progress bar shows only this, and epochs are not logged.
        """
        self._seed, self._max_time, self._save, self._title = seed, max_time, save, title
        stopped = self._train_epochs()
        if best := self._best:
            self.learner.network.load_state_dict(best.weights)
            logger.info("Keeping epoch %d, with dev F1 %.2f (%s).", best.epoch, best.f1, stopped)
        kept = {"best_epoch": best.epoch if best else self._epoch, "dev_f1": best.f1 if best else None}
        return {"epochs": self._epoch, **kept, "stopped": stopped}

    @property
    def state(self) -> State:
        """All that `resume` needs. Of a run that has ended, it needs no `optimizer`."""
        weights = {"network": self.learner.network.state_dict(), "optimizer": self._optimizer.state_dict()}
        return weights | {"epoch": self._epoch, "seconds": self._seconds, "best": tuple(self._best or ())}

    def resume(self, state: State) -> None:
        self.learner.network.load_state_dict(state["network"])
        if state["optimizer"]:
            self._optimizer.load_state_dict(state["optimizer"])
            logger.info("Resuming after epoch %d.", state["epoch"])
        self._epoch, self._earlier_seconds = state["epoch"], state["seconds"]
        self._best = _Best(*state["best"]) if state["best"] else None
        self._has_model = True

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
            return "interrupted"
        return stopped

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _share_done(self, step: int, steps: int) -> float:
        work = (self._epoch - 1 + step / steps) / self._epochs
        return progress_of(work, self._seconds / self._max_time, step=1 / (steps * self._epochs))

    def _reason_to_stop(self) -> Stop | None:
        patience = self.learner.config.training.patience
        if patience == "auto":  # Long, because much of the gain comes late, as the learning rate falls.
            patience = max(_LEAST_PATIENCE, self._epochs // 2)
        if self._epoch and self._seconds >= self._max_time:
            return "time limit"
        if self._epoch >= self._epochs:
            return "finished"
        return "no improvement" if self._best and self._epoch - self._best.since >= patience else None

    def _train_epoch(self, show: Callable[[str, float], None]) -> float:
        """Return the mean loss of a token."""
        random = np.random.default_rng([self._seed, self._epoch])
        torch.manual_seed(random.integers(1 << 63))
        self.learner.network.train()
        with deferred_interrupt():
            batches = self.examples.shuffled(random)
        total, tokens = 0.0, 0
        for step, examples in enumerate(batches):
            share = self._share_done(step, len(batches))
            if share >= 1 and step:
                break
            show(self._title or f"Epoch {self._epoch} of {self._epochs}", share)
            with deferred_interrupt():
                batch = self.examples.join(examples)
                losses = self.learner.loss(batch, random)
                total, tokens = total + losses.mean().item(), tokens + len(batch.batch.ranges)
                if not math.isfinite(total):
                    raise SegcrfError("Training diverged. Lower training.learning_rate in the config.")
                (losses.sum() / self.examples.batch_size).backward()
                if self._rehearsal:
                    self._rehearsal.loss(self.learner, random).backward()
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
            if f1 >= peak - (standard_error(peak, self.validator.gold) if self.learner.config.training.adapt else 0):
                self._best = _Best(self._epoch, f1, peak, since, {name: each.clone() for name, each in weights.items()})
        self._has_model = True
        self._save(self.state)
        if not self._title:
            logger.info("Epoch %d of %d: loss %.4f%s, %.0f s", self._epoch, self._epochs, loss, result, self._seconds)
