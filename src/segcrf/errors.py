"""The one exception for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class SegcrfError(ValueError):
    """A `ValueError` for bad input, settings or model files. The message gives the place, cause and remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Word the remedy for an unknown name: the nearest known one, or else all of them."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
