"""Passing many arrays to compiled code as one pointer.

Numba works out the type of each array in its arguments, and wraps it, at every call. For a network's weights that takes
longer than tagging a sentence does.
"""

from typing import Any

from numba import types
from numba.experimental import structref

from segcrf.support.jit import compiled


class Box(structref.StructRefProxy):  # type: ignore[misc]
    """Compiled code reads its `contents`. Make one with `box`."""

    contents: Any


@structref.register
class _BoxType(types.StructRef):  # type: ignore[misc]
    pass


structref.define_proxy(Box, _BoxType, ["contents"])


@compiled
def box(contents: Any) -> Box:
    """Unlike `Box(contents)`, this is cached on disk."""
    return Box(contents)
