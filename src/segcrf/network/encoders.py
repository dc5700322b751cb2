"""Token encoders, on states [rows, width]. The gaps hold anything, so a layer that would read them masks them."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from segcrf.model.config import EncoderConfig
from segcrf.network.dropout import Dropout
from segcrf.network.rows import group_sums, windows
from segcrf.network.transformer import TransformerLayer


class Convolution(nn.Linear):
    """A linear layer over each row and its neighbours."""

    def __init__(self, width: int, output_width: int, radius: int, dilation: int = 1) -> None:
        super().__init__((2 * radius + 1) * width, output_width)
        self.radius, self.dilation = radius, dilation

    def activated(self, states: Tensor, mask: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
        states = states * mask[:, None]
        # The same sum in two forms: torch trains the first twice as fast, and ONNX Runtime runs the second so.
        if not torch.onnx.is_in_onnx_export():
            return activation(self(windows(states, self.radius, self.dilation)))
        kernel = self.weight.view(self.out_features, 1, 2 * self.radius + 1, -1).permute(0, 3, 1, 2)
        image = states[None, None].permute(0, 3, 1, 2)
        image = functional.conv2d(image, kernel, self.bias, 1, (0, self.radius * self.dilation), (1, self.dilation))
        return activation(image).permute(0, 2, 3, 1).reshape(-1, self.out_features)


class WindowLayer(nn.Module):
    """One hard-tanh layer over a window of tokens, as in Collobert et al. (2011)."""

    def __init__(self, width: int, config: EncoderConfig) -> None:
        super().__init__()
        self.convolution = Convolution(width, config.width, config.radius)

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.convolution.activated(states, inputs["mask"], functional.hardtanh)


class ResidualLayer(nn.Module):
    """Adds a rectified convolution to its input."""

    def __init__(self, width: int, dilation: int, config: EncoderConfig) -> None:
        super().__init__()
        self.convolution = Convolution(width, width, config.radius, dilation)
        self.dropout = Dropout(config.dropout)

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        change: Tensor = self.dropout(self.convolution.activated(states, inputs["mask"], torch.relu))
        return states + change


class RecurrentLayer(nn.Module):
    """A bidirectional LSTM, as two that read padded pieces in the orders that the featuriser gives."""

    def __init__(self, width: int, config: EncoderConfig) -> None:
        super().__init__()
        half = (config.width + 1) // 2
        self.directions = nn.ModuleDict({f"{name}_lstm": nn.LSTM(width, half) for name in _DIRECTIONS})

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        halves = []
        for name, lstm in zip(_DIRECTIONS, self.directions.values(), strict=True):
            padded, _ = lstm(functional.embedding(inputs[f"{name}_rows"], states))
            halves.append(padded.flatten(0, 1).index_select(0, inputs[f"{name}_places"]))
        return torch.cat(halves, dim=1)


_DIRECTIONS = ("forward", "backward")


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

    def __init__(self, config: EncoderConfig, width: int, architecture: str | None = None) -> None:
        """`architecture` is a transformer's Hugging Face config, as JSON."""
        super().__init__()
        layers: list[nn.Module] = []
        match config.kind:
            case "window":
                layers, width = [WindowLayer(width, config)], config.width
            case "bilstm":
                layers, width = [RecurrentLayer(width, config)], config.width + config.width % 2
            case "convolutional":
                layers = [ResidualLayer(width, dilation, config) for dilation in config.dilations]
            case "transformer":
                assert architecture is not None
                transformer = TransformerLayer(architecture)
                layers, width = [transformer], transformer.width + width
        if config.document_context:
            layers.append(ContextLayer(width))
        self.layers = nn.ModuleList(layers)
        self.dropout = Dropout(config.dropout)
        self.width = width

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        for layer in self.layers:
            states = layer(states, inputs)
        dropped: Tensor = self.dropout(states)
        return dropped
