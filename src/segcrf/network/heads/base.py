"""What every head declares, and what heads share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import model_validator
from torch import Tensor, nn

from segcrf.document.spans import LabelledRange
from segcrf.lattice import LabelCodec
from segcrf.model.signature import LatticeShape, Reach
from segcrf.network.parts import PartConfig
from segcrf.network.transfer import moved


class HeadConfig(PartConfig):
    """How token vectors become the scores of the lattice.

    Attributes:
        varying_transitions: Whether it gives a matrix of transitions for each row.
        nodes: Whether `Head.over_tokens` gives a vector for each segment.
        nested: Whether its codec is a `NestedCodec`.
        compiled: Whether `engines.compiled` has a form of it. No subclass inherits that.
    """

    varying_transitions: ClassVar[bool]
    nodes: ClassVar[bool] = False
    nested: ClassVar[bool] = False
    compiled: ClassVar[bool] = False

    long_spans: bool = True

    @property
    @abstractmethod
    def reach(self) -> Reach:
        """How far it reads beyond the ends of a segment."""

    @abstractmethod
    def build(self, width: int, codec: LabelCodec, segment_width: int) -> "Head":
        """Make the head, for states of this `width`. `segment_width` is that of the input `segments`, or 0."""

    @property
    def segment_length(self) -> int:
        """L: the setting named `max_length`, once `fitted` has settled it. A head without one is a chain."""
        return int(getattr(self, "max_length", 1))

    @property
    def lattice(self) -> LatticeShape:
        traits = self.long_spans, self.varying_transitions, self.nodes, self.nested
        return LatticeShape(self.kind, self.segment_length, *traits)

    def fitted(self, documents: Sequence[Sequence[LabelledRange]]) -> Self:
        """Settle any setting that depends on the training data, given each document's spans in tokens."""
        return self

    @classmethod
    def is_chain(cls) -> bool:
        return "max_length" not in cls.model_fields

    @model_validator(mode="after")
    def _check_length_limit(self) -> Self:
        if not self.long_spans and self.is_chain():
            raise ValueError("head.long_spans = false would hold a chain to spans of one token; set it to true")
        return self


class HeadOutput(NamedTuple):
    """A lattice over packed rows, with -inf wherever the codec forbids. C counts the codec's states.

    Attributes:
        scores: [rows, L, C]; `scores[t, d, c]` puts state c on the rows [t, t + d + 1).
        transitions: [1, C, C], or [rows, C, C] by the row at which the second segment starts.
        start: [1, C], for a sequence's first segment.
        end: [1, C], for its last.
    """

    scores: Tensor
    transitions: Tensor
    start: Tensor
    end: Tensor

    def at(self, rows: Tensor) -> "HeadOutput":
        transitions = self.transitions if self.transitions.shape[0] == 1 else self.transitions.index_select(0, rows)
        return self._replace(scores=self.scores.index_select(0, rows), transitions=transitions)


def penalty(allowed: NDArray[np.bool_]) -> Tensor:
    """Turn one of the codec's masks into 0 and -inf, to add to scores."""
    return torch.from_numpy(np.where(allowed, 0, -np.inf).astype(np.float32))


class Head(nn.Module, ABC):
    """Maps `states` [rows, width] and `mask` [rows] to a `HeadOutput`.

    Each parameter grows only at the end of an axis when a label is appended, so weights carry over to more labels.
    What comes from the codec is in plain tensors, not buffers: Hugging Face's `from_pretrained` leaves a buffer that is
    not in the checkpoint uninitialised, and averaging weights turns -inf into NaN.

    Attributes:
        row_by_row: Whether each row's scores depend on that row alone, so that the gaps need not be scored.
    """

    row_by_row = False

    def __init__(self, codec: LabelCodec) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(1, codec.state_count))
        self.end = nn.Parameter(torch.zeros(1, codec.state_count))
        self.start_penalty = penalty(codec.allowed_start)
        self.end_penalty = penalty(codec.allowed_end)

    @abstractmethod
    def shift(self, amounts: Tensor) -> None:
        """Raise each state's score everywhere, by `amounts` [C]."""

    def over_tokens(self, states: Tensor, inputs: Mapping[str, Tensor]) -> tuple[HeadOutput, Tensor | None]:
        """Return the lattice over the featuriser's kept rows, and any nodes [L, rows, width] over all rows."""
        mask, kept = inputs["mask"], inputs["kept"]
        if self.row_by_row:
            return self(states.index_select(0, kept), mask.index_select(0, kept)), None
        return self(states, mask).at(kept), None

    def placed(self, constant: Tensor) -> Tensor:
        """Put one of the plain tensors where the parameters are, and scores in their precision."""
        return moved(constant, self.start.device, self.start.dtype if constant.is_floating_point() else None)

    def output(self, scores: Tensor, transitions: Tensor) -> HeadOutput:
        return HeadOutput(
            scores,
            transitions,
            self.start + self.placed(self.start_penalty),
            self.end + self.placed(self.end_penalty),
        )


class ConstantTransitionHead(Head):
    """A head with one learnt matrix of transitions, so that a subclass has only to score segments."""

    def __init__(self, codec: LabelCodec) -> None:
        super().__init__(codec)
        self.transitions = nn.Parameter(torch.zeros(1, codec.state_count, codec.state_count))
        self.transition_penalty = penalty(codec.allowed_transitions)

    def with_transitions(self, scores: Tensor) -> HeadOutput:
        return self.output(scores, self.transitions + self.placed(self.transition_penalty))
