"""Moving and pooling packed rows, in ways that export to ONNX for any number of rows."""

from typing import Any

import torch
from torch import Tensor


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
    zeros = rows.new_zeros(count, rows.shape[1])
    totals: Tensor = _ScatterAdd.apply(zeros, groups, rows)  # type: ignore[no-untyped-call]
    return totals


class _ScatterAdd(torch.autograd.Function):
    """`index_add`, which torch would export as a slow scatter of single elements that ignores repeats."""

    @staticmethod
    def forward(context: Any, totals: Tensor, index: Tensor, rows: Tensor) -> Tensor:
        context.save_for_backward(index)
        return totals.index_add(0, index, rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, gradient.index_select(0, *context.saved_tensors)

    @staticmethod
    def symbolic(graph: Any, totals: Any, index: Any, rows: Any) -> Any:
        column = graph.op("Unsqueeze", index, graph.op("Constant", value_t=torch.tensor([1])))
        return graph.op("ScatterND", totals, column, rows, reduction_s="add").setType(totals.type())
