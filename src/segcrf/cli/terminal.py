"""Showing messages, and users' text in them, on a terminal."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Control characters other than tab and newline, marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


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
