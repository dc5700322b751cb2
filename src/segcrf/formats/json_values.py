"""JSON as people save it: an object a line, objects spread over lines, or an array. All three stream."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError
from segcrf.formats.record import Place

MAX_NESTING = 100

_DECODER = json.JSONDecoder(strict=False)  # People paste tabs into strings.
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_PAIR_START = re.compile(r'\[\s*+"(?:[^"\\]++|\\.)*+"\s*+,\s*+\{')
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} deep. Flatten it."
_NOT_CLOSED = "the JSON array is not closed, so the file is cut short. Copy it again."


class _UnfinishedError(SegcrfError):
    """The text ends inside the value."""


class Pair(dict[str, Any]):
    """A record that was written as spaCy has it, `[text, {...}]`."""


def as_object(value: Any) -> Any:
    match value:
        case [str(text), dict(annotations)]:
            return Pair({"text": text} | annotations | {"text": text})
    return value


def parse_values(
    blocks: Iterable[tuple[int, str]], name: str, is_live: bool = False
) -> Iterator[tuple[Place, str, Any]]:
    """Yield each value of `Source.blocks`, or each item of an array, with its place and its text.

    What is not JSON is given as a `SegcrfError`, and parsing goes on with the next line.
    """
    blocks, text, start = iter(blocks), "", 0
    line = counted = items = 0
    in_array = by_line = False
    while True:
        if not (match := _NEXT_VALUE.search(text, start)):
            line, text = next(blocks, (0, ""))
            start = counted = 0
            if text:
                continue
            if in_array:
                yield Place(name), "", SegcrfError(_NOT_CLOSED)
            return
        start = match.start()
        if match[0] in ",]" if in_array else match[0] == "[" and not (by_line or _PAIR_START.match(text, start)):
            in_array, start = match[0] != "]", start + 1
            continue
        line, counted, items = line + text.count("\n", counted, start), start, items + 1
        while True:
            value, end = _parse(text, start, line)
            # Whoever sends one record a line through a pipe may be waiting for the answer to a broken one.
            more = isinstance(value, _UnfinishedError) and not (is_live and by_line) and _more(blocks, text, start)
            if not more:
                break
            text, start, counted = more, 0, 0
        by_line = not in_array and text.find("\n", start, end) < 0
        yield Place(name, items, "record") if in_array else Place(name, line), text[start:end], value
        start = end


def parse_container(text: str) -> Any:
    """Give the array or the object that is the whole of a text, or else None."""
    if not (text := text.strip()).startswith(("[", "{")):
        return None
    value, end = _parse(text, 0, 1)
    return None if isinstance(value, SegcrfError) or end < len(text) else value


def _more(blocks: Iterator[tuple[int, str]], text: str, start: int) -> str:
    """Add to an unfinished value until it may have ended, or has doubled, which keeps the time linear."""
    pieces = [text[start:]]
    wanted = len(pieces[0]) if len(pieces[0]) <= MAX_CHARACTERS else 0
    while wanted > 0 and (block := next(blocks, (0, ""))[1]):
        pieces.append(block)
        wanted = 0 if block.endswith(("\n}\n", "\n]\n")) else wanted - len(block)
    return "".join(pieces) if len(pieces) > 1 else ""


def _parse(text: str, start: int, line: int) -> tuple[Any, int]:
    """Give the value that starts on this line and its end, or else an error and the line's end."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        value = SegcrfError(_TOO_DEEP)
    except json.JSONDecodeError as error:
        below = text.count("\n", start, error.pos)
        is_unfinished = error.msg.startswith("Unterminated") or not _NEXT_VALUE.search(text, error.pos)
        where = f"line {line + below}, " * bool(below) + f"column {error.colno}"
        cause = f"this is not valid JSON ({error.msg}: {where}). Correct it."
        value = _UnfinishedError(cause) if is_unfinished else SegcrfError(cause)
    except ValueError:
        value = SegcrfError("a number has thousands of digits. Write it as a string.")
    else:
        may_be_deep = text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING
        return SegcrfError(_TOO_DEEP) if may_be_deep and _is_too_deep(value) else value, end
    return value, text.find("\n", start) % (len(text) + 1)


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (list, dict)
        ]
    return bool(level)


def dump_line(value: object) -> bytes:
    """Encode one line of JSON, with pydantic's encoder, which is five times as fast as the standard one."""
    try:
        line = to_json(value)
    except ValueError:  # A lone surrogate, which only the standard encoder can write, as an escape.
        line = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
    if not line.isascii():
        for character in "\x85\u2028\u2029":  # Some readers of lines would break at these.
            line = line.replace(character.encode(), b"\\u%04x" % ord(character))
    return line + b"\n"
