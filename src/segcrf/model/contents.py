"""The contents of a trained model."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from segcrf.model.config import Config

Arrays: TypeAlias = dict[str, NDArray[Any]]
Stop: TypeAlias = Literal["finished", "no improvement", "time limit", "interrupted"]


class TrainingSummary(BaseModel):
    """How a member's training went.

    Attributes:
        epochs: Those begun.
        best_epoch: The one whose weights were kept.
        dev_f1: Its score in percent, if there was dev data.
        stopped: Why training ended.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    seed: int
    sentences: int
    tokens: int
    epochs: int
    best_epoch: int
    dev_f1: float | None
    stopped: Stop


@dataclass(frozen=True)
class Member:
    """One trained network, with all that it needs to turn tokens into scores.

    Attributes:
        graph: The network in ONNX. It names its weights, and does not hold them.
        graph_weights: The names of those. It may leave some out, such as the merging weights of a one-level pyramid.
        weights: By their names in PyTorch.
        tables: The featuriser's.
        feature_names: The token features that it needs, or None if it takes none.
    """

    config: Config
    graph: bytes
    graph_weights: tuple[str, ...]
    weights: Arrays
    tables: dict[str, Arrays]
    featurizer_version: int
    feature_names: tuple[str, ...] | None
    summary: TrainingSummary


@dataclass(frozen=True)
class Model:
    """One member or an ensemble's several, and what they share.

    Attributes:
        tokenizer: As `Tokenizer.to_json` gives it.
        columns: The layout of the training files, if it was given.
        mentions: The keys of the texts of the training spans, under `keys`.
    """

    labels: tuple[str, ...]
    tokenizer: dict[str, Any]
    columns: str | None
    mentions: Arrays
    members: tuple[Member, ...]
