"""A bidirectional LSTM."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from segcrf.features.featurizer import InputSizes
from segcrf.model.signature import Reach, Width
from segcrf.network.encoders.base import EncoderConfig

_DIRECTIONS = ("forward", "backward")


class RecurrentConfig(EncoderConfig):
    kind: str = "bilstm"
    inputs = ("steps",)
    reach = Reach(0, 64)  # It sees without limit, so the windows on a long sentence are an approximation.

    width: Width = 300

    def build(self, width: int, sizes: InputSizes) -> tuple[list[nn.Module], int]:
        half = (self.width + 1) // 2
        return [RecurrentLayer(width, half)], 2 * half


class RecurrentLayer(nn.Module):
    """Two LSTMs, which read padded pieces in the orders that the featuriser gives."""

    def __init__(self, width: int, half: int) -> None:
        super().__init__()
        self.directions: Any = nn.ModuleDict({f"{name}_lstm": nn.LSTM(width, half) for name in _DIRECTIONS})

    def forward(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        halves = []
        for name, lstm in zip(_DIRECTIONS, self.directions.values(), strict=True):
            steps = functional.embedding(inputs[f"{name}_rows"], states)
            padded = _onnx_lstm(lstm, steps) if torch.onnx.is_in_onnx_export() else lstm(steps)[0]
            halves.append(padded.flatten(0, -2).index_select(0, inputs[f"{name}_places"]))
        return torch.cat(halves, dim=1)


def _onnx_lstm(lstm: nn.LSTM, steps: Tensor) -> Tensor:
    """`lstm(steps)` as ONNX's own operator. The exporter's form of it holds the number of steps fixed."""
    size = lstm.hidden_size

    def reordered(weight: Tensor) -> Tensor:
        """From torch's order of gates (input, forget, cell, output) to ONNX's, which has the output second."""
        return torch.cat([weight[:size], weight[3 * size :], weight[size : 3 * size]])[None]

    direct, recurrent, *biases = map(reordered, lstm.parameters())
    shape = steps.shape[0], 1, steps.shape[1], size
    arguments = steps, direct, recurrent, torch.cat(biases, dim=1)
    return torch.onnx.ops.symbolic("LSTM", arguments, {"hidden_size": size}, dtype=steps.dtype, shape=shape)
