"""A network in training, with the featuriser and codec that it will be used with."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from segcrf.crf.backends import backend_for
from segcrf.engines.engine import build_codec, join_passes
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices
from segcrf.lattice import Potentials
from segcrf.model.contents import Arrays
from segcrf.network.heads import HeadOutput
from segcrf.network.network import Network, Tower
from segcrf.training.config import Config
from segcrf.training.examples import TrainingBatch
from segcrf.training.noise import Noise, push


class Learner:
    """Gives the loss of a training batch, and the lattice of any other.

    Attributes:
        config: The settings, adapted to the training documents.
    """

    def __init__(self, featurizer: Featurizer, labels: Sequence[str], config: Config, device: torch.device) -> None:
        self.config = config
        self.featurizer = featurizer
        self.codec = build_codec(labels, featurizer.signature.lattice)
        self.network = Network(self.config, featurizer.sizes, self.codec).to(device)
        self._noise = Noise(self.config.noise, featurizer)

    def favour_spans(self, bias: float) -> None:
        """Add `bias` to the score of every span."""
        for tower in self.network.towers:
            tower.head.shift(torch.tensor(bias * self.codec.opens_span).to(self.network.temperature))

    def loss(self, examples: TrainingBatch, random: np.random.Generator) -> Tensor:
        """Return the total negative log-likelihood, [towers], each under noise of its own."""
        batch = self._noise.recase(self._noise.regroup(examples.batch, random), random)
        passes = list(self.featurizer.passes(batch, by_passage=True))
        in_spans, losses = list(_rows_in_spans(passes, examples)), []
        for tower in self.network.towers:
            noisy = (self._noise.drop_features(*each, random) for each in zip(passes, in_spans, strict=True))
            losses.append(self._tower_loss(tower, list(map(self._tensors, noisy)), examples._replace(batch=batch)))
        return torch.stack(losses)

    @torch.no_grad()
    def score(self, batch: Batch) -> Potentials:
        """Return the lattice that the exported network will give."""
        network = self.network.eval()
        lattice = self._join([network(self._tensors(inputs))[0] for inputs in self.featurizer.passes(batch)])
        return Potentials(*(part.contiguous().cpu().numpy() for part in lattice))

    def _tower_loss(self, tower: Tower, passes: list[dict[str, Tensor]], examples: TrainingBatch) -> Tensor:
        def loss_from(embeddings: list[Tensor]) -> Tensor:
            lattice = self._join([tower.score(*each)[0] for each in zip(embeddings, passes, strict=True)])
            backend = backend_for(lattice, self.codec.max_length, examples.batch.sentences)
            return backend.span_loss(self.codec, examples.spans, examples.unknown).sum()

        embeddings = [tower.embedder(inputs) for inputs in passes]
        if share := self.config.noise.adversarial:
            gradients = torch.autograd.grad(loss_from(embeddings), embeddings)
            embeddings = [push(*each, share) for each in zip(embeddings, gradients, passes, strict=True)]
        return loss_from(embeddings)

    def _tensors(self, inputs: Arrays) -> dict[str, Tensor]:
        return {name: torch.from_numpy(each).to(self.network.temperature.device) for name, each in inputs.items()}

    def _join(self, lattices: list[HeadOutput]) -> HeadOutput:
        return join_passes(lattices, self.featurizer.signature.lattice, torch.cat)


def _rows_in_spans(passes: Iterable[Arrays], examples: TrainingBatch) -> Iterator[Indices]:
    edges = np.zeros(len(examples.batch.ranges) + 1, np.int64)
    edges[examples.spans[:, 0]] += 1
    edges[examples.spans[:, 1]] -= 1
    in_span = edges.cumsum() > 0
    for inputs in passes:
        kept = inputs["kept"]
        yield kept[in_span[: len(kept)]]
        in_span = in_span[len(kept) :]
