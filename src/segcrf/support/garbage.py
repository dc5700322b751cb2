"""Python's cycle collector, which would walk each batch's records, and Numba as it loads, again and again."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)  # More objects than loading makes.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def skip_last_collections() -> None:
    """Spare the process, as it exits, from walking all that Numba has loaded."""
    atexit.register(gc.freeze)
