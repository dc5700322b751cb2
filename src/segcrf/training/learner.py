"""A network in training, with the featuriser and codec that it will be used with."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from segcrf.bundle.model import Arrays, Model
from segcrf.crf.loss import span_loss
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.kernels import Potentials
from segcrf.nn.heads import HeadOutput
from segcrf.nn.network import Network
from segcrf.runtime.scorer import build_codec, join_passes
from segcrf.training.examples import TrainingBatch
from segcrf.training.noise import Noise
from segcrf.training.scarcity import adapt


class Learner:
    """Gives the loss of a training batch, and the lattice of any other.

    Attributes:
        config: The featuriser's, adapted to the number of training tokens.
    """

    def __init__(self, featurizer: Featurizer, labels: Sequence[str], tokens: int, device: torch.device) -> None:
        self.config = adapt(featurizer.config, tokens)
        self.featurizer = featurizer
        self.codec = build_codec(labels, self.config)
        architecture = featurizer.subwords.architecture if featurizer.subwords else None
        self.network = Network(self.config, featurizer.sizes, self.codec, architecture).to(device)
        self._noise = Noise(self.config.noise, featurizer)

    def adopt(self, model: Model) -> None:
        """Start from a model whose words, features and labels are the first of this learner's."""
        self.network.adopt({name: torch.tensor(weight) for name, weight in model.members[0].weights.items()})

    def loss(self, examples: TrainingBatch, random: np.random.Generator) -> Tensor:
        """Return the total negative log-likelihood, under noise."""
        batch = self._noise.recase(self._noise.regroup(examples.batch, random), random)
        edges = np.zeros(len(batch.ranges) + 1, np.int64)
        edges[examples.spans[:, 0]] += 1
        edges[examples.spans[:, 1]] -= 1
        in_span, first, passes = edges.cumsum() > 0, 0, []
        for inputs in self.featurizer.passes(batch, by_passage=True):
            kept = inputs["kept"]
            self._noise.drop_features(inputs, kept[in_span[first : first + len(kept)]], random)
            passes.append(self._run(inputs))
            first += len(kept)
        lattice = join_passes(passes, self.config, torch.cat)
        return span_loss(self.codec, *lattice, batch.sentences, examples.spans, examples.unknown).sum()

    @torch.no_grad()
    def score(self, batch: Batch) -> Potentials:
        """Return the lattice that the exported network will give."""
        self.network.eval()
        lattice = join_passes([self._run(inputs) for inputs in self.featurizer.passes(batch)], self.config, torch.cat)
        return Potentials(*(part.contiguous().cpu().numpy() for part in lattice))

    def _run(self, inputs: Arrays) -> HeadOutput:
        device = self.network.temperature.device
        tensors = {name: torch.from_numpy(each).to(device) for name, each in inputs.items()}
        lattice: HeadOutput = self.network(tensors)[0]
        return lattice
