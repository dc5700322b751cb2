"""The option `--threshold`."""

from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from segcrf.document.spans import LOWEST_THRESHOLD, Threshold
from segcrf.errors import SegcrfError

if TYPE_CHECKING:
    from segcrf.tagging.runtime import Runtime

Thresholds: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        metavar="P|LABEL=P", help="Give every span this probable; below 0.5 they may overlap. Repeat it for labels."
    ),
]


def parse_thresholds(words: list[str] | None, runtime: "Runtime") -> Threshold:
    """A figure with no label is for all that have none of their own."""
    figures: dict[str, float] = {}
    for word in words or ():
        label, _, figure = (part.strip() for part in word.rpartition("="))
        if label in figures:
            raise SegcrfError(f"--threshold is given twice for {label or 'all labels'}. Keep one.")
        try:
            figures[label] = float(figure)
        except ValueError:
            raise SegcrfError(
                f"--threshold takes 0.1 or PER=0.1, and not {word!r}. Repeat it for each label."
            ) from None
        if not LOWEST_THRESHOLD <= figures[label] <= 1:
            raise SegcrfError(f"--threshold is a probability from {LOWEST_THRESHOLD} to 1, not {figures[label]}.")
    general = figures.pop("", None)
    if not runtime.known(list(figures)):
        return general
    return figures if general is None else dict.fromkeys(runtime.labels, general) | figures
