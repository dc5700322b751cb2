"""What every encoder declares, and the layers that any of them may end with."""

from abc import abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from segcrf.features.featurizer import InputSizes
from segcrf.model.contents import Loops
from segcrf.model.signature import Reach
from segcrf.network.dropout import Dropout
from segcrf.network.parts import PartConfig, Share
from segcrf.network.rows import group_sums


class EncoderConfig(PartConfig):
    """How a token's vector comes to depend on its context."""

    document_context: bool = True
    dropout: Share = 0.1

    @property
    @abstractmethod
    def reach(self) -> Reach:
        """How far its layers read."""

    @abstractmethod
    def build(self, width: int, sizes: InputSizes) -> tuple[list[nn.Module], int]:
        """Make the layers for states of this `width`, and give the width of their result.

        A layer maps states [rows, width] and the featuriser's inputs to new states. The gaps hold anything, so one
        that would read them first multiplies by `inputs["mask"]`.
        """

    @property
    def reads_documents(self) -> bool:
        """Whether it looks past the ends of a sentence. Subwords come in windows over a whole passage."""
        return self.document_context or "subwords" in self.inputs

    @property
    def pretrained(self) -> str | None:
        """The Hugging Face model whose subwords it reads, and whose weights its `PretrainedLayer` starts from."""
        return None

    def loops(self, towers: int, width: int) -> Loops | None:
        """Its form for `engines.compiled`, if that has one. No subclass inherits it."""
        return None


class PretrainedLayer(nn.Module):
    """A layer around pretrained weights, which training loads and then tunes at a rate of their own.

    Attributes:
        transformer: Random until training loads the pretrained weights into it.
        mixed_precision: Whether it may multiply in bfloat16, as it does until the network is finished.
    """

    transformer: nn.Module
    mixed_precision = True


class ContextLayer(nn.Module):
    """Shows each token the mean state of its word throughout the passage, and of the whole passage.

    A name that one sentence makes plain is then recognised in the others, and the topic informs every label.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mention = nn.Linear(width, width)
        self.passage = nn.Linear(width, width, bias=False)

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        mentions, mention_sizes = inputs["mentions"], inputs["mention_sizes"]
        passages, passage_sizes = inputs["mention_passages"], inputs["passage_sizes"]
        totals = group_sums(states, mentions, mention_sizes.shape[0])
        by_passage = self.passage(group_sums(totals, passages, passage_sizes.shape[0]) / passage_sizes[:, None])
        context = self.mention(totals / mention_sizes[:, None]) + by_passage.index_select(0, passages)
        return states + torch.relu(context).index_select(0, mentions)


class Encoder(nn.Module):
    """The layers that a config asks for.

    Attributes:
        width: Of the result.
    """

    def __init__(self, config: EncoderConfig, width: int, sizes: InputSizes) -> None:
        super().__init__()
        layers, self.width = config.build(width, sizes)
        self.layers = nn.ModuleList([*layers, ContextLayer(self.width)] if config.document_context else layers)
        self.dropout = Dropout(config.dropout)

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        for layer in self.layers:
            states = layer(states, inputs)
        dropped: Tensor = self.dropout(states)
        return dropped
