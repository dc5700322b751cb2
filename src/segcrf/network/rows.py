"""Moving, pooling and convolving packed rows, in ways that export to ONNX for any number of rows."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def shifted(rows: Tensor, offsets: range) -> list[Tensor]:
    """Return, for each offset, the tensor whose row t is `rows[t + offset]`, or zero past either end."""
    before, after = max(0, -offsets[0]), max(0, offsets[-1])
    if not before and not after:
        return [rows]
    padded = torch.cat([rows.new_zeros(before, *rows.shape[1:]), rows, rows.new_zeros(after, *rows.shape[1:])])
    return [padded[before + offset : offset - after or None] if offset else rows for offset in offsets]


def following(rows: Tensor) -> Tensor:
    """Return the tensor whose row t is `rows[t + 1]`."""
    return shifted(rows, range(1, 2))[0]


def windows(rows: Tensor, radius: int, dilation: int = 1) -> Tensor:
    """Put each row beside its neighbours: [rows, width] to [rows, (2 * radius + 1) * width]."""
    reach = radius * dilation
    return torch.cat(shifted(rows, range(-reach, reach + 1, dilation)), dim=1)


def group_sums(rows: Tensor, groups: Tensor, count: int) -> Tensor:
    """Add up `rows` [rows, width] by their `groups` [rows], to [count, width]."""
    return rows.new_zeros(count, rows.shape[1]).index_add(0, groups, rows)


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
