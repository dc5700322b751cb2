"""A network in training, with the featuriser and codec that it will be used with."""

from collections.abc import Iterable, Iterator, Sequence, Set

import numpy as np
import torch
from torch import Tensor

from segcrf.crf.backends import backend_for
from segcrf.engines.engine import build_codec, join_passes
from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.lattice import Potentials
from segcrf.lattice.potentials import FloatArray
from segcrf.model.contents import Arrays, Model
from segcrf.network.heads import HeadConfig, HeadOutput
from segcrf.network.network import Network, Tower
from segcrf.training.config import Config, config_of
from segcrf.training.examples import TrainingBatch
from segcrf.training.noise import Noise, push


class Learner:
    """Gives the loss of a training batch, and the lattice of any other.

    Attributes:
        config: The settings, adapted to the training documents.
        hiding: [labels]; the chance that a word in such a span is hidden.
        untrained: In a restored network that has taken on a new head, the names of the weights that came with that.
    """

    def __init__(self, featurizer: Featurizer, labels: Sequence[str], config: Config, device: torch.device) -> None:
        self.config = config
        self.featurizer = featurizer
        self.codec = build_codec(labels, featurizer.signature.lattice)
        self.network = Network(self.config, featurizer.sizes, self.codec).to(device)
        self.hiding = np.full(len(labels), config.noise.span_word_dropout)
        self.untrained: Set[str] = frozenset()
        self._noise = Noise(self.config.noise, featurizer)

    def favour_spans(self, bias: float) -> None:
        """Add `bias` to the score of every span."""
        for tower in self.network.towers:
            tower.head.shift(torch.tensor(bias * self.codec.opens_span).to(self.network.temperature))

    def loss(self, examples: TrainingBatch, random: np.random.Generator) -> Tensor:
        """Return the total negative log-likelihood, [towers], each under noise of its own."""
        batch = self._noise.recase(self._noise.regroup(examples.batch, random), random)
        passes = list(self.featurizer.passes(batch, by_passage=True))
        hiding, losses = list(self._hiding_by_token(passes, examples)), []
        for tower in self.network.towers:
            noisy = (self._noise.drop_features(*each, random) for each in zip(passes, hiding, strict=True))
            losses.append(self._tower_loss(tower, list(map(self._tensors, noisy)), examples._replace(batch=batch)))
        return torch.stack(losses)

    @torch.no_grad()
    def score(self, batch: Batch) -> Potentials:
        """Return the lattice that the exported network will give."""
        network = self.network.eval()
        lattice = self._join([network(self._tensors(inputs))[0] for inputs in self.featurizer.passes(batch)])
        return Potentials(*(part.contiguous().cpu().numpy() for part in lattice))

    def tower_lattices(self, batch: Batch, count: int) -> list[HeadOutput]:
        """Return the own lattice of each of the first `count` towers, with no noise and no temperature."""
        was_training, passes = self.network.training, list(map(self._tensors, self.featurizer.passes(batch)))
        towers = self.network.eval().towers[:count]
        lattices = [self._join([tower(inputs)[0] for inputs in passes]) for tower in towers]
        self.network.train(was_training)
        return lattices

    def share_new(self, earlier: "Learner") -> float:
        """Of all the data that it will have seen, the share that an `earlier` learner had not."""
        return float(1 - earlier.featurizer.features.counts.sum() / self.featurizer.features.counts.sum())

    def _hiding_by_token(self, passes: Iterable[Arrays], examples: TrainingBatch) -> Iterator[FloatArray]:
        chances = np.zeros(len(examples.batch.ranges))
        for start, end, label in examples.spans.tolist():
            chances[start:end] = self.hiding[label]
        for inputs in passes:
            own, chances = np.split(chances, [len(inputs["kept"])])
            yield own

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


def restore(model: Model, device: torch.device, head: HeadConfig | None = None) -> Learner:
    """Bring a saved model's first member back into PyTorch. It may take on a `head` for nested spans."""
    member = model.members[0]
    config, signature = config_of(member), member.signature
    if head and head.nested and head != config.head:
        config = config.model_copy(update={"head": head})
        signature = config.signature
    featurizer = Featurizer.from_tables(signature, member.feature_names, member.tables)
    learner = Learner(featurizer, model.labels, config, device)
    learner.network.adopt({name: torch.tensor(weight) for name, weight in member.weights.items()})
    learner.untrained = learner.network.state_dict().keys() - member.weights.keys()
    return learner
