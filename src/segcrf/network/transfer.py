"""Copying to a GPU without waiting for it."""

import torch
from torch import Tensor


def moved(tensor: Tensor, device: torch.device, kind: torch.dtype | None = None) -> Tensor:
    """Like `tensor.to(device, kind)`, which from the CPU would first wait for all the work queued on a GPU."""
    if not tensor.is_cpu or device.type != "cuda":
        return tensor.to(device, kind)
    pinned = tensor if torch.compiler.is_compiling() else tensor.contiguous().pin_memory()
    return pinned.to(device, kind, non_blocking=True)
