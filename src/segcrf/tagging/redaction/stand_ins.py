"""What takes the place of hidden text."""

from collections.abc import Iterable

from segcrf.document.edits import MASK, Edit
from segcrf.errors import SegcrfError, suggest
from segcrf.tagging.redaction.echoes import Hidden

STYLES = ("label", "mask", "numbered")


class StandIns:
    """Gives `[PER]`, a mask, or `[PER 1]`, with one number for each name throughout a document."""

    def __init__(self, style: str, in_tokens: bool = False) -> None:
        """A token cannot hold a space, so `in_tokens` gives `[PER_1]`."""
        if style not in STYLES:
            raise SegcrfError(f"Spans cannot be replaced with {style!r}. {suggest(str(style), STYLES)}")
        self._style, self._space = style, "_" if in_tokens else " "
        self._numbers: dict[str, dict[str, int]] = {}

    def edits(self, text: str, ranges: Iterable[Hidden]) -> list[Edit]:
        return [Edit(start, end, self._for(text[start:end], label)) for start, end, label, _ in ranges]

    def _for(self, name: str, label: str) -> str:
        if self._style == "mask":
            return MASK
        own, key = self._numbers.setdefault(label, {}), " ".join(name.casefold().split())
        number = [str(own.setdefault(key, len(own) + 1))] if self._style == "numbered" else []
        return f"[{self._space.join([*label.split(), *number])}]"
