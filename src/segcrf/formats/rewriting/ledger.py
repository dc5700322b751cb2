"""What became of the fields that a user has named, over all the records."""

import logging
from collections.abc import Collection

logger = logging.getLogger(__name__)

_FIELDS_SHOWN = 20


class Ledger:
    """`kept` are the names of the fields to leave as they are.

    Attributes:
        changed: The fields in which something was hidden, besides the text and what follows from it.
        unjudged: Those that hold something of which a model can tell little or nothing.
    """

    def __init__(self, kept: Collection[str] = ()) -> None:
        self.kept = frozenset(name.lower() for name in kept)
        self.changed: set[str] = set()
        self.unjudged: set[str] = set()
        self._met: set[str] = set()

    def keeps(self, name: str) -> bool:
        if is_kept := name.lower() in self.kept:
            self._met.add(name.lower())
        return is_kept

    def log(self) -> None:
        if self.changed:
            logger.info("Text was also hidden in %s. To leave a field as it is, use --keep.", _list(self.changed))
        if self.unjudged:
            logger.warning(
                "A model cannot judge ids, codes or numbers. Check that none gives anybody away in %s.",
                _list(self.unjudged),
            )
        if unmet := self.kept - self._met:
            logger.warning("No record has %s, of --keep.", _list(unmet))


def _list(fields: Collection[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in sorted(fields)[:_FIELDS_SHOWN])
    return f"the field{'s' * (len(fields) > 1)} {shown}{', and others' * (len(fields) > _FIELDS_SHOWN)}"
