"""The lattice on a CUDA device. Triton is imported only once `serves` has said that its kernels are wanted."""

import warnings
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor

# A program holds the transitions [C, C], and the last positions [L, C], in the registers of one multiprocessor.
MOST_STATES = 128
LARGEST_WINDOW = 8192
_KINDS = frozenset([torch.float32, torch.float16, torch.bfloat16])
_OLDEST_CAPABILITY = (7, 5)


def serves(tensors: Sequence[Tensor], max_length: int) -> bool:
    """Whether the GPU's kernels take these scores, transitions, start and end."""
    scores = tensors[0]
    if not is_on_gpu(scores):
        return False
    device, states = scores.device, scores.shape[-1]
    fits = scores.numel() > 0 and states <= MOST_STATES and padded(states) * padded(max_length) <= LARGEST_WINDOW
    return fits and all(tensor.dtype in _KINDS and tensor.device == device for tensor in tensors)


def is_on_gpu(tensor: Tensor) -> bool:
    """Whether it is on a device for which Triton can compile."""
    return tensor.is_cuda and _has_triton(tensor.get_device())


def padded(size: int) -> int:
    """Round up to a power of two, as each side of a Triton block must be."""
    return 1 << (size - 1).bit_length()


@cache
def _has_triton(device: int) -> bool:
    if torch.version.hip or not find_spec("triton") or torch.cuda.get_device_capability(device) < _OLDEST_CAPABILITY:
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_target()
    except Exception as error:  # Its driver is built on first use, which fails in many ways without a C compiler.
        warnings.warn(f"Triton cannot start, so the CRF runs on the CPU: {error}", stacklevel=1)
        return False
    return True
