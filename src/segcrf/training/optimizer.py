"""Updating the weights."""

from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.features.keys import SEED, Indices, extend, number_keys
from segcrf.matrices import Floats, add_row
from segcrf.network.network import Network
from segcrf.support.jit import compiled
from segcrf.training.config import TrainingConfig
from segcrf.training.learner import Learner

_WARM_UP_SHARE = 0.02
# Longer, so that an untrained head does not undo the pretraining.
_PRETRAINED_WARM_UP_SHARE = 0.1
# When going on from a network: Adagrad's accumulator for each time that a feature was seen, and one that stops a row.
_ACCUMULATED, _FROZEN = 1e-4, 1e30
# And the rate of other weights is scaled by this power of the new data's share.
_RATE_POWER = 0.3
_FLAG_GAIN = 40


def progress_of(work: float, time: float, step: float) -> float:
    """How far through its schedule a run is, given the shares of its work and time that have gone, and of one step.

    Time counts only once it is a step ahead, so that a distant limit leaves the run repeatable.
    """
    return time if time > work + step else work


class Optimizer:
    """Adagrad on the rows of the embedding tables that a batch touched, and the config's optimiser on the rest."""

    def __init__(self, network: Network, config: TrainingConfig) -> None:
        tables = [each.weight for each in network.modules() if isinstance(each, nn.Embedding) and each.sparse]
        self._pretrained = list(network.transformer.parameters()) if network.transformer else []
        apart = set(map(id, tables + self._pretrained))
        own = [weight for weight in network.parameters() if id(weight) not in apart]
        dense = [{"params": own}, {"params": self._pretrained}]
        self._config = config
        self._tables = tables
        self._squares = [torch.full(table.shape, config.initial_accumulator) for table in tables]
        self._restraint = 1.0
        self._grown: list[tuple[Tensor, Tensor]] = []
        self._dense: torch.optim.Optimizer
        if config.optimizer == "adamw":
            self._dense = torch.optim.AdamW(dense, weight_decay=config.weight_decay, fused=True)
        else:
            self._dense = torch.optim.Adagrad(
                dense,
                weight_decay=config.weight_decay,
                initial_accumulator_value=config.initial_accumulator,
                fused=tables[0].is_cpu,
            )

    def restrain(self, learner: Learner, earlier: Learner) -> None:
        """Slow each weight that `learner` took from an `earlier` network, by how much data already stands behind it.

        A row of a table does not move at all unless the new data has its feature. New rows and labels go at full rate.
        """
        then, now = earlier.featurizer, learner.featurizer
        for squares, (old, new) in zip(self._squares, cycle([(then.words, now.words), (then.features, now.features)])):
            seen = np.pad(old.counts, (0, len(new) - len(old)))
            squares += torch.tensor(np.where(new.counts > seen, _ACCUMULATED * seen, _FROZEN)[:, None])
        self._restraint = learner.share_new(earlier) ** _RATE_POWER
        tables, before = set(map(id, self._tables)), earlier.network.state_dict()
        for name, weight in learner.network.named_parameters():
            if (weight.shape != before[name].shape or name in earlier.untrained) and id(weight) not in tables:
                gains = torch.full_like(weight, 1 / self._restraint)
                if name not in earlier.untrained:
                    gains[tuple(map(slice, before[name].shape))] = 1
                self._grown.append((weight.detach(), gains))

    def hasten_flags(self, network: Network) -> None:
        """A base has no weights for gazetteers' flags, and at its gentle rate they would stay too small to be heard."""
        for tower in network.towers:
            for weight in tower.embedder.flags.parameters():
                self._grown.append((weight.detach(), torch.full_like(weight, _FLAG_GAIN)))

    def step(self, progress: float) -> None:
        """Apply and clear the gradients, at the rates for a share `progress` of the way through training."""
        config, (own, pretrained) = self._config, self._dense.param_groups
        scale = self._scale(progress, _WARM_UP_SHARE)
        own["lr"] = config.learning_rate * scale * self._restraint
        if self._pretrained:
            warm_up = self._scale(progress, _PRETRAINED_WARM_UP_SHARE)
            pretrained["lr"] = config.pretrained_learning_rate * warm_up * self._restraint
            torch.nn.utils.clip_grad_norm_(self._pretrained, 1.0)
        starts = [weight.clone() for weight, _ in self._grown]
        self._dense.step()
        self._dense.zero_grad()
        for start, (weight, gains) in zip(starts, self._grown, strict=True):
            weight.copy_(start.lerp_(weight, gains))
        self._step_tables(config.table_learning_rate * scale)

    def _scale(self, progress: float, warm_up: float) -> float:
        return min(0.1 + progress / warm_up, 1 - progress) if self._config.decay else 1.0

    @torch.no_grad()
    def _step_tables(self, rate: float) -> None:
        for table, squares in zip(self._tables, self._squares, strict=True):
            assert table.grad is not None
            gradient, table.grad = table.grad.cpu(), None
            # The way that torch documents to read a sparse tensor uncoalesced. `indices()` would need it sorted first.
            changes = _adagrad(
                gradient._indices()[0].numpy(), gradient._values().contiguous().numpy(), squares.numpy(), rate
            )
            rows, steps = (torch.from_numpy(each).to(table.device) for each in changes)
            table.index_add_(0, rows, steps)

    def state_dict(self) -> dict[str, Any]:
        return {"dense": self._dense.state_dict(), "squares": self._squares}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._dense.load_state_dict(state["dense"])
        for squares, saved in zip(self._squares, state["squares"], strict=True):
            squares.copy_(saved)


@compiled
def _adagrad(rows: Indices, gradients: Floats, squares: Floats, rate: float) -> tuple[Indices, Floats]:
    """Add up `gradients` by their `rows`, update `squares`, and return the distinct rows with the step for each.

    torch's sparse operations take a fifth of a small network's training to do the same.
    """
    keys = np.empty(len(rows), np.uint64)
    for place, row in enumerate(rows):
        keys[place] = extend(SEED, row)
    numbers, distinct = number_keys(keys)
    steps = np.zeros((len(distinct), squares.shape[1]), np.float32)
    for place, number in enumerate(numbers):
        if rows[place]:  # Row 0, for unknown features, stays zero.
            add_row(steps, number, gradients, place, 1)
    for number, first in enumerate(distinct):
        distinct[number], step, total = rows[first], steps[number], squares[rows[first]]
        for index in range(len(step)):
            total[index] += step[index] * step[index]
            step[index] *= np.float32(-rate) / np.sqrt(total[index])
    return distinct, steps
