"""torch's global state, which training borrows and gives back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from segcrf.errors import SegcrfError

# The networks are small, so more threads spend their time waiting for each other.
_MOST_DEFAULT_THREADS = 4


class Environment:
    """The seed, threads and device of a run."""

    def __init__(self, seed: int = 0, threads: int | None = None, device: str = "cpu") -> None:
        if not 0 <= seed < 1 << 63:
            raise SegcrfError(f"The seed must be from 0 to 2^63 - 1, not {seed}.")
        if threads is not None and not 1 <= threads <= 1024:
            raise SegcrfError(f"The number of threads must be from 1 to 1024, not {threads}.")
        self.seed, self.threads = seed, threads
        try:
            self.device = torch.device(device)
            torch.zeros(1, device=self.device).item()
        except (RuntimeError, AssertionError, ImportError) as error:  # A build without CUDA asserts.
            cause = str(error).splitlines()[0]
            raise SegcrfError(f"Cannot train on the device {device!r}: {cause}. Try cpu.") from error

    @contextmanager
    def borrow_torch(self) -> Iterator[None]:
        """Seed torch, and set its threads and precision, until the block ends."""
        before, precision = torch.get_num_threads(), torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        torch.set_num_threads(self.threads or min(before, _MOST_DEFAULT_THREADS))
        try:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []), torch.enable_grad():
                torch.manual_seed(self.seed)
                yield
        finally:
            torch.set_num_threads(before)
            torch.set_default_dtype(precision)
