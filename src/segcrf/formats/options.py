"""What a user can say about input and output, where detection is not enough. Each field is a command's flag."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from segcrf.document.schemes import OUTSIDE
from segcrf.errors import SegcrfError, suggest

_CHOICES = {
    "unit": ("line", "paragraph", "file"),
    "overlaps": ("nest", "uncross", "longest", "error"),
    "offsets": ("codepoints", "utf16", "graphemes"),
    "empty": ("keep", "skip"),
}


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `segcrf.read`, which explains them. A list of names is a sequence, or one string with commas."""

    format: str | None = None
    encoding: str | None = None
    columns: str | Sequence[str] | None = None
    text_field: str = "text"
    unit: str = "line"
    label_names: str | Sequence[str] | None = None
    each_token: bool = False
    map: Mapping[str, str] | str | Sequence[str] | None = None
    labels: str | Sequence[str] | None = None
    overlaps: str = "nest"
    offsets: str | None = None
    empty: str = "keep"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name in ("columns", "label_names", "labels"):
            value = getattr(self, name)
            if value is not None and not all(split_names(value) or [""]):
                raise SegcrfError(f"--{name.replace('_', '-')} has an empty name. Write the names as A,B,C.")
        if OUTSIDE in self.renaming.values():
            raise SegcrfError(f"--map cannot make a label {OUTSIDE}. To leave one out, name the others in --labels.")

    @property
    def renaming(self) -> dict[str, str]:
        """`map`, from each old label to its new one. A label is renamed once, so two can change places."""
        given = [self.map] if isinstance(self.map, str) else self.map or ()
        renaming: dict[str, str] = {}
        for old, new in map(_old_and_new, given.items() if isinstance(given, Mapping) else given):
            if renaming.setdefault(old, new) != new:
                raise SegcrfError(f"--map renames {old!r} to both {renaming[old]!r} and {new!r}. Keep one.")
        return renaming


@dataclass(frozen=True)
class WriteOptions:
    """How to write records."""

    to: str = "jsonl"
    scheme: str = "iob2"
    from_name: str = "label"
    to_name: str = "text"


def check_choice(option: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise SegcrfError(f"--{option} cannot be {value!r}. {suggest(str(value), choices)}")


def _old_and_new(pair: object) -> tuple[str, str]:
    match pair.split("=") if isinstance(pair, str) else pair:
        case [str(old), str(new)] if old.strip() and new.strip():
            return old.strip(), new.strip()
    raise SegcrfError(f"--map takes two labels, as in --map PERSON=PER, and not {pair!r}. Repeat it for each label.")


def split_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Turn `"A, B"` or `["A", "B"]` into `("A", "B")`."""
    if names is None:
        return ()
    return tuple(name.strip() for name in (names.split(",") if isinstance(names, str) else names))
