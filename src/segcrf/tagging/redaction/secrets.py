"""All that is hidden in one document, which may have several texts."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from segcrf.document.edits import Edit, Edited
from segcrf.tagging.redaction.echoes import Hidden, Names, around_markup, words

# Spaces of any width, but no tab or line break.
_SPACES = "[ \xa0\u1680\u2000-\u200a\u202f\u205f\u3000]*"


class Secrets:
    """Spreads what a model found to wherever else it stands.

    Args:
        found: For each text that the model has read, the tokens to hide.
        main: Those of the texts that the others only accompany.
    """

    def __init__(self, found: Mapping[str, list[Hidden]], main: Collection[str]) -> None:
        self._found, self._main, self._names = found, main, Names()
        for text, hidden in found.items():
            self._names.add(text, _joined(text, hidden, gaps=r"\s*"))

    @classmethod
    def of(cls, text: str, found: list[Hidden]) -> "Secrets":
        return cls({text: found}, main=[text])

    def within(self, text: str) -> list[Hidden]:
        """Give what to hide in any text of the document, in order and apart."""
        hidden = [*self._found.get(text, ()), *self._names.echoes(text)]
        if text not in self._main and (gone := self._gone):
            places = ((gone.get(word.casefold()), start, end) for word, start, end in words(text))
            hidden += (each._replace(start=start, end=end) for each, start, end in places if each)
        return list(around_markup(text, _joined(text, hidden, gaps=_SPACES)))

    @cached_property
    def _gone(self) -> dict[str, Hidden]:
        """The words that no main text shows any more. A quote or a title could bring them back."""
        gone, shown = dict[str, Hidden](), set[str]()
        for text in self._main:
            hidden = self.within(text)
            gone |= {word.casefold(): each for each in hidden for word, _, _ in words(text[each.start : each.end])}
            rest = Edited(text, (Edit(each.start, each.end, " ") for each in hidden)).text if hidden else text
            shown.update(word.casefold() for word, _, _ in words(rest))
        return {word: each for word, each in gone.items() if word not in shown}


def _joined(text: str, ranges: Iterable[Hidden], gaps: str) -> list[Hidden]:
    """Join those that overlap, and those of a label that only such `gaps` part. The likeliest speaks for them."""
    joined, is_gap = list[Hidden](), re.compile(gaps).fullmatch
    for each in sorted(ranges):
        last = joined[-1] if joined else None
        if last and (each.start < last.end or (each.label == last.label and is_gap(text, last.end, each.start))):
            likeliest = max(last, each, key=lambda one: one.probability)
            joined[-1] = likeliest._replace(start=last.start, end=max(last.end, each.end))
        else:
            joined.append(each)
    return joined
