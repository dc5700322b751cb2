"""Searching texts for users' regular expressions, within a time limit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from time import thread_time
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from segcrf.document import Document, Tokenizer
from segcrf.document.offsets import make_offsets
from segcrf.document.plain import PlainText
from segcrf.errors import SegcrfError, brief
from segcrf.model.contents import Rule

if TYPE_CHECKING:
    import regex

_Ranges: TypeAlias = list[tuple[int, int]]

# The processor time that a pattern may take, and how much more for a million characters.
SECONDS = 1.0
SECONDS_PER_MILLION = 5.0


def compile_pattern(source: str) -> regex.Pattern[str]:
    """Raise `ValueError` for a bad one."""
    import regex  # Only now, to spare a model without patterns the import.

    try:
        return regex.compile(source)
    except (regex.error, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from error


class _Pattern(NamedTuple):
    compiled: regex.Pattern[str]
    rule: int
    name: str


class Patterns:
    """The patterns of some rules. They read a text without its dress, as a model does, and know nothing of tokens."""

    def __init__(self, rules: Sequence[Rule], tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._patterns = [
            _Pattern(compile_pattern(source), index, f"Pattern {number} of {rule.label}")
            for index, rule in enumerate(rules)
            for number, source in enumerate(rule.patterns, 1)
        ]

    def cut(self, documents: Sequence[Document]) -> list[Document]:
        """Cut the documents, and have each remember its matches, with their rules. They share one time limit."""
        cuts = [document.cut(self._tokenizer, keep_spans=False) for document in documents]
        plains = [None if cut.plain is cut else self._tokenizer.undress(cut.text) for cut in cuts]
        texts = [(plain or cut).text for plain, cut in zip(plains, cuts, strict=True)]
        matches: list[list[tuple[int, int, int]]] = [[] for _ in documents]
        for pattern in self._patterns:
            for own, plain, ranges in zip(matches, plains, _search(pattern, texts), strict=True):
                if ranges:
                    own += ((start, end, pattern.rule) for start, end in _in_original(ranges, plain))
        return [
            cut.with_matches(self, own, plain, split=not document.has_tokens)
            for document, cut, plain, own in zip(documents, cuts, plains, matches, strict=True)
        ]


def _search(pattern: _Pattern, texts: Sequence[str]) -> Iterator[_Ranges]:
    """Yield each text's matches, in order and without the white space at their edges."""
    limit = SECONDS + SECONDS_PER_MILLION * sum(map(len, texts)) / 1e6
    deadline = thread_time() + limit
    for text in texts:
        if (found := _find(pattern.compiled, text, deadline)) is None:
            raise SegcrfError(
                f"{pattern.name} ran out of time, after {limit:.1f} s, on the text {brief(text)}. "
                r"Bound its repeats, as in \w{1,64}, and put none inside another."
            )
        yield sorted(_trimmed(found)) if found else []


def _trimmed(matches: list[regex.Match[str]]) -> Iterator[tuple[int, int]]:
    for match in matches:
        if length := len(match[0].rstrip()):
            yield match.end() - len(match[0].lstrip()), match.start() + length


def _find(pattern: regex.Pattern[str], text: str, deadline: float) -> list[regex.Match[str]] | None:
    """Give None once this thread has used its time.

    `regex` counts the time of the whole process, so a search that busy threads cut short is begun again.
    """
    slack = 1
    while (left := deadline - thread_time()) > 0:
        try:
            return list(pattern.finditer(text, concurrent=True, timeout=left * slack))
        except TimeoutError:
            slack *= 2
    return None


def _in_original(ranges: _Ranges, plain: PlainText | None) -> _Ranges:
    if not (plain and plain.dress):
        return ranges
    edges, places = plain.to_original(make_offsets(chain.from_iterable(ranges)))
    return [(edges[2 * place], edges[2 * place + 1]) for place in places]
