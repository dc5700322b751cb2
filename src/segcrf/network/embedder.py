"""From a token's features to its vector."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from segcrf.features.featurizer import InputSizes
from segcrf.model.signature import Width
from segcrf.network.dropout import Dropout
from segcrf.network.parts import PartConfig, Share

_INITIAL_DEVIATION = 0.1


class EmbedderConfig(PartConfig):
    """How a token's features become one vector."""

    inputs = ()

    width: Width = 64
    dropout: Share = 0.3

    @property
    def part_width(self) -> int | None:
        """Of each feature's own place in the vector, or None if they are summed."""
        return None


class SumConfig(EmbedderConfig):
    kind: str = "sum"


class ConcatenateConfig(EmbedderConfig):
    kind: str = "concatenate"

    feature_width: Width = 10

    @property
    def part_width(self) -> int:
        return self.feature_width


class Embedder(nn.Module):
    """Sums or concatenates the embeddings of a token's features. Row 0 of a table, for unknown features, is zero.

    A word's embedding is its pretrained vector, if any, plus a learnt row. That fine-tunes the words of the training
    data, and leaves every other word with its vector.

    Attributes:
        width: Of the result.
    """

    def __init__(self, config: EmbedderConfig, sizes: InputSizes) -> None:
        super().__init__()
        self.summed = config.part_width is None
        word_width = config.width if self.summed else sizes.vector_width or config.width
        feature_width = config.part_width or config.width
        concatenated = (
            word_width + (sizes.slots + sizes.pairs + sizes.token_features) * feature_width + sizes.flag_width
        )
        self.width = config.width if self.summed else concatenated
        self.words = _table(sizes.words, word_width, 0 if sizes.vector_width else _INITIAL_DEVIATION)
        self.features = _table(sizes.features, feature_width, _INITIAL_DEVIATION)
        self.vectors = self._projection(sizes.vector_width)
        self.flags = self._projection(sizes.flag_width)
        self.dropout = Dropout(config.dropout)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """Return [rows, width]."""
        words = self.words(inputs["word_rows"])
        if "vectors" in inputs:
            words = words + self.vectors(inputs["vectors"])
        words = self._combine([words, self._combine_slots(self.features(inputs["feature_rows"]))])
        parts = [words.index_select(0, inputs["words"])]
        if "pair_rows" in inputs:
            parts.append(self.features(inputs["pair_rows"]))
        if "token_rows" in inputs:
            parts.append((self.features(inputs["token_rows"]) * inputs["token_weights"][:, :, None]).sum(1))
        if "flags" in inputs:
            parts.append(self.flags(inputs["flags"]))
        states: Tensor = self.dropout(self._combine(parts))
        return states

    def _projection(self, width: int) -> nn.Module:
        return nn.Linear(width, self.width, bias=False) if width and self.summed else nn.Identity()

    def _combine(self, parts: list[Tensor]) -> Tensor:
        return sum(parts[1:], start=parts[0]) if self.summed else torch.cat(parts, dim=1)

    def _combine_slots(self, features: Tensor) -> Tensor:
        """`_combine`, for [slots, words, width]. ONNX Runtime computes a product several times as fast as that sum."""
        slots, width = int(features.shape[0]), int(features.shape[2])
        if self.summed:
            return (features.new_ones(1, slots) @ features.view(slots, -1)).view(-1, width)
        return features.transpose(0, 1).reshape(-1, slots * width)


def _table(rows: int, width: int, deviation: float) -> nn.Embedding:
    weights = torch.randn(rows, width) * deviation
    weights[0] = 0
    table: nn.Embedding = nn.Embedding.from_pretrained(weights, freeze=False, sparse=True)
    return table
