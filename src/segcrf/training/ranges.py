"""Measuring the ranges of a network's states, which let it tag in 8-bit integers."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.model.contents import Arrays, Loops, Member, Model
from segcrf.network.rows import Convolution
from segcrf.tagging.batching import group_documents
from segcrf.training.learner import Learner

# A few sentences do not show the extremes that other text will reach, so a range also covers this many deviations.
_DEVIATIONS = 5


def in_integers(
    member: Member, learner: Learner, documents: Sequence[Document], initial: Model | None = None
) -> Member:
    """Give a compiled member the ranges that its `learner` has on these documents, which have been cut.

    All are read, since a sample may miss a rare feature. It still tags the text of any `initial` model, so its ranges
    hold that one's.
    """
    if not isinstance(member.engine, Loops):
        return member
    ranges, engine = _measure(learner, documents), initial.members[0].engine if initial else None
    if isinstance(engine, Loops) and engine.ranges:
        for name in ranges.keys() & engine.ranges.keys():
            (low, high), (earlier_low, earlier_high) = ranges[name], engine.ranges[name]
            ranges[name] = np.stack([np.minimum(low, earlier_low), np.maximum(high, earlier_high)])
    return replace(member, engine=replace(member.engine, ranges=ranges or None))


class _Spread:
    """What each column has held, in rows that come a few at a time."""

    def __init__(self) -> None:
        self._count, self._parts = 0, list[Tensor]()

    def add(self, rows: Tensor) -> None:
        if len(rows):
            self._count += len(rows)
            self._parts.append(torch.stack([rows.amin(0), rows.amax(0), rows.sum(0), rows.square().sum(0)]))

    def range(self) -> Tensor:
        """The lowest and highest, [2, width]."""
        lowest, highest, sums, squares = torch.stack(self._parts, 1)
        means = sums.sum(0) / self._count
        deviations = (squares.sum(0) / self._count - means**2).clamp(min=0).sqrt()
        reach = _DEVIATIONS * deviations.clamp(min=deviations.median())
        return torch.stack([lowest.amin(0).minimum(means - reach), highest.amax(0).maximum(means + reach)])


@torch.no_grad()
def _measure(learner: Learner, documents: Sequence[Document]) -> Arrays:
    """Only word vectors, convolutions and pyramids have ranges. Other layers would save little for their rounding."""
    network, spreads = learner.network.finish(), defaultdict[str, _Spread](_Spread)

    def watch(name: str, layer: nn.Linear, arguments: tuple[Tensor]) -> None:
        radius = layer.radius if isinstance(layer, Convolution) else 0
        spreads[name].add(arguments[0].chunk(2 * radius + 1, 1)[radius])

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if isinstance(layer, nn.Linear if name.endswith(".vectors") else Convolution):
                hooks.enter_context(layer.register_forward_pre_hook(partial(watch, name)))
        for batch in map(Batch.of, group_documents(each for each in documents if len(each.plain))):
            for inputs in learner.featurizer.passes(batch):
                _, nodes = network({name: torch.from_numpy(each) for name, each in inputs.items()})
                for tower, own in enumerate(() if nodes is None else nodes.flatten(0, 1).chunk(len(network.towers), 1)):
                    spreads[f"towers.{tower}.head.pyramid"].add(own[own.any(1)])  # Where there is no node, all are 0.
    return {name: spread.range().numpy() for name, spread in spreads.items()}
