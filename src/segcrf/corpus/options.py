"""What a user can say about a corpus, where detection is not enough."""

from collections.abc import Sequence
from dataclasses import dataclass

from segcrf.errors import SegcrfError, suggest

FORMATS = ("conll", "csv", "jsonl", "doccano", "prodigy", "label-studio", "huggingface", "brat")
_CHOICES = {
    "format": FORMATS,
    "overlaps": ("error", "longest"),
    "offsets": ("codepoints", "utf16"),
    "empty": ("keep", "skip"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading a corpus. A list of names is a sequence, or one string with commas.

    Attributes:
        format: One of `FORMATS`; detected for each file by default.
        encoding: Any that Python knows; by default UTF-8, UTF-16 or Windows-1252, whichever fits.
        columns: What each column holds, such as `token,pos,_,tag`. Other names than `token`, `tag`, `sentence`,
            `document` and `_` become token features.
        label_names: The tag for each integer, from 0.
        labels: The only labels to keep.
        overlaps: `error`, or `longest` to keep the longest of overlapping spans.
        offsets: `codepoints` or `utf16`; by default what the format's own tool counts.
        empty: `keep` or `skip` the documents that have no span.
    """

    format: str | None = None
    encoding: str | None = None
    columns: str | Sequence[str] | None = None
    label_names: str | Sequence[str] | None = None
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


def check_choice(option: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise SegcrfError(f"--{option} cannot be {value!r}. {suggest(str(value), choices)}")


def split_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """Turn `"A, B"` or `["A", "B"]` into `("A", "B")`."""
    if names is None:
        return ()
    return tuple(name.strip() for name in (names.split(",") if isinstance(names, str) else names))
