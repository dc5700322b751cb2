"""torch's global state, which training borrows and gives back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from segcrf.errors import SegcrfError

# The networks are small, so more threads spend their time waiting for each other.
_MOST_DEFAULT_THREADS = 4


def find_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # A build without CUDA asserts.
        raise SegcrfError(f"Cannot train on the device {name!r}: {str(error).splitlines()[0]}. Try cpu.") from error
    return device


@contextmanager
def borrow_torch(seed: int, threads: int | None, device: torch.device) -> Iterator[None]:
    """Seed torch, and set its threads and precision, until the block ends."""
    before, precision = torch.get_num_threads(), torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    torch.set_num_threads(threads or min(before, _MOST_DEFAULT_THREADS))
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
        torch.set_default_dtype(precision)
