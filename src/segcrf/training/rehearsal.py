"""Keeping what a model knew, without the data that taught it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from segcrf.crf.backends import backend_for
from segcrf.document import Document
from segcrf.features.batch import Batch
from segcrf.lattice.potentials import BoolArray
from segcrf.network.heads.base import penalty
from segcrf.training.learner import Learner

_SHAPE = 20, 12  # Sentences in a step, and their tokens.
_MADE_UP_SHARE, _LONGEST_WORD = 0.7, 12
_CASES = (str.lower, str.lower, str.title, str.title, str.upper)
# Against the loss of a token of new data, where that is a tiny part of all that the model has seen.
_WEIGHT = 6
NEW_LABEL_HIDING = 0.4
"""No word of the nonsense has a new label. So its words are often hidden, or it would be given to no unknown word."""


class Rehearsal:
    """Holds a network to its `earlier` self's probabilities on nonsense: made-up words among some of the new data's.

    Nonsense seldom contradicts the new data, yet it has unknown words of every shape in every order. So it exposes
    what one-sided data would teach by accident, such as that no capital marks a name.
    """

    def __init__(self, earlier: Learner, documents: Sequence[Document]) -> None:
        self._earlier = earlier
        self._words = [token for document in documents for token in document.tokens]
        self._features = [each for document in documents for each in document.features or ()]
        self._in_span = np.concatenate(list(map(_in_spans, documents)))
        self._letters = "".join(filter(str.isalpha, "".join(self._words))) or "x"

    def loss(self, learner: Learner, random: np.random.Generator) -> Tensor:
        """Return, for a token, the cross-entropy from each earlier tower's lattice to the learner's."""

        def log_partition(lattice: Sequence[Tensor], owner: Learner) -> Tensor:
            if self._earlier.untrained:  # It knew nothing of inner spans.
                scores, *others = lattice
                lattice = scores + penalty(~owner.codec.is_inner).to(scores), *others
            return backend_for(lattice, owner.codec.max_length, batch.sentences).span_partition(owner.codec).sum()

        batch = Batch.of([self._nonsense(places, random) for places in random.integers(len(self._words), size=_SHAPE)])
        towers = learner.config.towers  # A trial has fewer than the earlier network.
        with torch.no_grad():
            targets = self._earlier.tower_lattices(batch, towers)
        # A new label's states have no chance.
        known, losses = [0, *learner.codec.states_of(self._earlier.codec.labels).tolist()], []
        for lattice, target in zip(learner.tower_lattices(batch, towers), targets, strict=True):
            total = log_partition([part.requires_grad_() for part in target], self._earlier)
            losses.append(log_partition(lattice, learner))
            parts = lattice._replace(transitions=lattice.transitions[:, known])
            for chances, part in zip(torch.autograd.grad(total, target), parts, strict=True):
                losses.append(-(chances * part[..., known].nan_to_num(neginf=0)).sum())
        return torch.stack(losses).sum() * _WEIGHT * (1 - learner.share_new(self._earlier)) / len(batch.ranges)

    def _nonsense(self, places: Sequence[int], random: np.random.Generator) -> Document:
        """A span's own words never appear, since the earlier model may be wrong about just those."""
        words = [
            self._made_up(len(self._words[place]), random)
            if self._in_span[place] or random.random() < _MADE_UP_SHARE
            else self._words[place]
            for place in places
        ]
        return Document(words, features=[self._features[place] for place in places] if self._features else None)

    def _made_up(self, length: int, random: np.random.Generator) -> str:
        letters = random.integers(len(self._letters), size=min(length, _LONGEST_WORD)).tolist()
        return _CASES[random.integers(len(_CASES))]("".join(map(self._letters.__getitem__, letters)))


def _in_spans(document: Document) -> BoolArray:
    covered = np.zeros(len(document), bool)
    for start, end, _ in document.ranges:
        covered[start:end] = True
    return covered
