"""Measuring the ranges of a network's states, which let it tag in 8-bit integers."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.model.contents import Arrays, Loops, Member
from segcrf.network.rows import Convolution
from segcrf.training.learner import Learner

_SAMPLE_TOKENS = 20_000
# A few sentences do not show the extremes that other text will reach, so a range also covers this many deviations.
_DEVIATIONS = 5


def in_integers(member: Member, learner: Learner, documents: Sequence[Document]) -> Member:
    """Give a compiled member the ranges that its `learner` has on a sample of these documents, which have been cut."""
    if not isinstance(member.engine, Loops):
        return member
    return replace(member, engine=replace(member.engine, ranges=_measure(learner, documents) or None))


@torch.no_grad()
def _measure(learner: Learner, documents: Sequence[Document]) -> Arrays:
    """Document context and a head's last layer get none: their rounding would go straight into the scores."""
    network, seen = learner.network.finish(), defaultdict[str, list[Tensor]](list)

    def watch(name: str, layer: nn.Linear, arguments: tuple[Tensor]) -> None:
        radius = layer.radius if isinstance(layer, Convolution) else 0
        seen[name].append(arguments[0].chunk(2 * radius + 1, 1)[radius].clone())

    step, tokens = -(-sum(map(len, documents)) // _SAMPLE_TOKENS), 0
    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if isinstance(layer, nn.Linear if ".embedder." in name else Convolution):
                hooks.enter_context(layer.register_forward_pre_hook(partial(watch, name)))
        for inputs in learner.featurizer.passes(Batch.of([each for each in documents if len(each.plain)][::step])):
            _, nodes = network({name: torch.from_numpy(each) for name, each in inputs.items()})
            for tower, own in enumerate(() if nodes is None else nodes.flatten(0, 1).chunk(len(network.towers), 1)):
                seen[f"towers.{tower}.head.pyramid"].append(own[own.any(1)])  # Where there is no node, all are 0.
            if (tokens := tokens + len(inputs["kept"])) >= _SAMPLE_TOKENS:
                break
    return {name: _range_of(torch.cat(parts)).numpy() for name, parts in seen.items()}


def _range_of(rows: Tensor) -> Tensor:
    """From [rows, width] to the lowest and highest [2, width]."""
    deviations, means = torch.std_mean(rows, 0, correction=0)
    reach = _DEVIATIONS * deviations.clamp(min=deviations.median())
    return torch.stack([torch.minimum(rows.amin(0), means - reach), torch.maximum(rows.amax(0), means + reach)])
