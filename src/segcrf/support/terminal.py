"""Keeping users' text text on a terminal."""

import re

# Control characters other than tab and newline, marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def printable_bytes(content: bytes) -> bytes:
    return printable(content.decode(errors="backslashreplace")).encode()
