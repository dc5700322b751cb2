"""Showing the library's messages on a terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from segcrf.support.terminal import printable


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time: a progress bar swaps `sys.stderr` to keep messages above itself.
        print(prefix + printable(record.getMessage()), file=sys.stderr)


@contextmanager
def show_logs() -> Iterator[None]:
    """Send the library's notices and warnings to standard error."""
    logger, handler = logging.getLogger("segcrf"), _MessageHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
