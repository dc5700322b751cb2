"""A network in training, with the featuriser and codec that it will be used with."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from segcrf.bundle.config import Config
from segcrf.bundle.model import Arrays, Model
from segcrf.crf.loss import span_loss
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices
from segcrf.kernels import Potentials
from segcrf.nn.heads import HeadOutput
from segcrf.nn.network import Network, Tower
from segcrf.runtime.scorer import build_codec, join_passes
from segcrf.training.examples import TrainingBatch
from segcrf.training.noise import Noise


class Learner:
    """Gives the loss of a training batch, and the lattice of any other.

    Attributes:
        config: The featuriser's, adapted to the training documents.
    """

    def __init__(self, featurizer: Featurizer, labels: Sequence[str], config: Config, device: torch.device) -> None:
        self.config = config
        self.featurizer = featurizer
        self.codec = build_codec(labels, self.config)
        architecture = featurizer.subwords.architecture if featurizer.subwords else None
        self.network = Network(self.config, featurizer.sizes, self.codec, architecture).to(device)
        self._noise = Noise(self.config.noise, featurizer)

    def adopt(self, model: Model) -> None:
        """Start from a model whose words, features and labels are the first of this learner's."""
        self.network.adopt(weights_of(model))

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
            lattice = self._run(tower, noisy)
            losses.append(span_loss(self.codec, *lattice, batch.sentences, examples.spans, examples.unknown).sum())
        return torch.stack(losses)

    @torch.no_grad()
    def score(self, batch: Batch) -> Potentials:
        """Return the lattice that the exported network will give."""
        lattice = self._run(self.network.eval(), self.featurizer.passes(batch))
        return Potentials(*(part.contiguous().cpu().numpy() for part in lattice))

    def _run(self, module: Network | Tower, passes: Iterable[Arrays]) -> HeadOutput:
        device = self.network.temperature.device
        tensors = ({name: torch.from_numpy(each).to(device) for name, each in inputs.items()} for inputs in passes)
        lattices: list[HeadOutput] = [module(inputs)[0] for inputs in tensors]
        return join_passes(lattices, self.config, torch.cat)


def weights_of(model: Model) -> dict[str, Tensor]:
    return {name: torch.tensor(weight) for name, weight in model.members[0].weights.items()}


def _rows_in_spans(passes: Iterable[Arrays], examples: TrainingBatch) -> Iterator[Indices]:
    edges = np.zeros(len(examples.batch.ranges) + 1, np.int64)
    edges[examples.spans[:, 0]] += 1
    edges[examples.spans[:, 1]] -= 1
    in_span = edges.cumsum() > 0
    for inputs in passes:
        kept = inputs["kept"]
        yield kept[in_span[: len(kept)]]
        in_span = in_span[len(kept) :]
