"""The colours of labels."""

from collections.abc import Iterable

_WIDEST_GAP = 30
_STEP = 137  # Near the golden angle, and it reaches every hue.


class Palette:
    """Gives a label the hue that its name leads to, so that it looks the same on every page.

    Args:
        apart: Labels that must look unlike each other. One that does not is moved to a free hue.
    """

    def __init__(self, apart: Iterable[str] = ()) -> None:
        labels = sorted(set(apart))
        gap = min(_WIDEST_GAP, 180 // max(len(labels), 1))  # Narrow enough that some hue is always free.
        self._hues: dict[str, int] = {}
        for label in labels:
            hue = _own_hue(label)
            while any(_distance(hue, taken) < gap for taken in self._hues.values()):
                hue = (hue + _STEP) % 360
            self._hues[label] = hue

    def style(self, label: str) -> str:
        return f"--hue:{self._hue(label)}"

    def alike(self, label: str, other: str) -> bool:
        return _distance(self._hue(label), self._hue(other)) < _WIDEST_GAP

    def _hue(self, label: str) -> int:
        return self._hues.get(label, _own_hue(label))


def _own_hue(label: str) -> int:
    """Hash a name as the service's page does. This factor sets common labels, and numbered ones, far apart."""
    hue = 0
    for character in label:
        hue = (hue + ord(character)) * 47 % 359
    return hue


def _distance(hue: int, other: int) -> int:
    return abs((hue - other + 180) % 360 - 180)
