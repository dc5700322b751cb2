"""Changing the values in a text of JSON, and nothing else of it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from segcrf.errors import SegcrfError

_LITERAL = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s,:\[\]{}"]++', re.DOTALL)


def replace_literals(written: str, old: Any, new: Any) -> str:
    """`old` is what was `written`, and `new` has the same shape."""
    literals, before = list(_LITERAL.finditer(written)), list(_leaves(old))
    if len(literals) != len(before):  # The parser has kept only the last, and the others would go unread.
        raise SegcrfError("an object has two fields of one name. Rename or remove one.")
    pieces, done = list[str](), 0
    for literal, was, now in zip(literals, before, _leaves(new), strict=True):
        if now is not was and now != was:
            pieces += written[done : literal.start()], json.dumps(now, ensure_ascii="\\u" in literal[0])
            done = literal.end()
    return "".join([*pieces, written[done:]])


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield name
            yield from _leaves(member)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    else:
        yield value
