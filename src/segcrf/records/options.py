"""What a user can say about the input and output of `segcrf tag`."""

from dataclasses import dataclass

from segcrf.corpus.options import check_choice
from segcrf.document.spans import LOWEST_THRESHOLD
from segcrf.errors import SegcrfError

_CHOICES = {
    "format": ("text", "jsonl", "csv", "conll"),
    "unit": ("line", "paragraph", "file"),
    "to": ("jsonl", "conll", "html", "doccano", "label-studio"),
    "on_error": ("fail", "keep"),
}


@dataclass(frozen=True)
class TagOptions:
    """The options of `segcrf tag`, under the same names."""

    format: str | None = None
    encoding: str | None = None
    columns: str | None = None
    unit: str = "line"
    text_field: str = "text"
    to: str = "jsonl"
    from_name: str = "label"
    to_name: str = "text"
    on_error: str = "fail"
    threshold: float | None = None
    n_best: int | None = None
    threads: int = 1

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name.replace("_", "-"), getattr(self, name), choices)
        if self.threshold is not None:
            if not LOWEST_THRESHOLD <= self.threshold <= 1:
                raise SegcrfError(f"--threshold is a probability from {LOWEST_THRESHOLD} to 1, not {self.threshold}.")
            if self.threshold < 0.5 and self.to in ("conll", "doccano"):
                raise SegcrfError(
                    f"Spans may overlap below --threshold 0.5, which --to {self.to} cannot hold. "
                    "Raise the threshold, or use --to jsonl or label-studio."
                )
        if self.n_best is not None and self.to != "jsonl":
            raise SegcrfError(f"--to {self.to} has no place for the alternatives of --n-best. Use --to jsonl.")
