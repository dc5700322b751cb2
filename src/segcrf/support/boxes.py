"""Passing many arrays to compiled code as one pointer.

Numba works out the type of each array in its arguments, and wraps it, at every call. For a network's weights that takes
longer than tagging a sentence does.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.experimental import structref


class Box(structref.StructRefProxy):
    """Compiled code makes one, with `box`, and reads its `contents`. Python only passes it on."""

    contents: Any


@structref.register
class _BoxType(types.StructRef):
    pass


structref.define_proxy(Box, _BoxType, ["contents"])
box: Callable[[Any], Box] = Box
