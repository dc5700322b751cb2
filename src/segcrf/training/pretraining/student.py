"""A base in training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from segcrf.features.batch import Batch
from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices
from segcrf.features.knowledge.subword_vectors import SubwordVectors, cut_words
from segcrf.lattice import LabelCodec
from segcrf.model.contents import Arrays
from segcrf.network.network import Network
from segcrf.network.rows import group_sums
from segcrf.training.bases import Base
from segcrf.training.config import Config
from segcrf.training.learner import Learner
from segcrf.training.noise import Noise
from segcrf.training.pretraining.shards import Passage, rows_of

BATCH_TOKENS = 900
# In place of the settings that a model of the base is trained with.
_SETTINGS = {
    "embedder": {"dropout": 0.05},
    "encoder": {"dropout": 0.0},
    "noise": {"knowledge_dropout": 0.03, "joined_sentences": 0.2, "lower_case": 0.1, "upper_case": 0.04},
    "training": {"learning_rate": 0.003, "table_learning_rate": 0.2, "initial_accumulator": 1e-6, "weight_decay": 0.03},
}
# Against the mean squared error of a state's components, which starts at 1.
_LABEL_WEIGHT = 0.5


class Student(Network):
    """A tower that learns to give a token's targets.

    A piece's vector is a projection of its `source` row, which serves pieces that the text never has, plus a row of its
    own. `finished` adds those up once and for all.

    Args:
        label_sets: Those that the targets end with, of which the first becomes the base's own.
        target_width: Of a row of the targets.
    """

    source: Tensor

    def __init__(
        self,
        config: Config,
        featurizer: Featurizer,
        source: SubwordVectors,
        label_sets: Sequence[tuple[str, ...]],
        target_width: int,
    ) -> None:
        config = config.override(_SETTINGS)
        width, self._labels = config.embedder.width, label_sets[0] if label_sets else ()
        super().__init__(config, featurizer.sizes._replace(vector_width=width), LabelCodec(self._labels))
        self.config, self._featurizer, self._pieces = config, featurizer, source
        self._noise = Noise(config.noise, featurizer)
        self._state_counts = [LabelCodec(labels).state_count for labels in label_sets]
        self.register_buffer("source", torch.from_numpy(source.values), persistent=False)
        self.projection = nn.Linear(source.width, width, bias=False)
        # The optimiser leaves row 0 alone.
        self.own_rows = nn.Embedding.from_pretrained(torch.zeros(1 + len(self.source), width), False, sparse=True)
        self.targets = nn.Linear(width, target_width)
        (tower,) = self.towers
        tower.embedder.vectors = nn.Identity()

    def go_on_from(self, base: Base) -> None:
        """Take the weights of a base whose pieces are its `source`."""
        weights = base.weights_for(self.config, LabelCodec(self._labels))
        self.adopt(weights | {"projection.weight": weights["towers.0.embedder.vectors.weight"]})

    def loss(self, passages: Sequence[Passage], random: np.random.Generator) -> Tensor:
        """Return the total over their tokens."""
        batch = Batch.of([passage.document for passage in passages])
        given = self.targets(self._states(self._noise.recase(self._noise.regroup(batch, random), random), random))
        wanted = torch.from_numpy(rows_of(passages)).to(given)
        sizes = [given.shape[1] - sum(self._state_counts), *self._state_counts]
        (states, *scores), (wanted_states, *roots) = given.split(sizes, dim=1), wanted.split(sizes, dim=1)
        loss = functional.mse_loss(states, wanted_states, reduction="sum") / sizes[0]
        for each, root in zip(scores, roots, strict=True):
            loss = loss + _LABEL_WEIGHT * functional.cross_entropy(each, root.square(), reduction="sum")
        return loss

    @torch.no_grad()
    def finished(self) -> Learner:
        """Return it as an ordinary network, which tags with the first set of labels."""
        table = self._pieces.with_values((self.projection(self.source) + self.own_rows.weight[1:]).cpu().numpy())
        featurizer = replace(self._featurizer, subword_vectors=table)
        learner = Learner(featurizer, self._labels, self.config, torch.device("cpu"))
        first = self.targets.out_features - sum(self._state_counts)
        rows = slice(first, first + learner.codec.state_count)
        head = {f"towers.0.head.states.{name}": weight[rows] for name, weight in self.targets.named_parameters()}
        learner.network.adopt(self.state_dict() | head | {"towers.0.embedder.vectors.weight": torch.eye(table.width)})
        return learner

    def _states(self, batch: Batch, random: np.random.Generator) -> Tensor:
        """Return [tokens, width]."""
        tower, parts, start = self.towers[0], [], 0
        for arrays in self._featurizer.passes(batch):
            kept = arrays["kept"]
            arrays = self._noise.drop_features(arrays, np.zeros(len(kept)), random)
            inputs = {name: torch.from_numpy(each).to(self.source.device) for name, each in arrays.items()}
            inputs["vectors"] = self._vectors(
                batch, _word_ranges(arrays, batch.ranges[start : start + len(kept)]), random
            )
            parts.append(tower.encoder(tower.embedder(inputs), inputs).index_select(0, inputs["kept"]))
            start += len(kept)
        return torch.cat(parts)

    def _vectors(self, batch: Batch, ranges: Indices, random: np.random.Generator) -> Tensor:
        """`SubwordVectors.lookup`, for the words at `ranges`."""
        rows, owners, weights = cut_words(self._pieces.table, batch.characters, ranges)
        weights *= (random.random(len(ranges)) >= self.config.noise.knowledge_dropout)[owners]
        firsts = np.searchsorted(owners, np.arange(len(ranges)))
        pieces, words, shares, starts = (
            torch.from_numpy(each).to(self.source.device) for each in (rows, owners, weights, firsts)
        )
        shared = functional.embedding_bag(pieces, self.source, starts, mode="sum", per_sample_weights=shares)
        own = group_sums(self.own_rows(pieces + 1) * shares[:, None], words, len(ranges))
        vectors: Tensor = self.projection(shared) + own
        return vectors


def _word_ranges(inputs: Arrays, token_ranges: Indices) -> Indices:
    """Return [words, 2], given the range of each kept token. The gaps' word has no characters."""
    ranges = np.zeros((len(inputs["word_rows"]), 2), np.int64)
    ranges[inputs["words"][inputs["kept"]]] = token_ranges
    return ranges
