"""The three tokenisers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

from segcrf.document import dress
from segcrf.document.characters import simplify
from segcrf.document.habits import MAX_ENTRIES, SHAPES, Habits, learn_habits
from segcrf.document.offsets import MAX_TOKENS, Offsets, check_size, make_offsets
from segcrf.document.patterns import token_pattern
from segcrf.document.plain import KINDS, PlainText, kinds_in_spans, undress
from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError, suggest

TOKENIZERS = ("words", "whitespace", "chars")
_MAX_ENTRY_LENGTH = 12


@dataclass(frozen=True)
class Tokenizer:
    """Cuts raw text into tokens. Every character but white space is in exactly one.

    Attributes:
        name: `words` splits off punctuation, and cuts scripts without spaces into characters; `whitespace` splits
            only there; `chars` makes each character, with its marks, a token.
        habits: What `words` keeps together.
        touched: Each kind of dress or of break that the model reads for itself, with a label whose spans touch it.
    """

    name: str = "words"
    habits: Habits = field(default=Habits(), repr=False)
    touched: frozenset[tuple[str, str]] = frozenset()

    def __post_init__(self) -> None:
        if self.name not in TOKENIZERS:
            raise SegcrfError(f"Unknown tokeniser {self.name!r}. {suggest(self.name, TOKENIZERS)}")

    @classmethod
    def fit(cls, name: str, sentences: Iterable[Sequence[str]]) -> Self:
        """Make a tokeniser that splits raw text the way these tokens, if there are any, were split."""
        return cls(name, learn_habits(sentences)) if name == "words" else cls(name)

    def adapted(self, texts: Iterable[tuple[str, Sequence[LabelledRange]]]) -> Self:
        """Leave to the model, too, the breaks that these spans cross and the dress that they start or end in."""
        return replace(self, touched=self.touched | kinds_in_spans(texts))

    def undress(self, text: str) -> PlainText | None:
        """Give None for a text that a model reads as it is."""
        return undress(text, self._kept)

    def offsets(self, text: str) -> Offsets:
        """Locate the tokens of a plain text."""
        check_size(characters=len(text))
        # Gaps and tokens alternate, so their running length is the offsets, with no loop in Python.
        pieces = self._pattern.split(simplify(text), MAX_TOKENS + 1)
        check_size(tokens=len(pieces) // 2)
        pieces.pop()
        return make_offsets(accumulate(map(len, pieces)))

    @property
    def keeps_words(self) -> bool:
        """Whether it keeps a plain word whole, and apart from a comma after it."""
        return self.name == "words" and "word" in self.habits.whole

    @cached_property
    def _kept(self) -> frozenset[str]:
        return frozenset(kind for kind, _ in self.touched).union(dress.KINDS if self.name == "whitespace" else ())

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(token_pattern(self.name, self.habits))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.habits, self.touched)

    def to_json(self) -> dict[str, Any]:
        habits = {name: sorted(entries) for name, entries in vars(self.habits).items()}
        touched = sorted(map(list, self.touched))
        return {"name": self.name, "touched": touched, **(habits if self.name == "words" else {})}

    @classmethod
    def from_json(cls, settings: Mapping[str, Any]) -> Self:
        """Undo `to_json`. The settings come from a model file, so they are held to what `fit` can make."""
        lists = {name: entries for name, entries in settings.items() if name not in ("name", "touched")}
        touched = settings.get("touched", [])
        if not (
            settings.get("name") in TOKENIZERS
            and lists.keys() <= vars(Habits()).keys()
            and all(map(_is_short_list, lists.values()))
            and SHAPES.issuperset(lists.get("whole", ()))
            and isinstance(touched, list)
            and all(map(_is_kind_and_label, touched))
        ):
            raise SegcrfError("The model's tokeniser is damaged, or from a newer segcrf. Upgrade, or train again.")
        habits = Habits(**{name: frozenset(entries) for name, entries in lists.items()})
        return cls(settings["name"], habits, frozenset(map(tuple, touched)))


def _is_kind_and_label(pair: object) -> bool:
    return isinstance(pair, list) and list(map(type, pair)) == [str, str] and pair[0] in KINDS


def _is_short_list(entries: object) -> bool:
    return (
        isinstance(entries, list)
        and len(entries) <= MAX_ENTRIES
        and all(isinstance(entry, str) and 0 < len(entry) <= _MAX_ENTRY_LENGTH for entry in entries)
    )
