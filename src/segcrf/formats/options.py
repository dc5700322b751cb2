"""What a user can say about input and output, where detection is not enough. Each field is a command's flag."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from segcrf.errors import SegcrfError, suggest

_CHOICES = {
    "unit": ("line", "paragraph", "file"),
    "overlaps": ("error", "longest"),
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
    labels: str | Sequence[str] | None = None
    overlaps: str = "error"
    offsets: str | None = None
    empty: str = "keep"

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name in ("columns", "label_names", "labels"):
            value = getattr(self, name)
            if value is not None and not all(split_names(value) or [""]):
                raise SegcrfError(f"--{name.replace('_', '-')} has an empty name. Write the names as A,B,C.")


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


def split_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Turn `"A, B"` or `["A", "B"]` into `("A", "B")`."""
    if names is None:
        return ()
    return tuple(name.strip() for name in (names.split(",") if isinstance(names, str) else names))
