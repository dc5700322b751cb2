"""What a rewriter knows of redaction: it passes each piece of a record through a `Page`, and writes what it gets."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias, TypeVar

from segcrf.document import Document
from segcrf.document.edits import Edit, Edited
from segcrf.errors import SegcrfError
from segcrf.formats.cells import looks_like_tag
from segcrf.formats.record import NO_TEXT, Place, Record, located

logger = logging.getLogger(__name__)

Written = TypeVar("Written")
Edits: TypeAlias = Callable[[str], list[Edit]]

_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|uuid|hash)s?)|.*[a-z]I[Dd]")
# In an id these give nothing away, and to hide them would make two ids one.
_COUNTER = re.compile(r"\d{1,3}|[A-Za-z]")
_CODE = re.compile(r"[A-Z\W_]*|[\d\W_]*")
_COMMENT = re.compile(r"(?P<head>\W*(?:newdoc|newpar)?\s*(?:[\w.: ]{1,40}=\s?)?)(?P<rest>.*)", re.DOTALL)
_FIELDS_SHOWN = 20


class Page:
    """Gives what is to be written for each piece of one record's text, and notes what it was asked.

    Attributes:
        edges: For each text that the model is to read, the offsets that must survive.
    """

    def __init__(self, edits: Edits = lambda text: [], edges: dict[str, set[int]] | None = None) -> None:
        self.edges = defaultdict(set, edges or {})
        self._edits = edits
        self._edited: dict[str, Edited] = {}

    def read(self, text: str) -> str:
        """For prose, or whatever else may hold a name."""
        return self._of(text).text

    def move(self, text: str, offset: int) -> int:
        self.edges[text].add(offset)
        return self._of(text).move(offset)

    def part(self, text: str, start: int, end: int) -> str:
        """For a token or a quote."""
        return self.read(text)[self.move(text, start) : self.move(text, end)]

    def echo(self, text: str) -> str:
        """For what the model would misread, such as a code. It loses only what is hidden elsewhere in the record."""
        return Edited(text, self._edits(text)).text

    def id(self, text: str) -> str:
        return Edited(text, (edit for edit in self._edits(text) if not _COUNTER.fullmatch(text, *edit[:2]))).text

    def label(self, text: str, old: str = "", new: str = "") -> str:
        """`PER` must survive the name `Per`. But what is called a label may be a name, or the token that it is of."""
        if old != new and text.casefold() == old.casefold() and not text.isupper():
            return new
        return text if text.isupper() or text.islower() else self.id(text)

    def beside(self, cell: str, old: str, new: str) -> str:
        """For what describes a token or a span that was `old` and is `new`. A lemma gives it away; a tag does not."""
        own, other = _bare(cell), _bare(old)
        is_like = own == other or (min(len(own), len(other)) > 2 and (own in other or other in own))
        if not own or (old == new and own == other):
            return cell
        if not is_like and (looks_like_tag(cell) or _CODE.fullmatch(cell)):
            return cell if len(cell) < 4 or looks_like_tag(cell) else self.id(cell)
        if old != new:
            return new
        return self.read(cell) if " " in cell or not (cell.islower() or "=" in cell) else self.echo(cell)

    def comment(self, line: str) -> str:
        """For a line such as `# text = Mira sailed`, whose name stays."""
        head, rest = _COMMENT.match(line).groups()  # type: ignore[union-attr]
        return head + (self.id(rest) if names_an_id(head.strip("#= ")) else self.read(rest))

    def _of(self, text: str) -> Edited:
        if text not in self._edited:
            self._edited[text] = Edited(text, self._edits(text), self.edges[text])
        return self._edited[text]


class Censor:
    """Redacts one record at a time, and remembers which of the user's fields need a mention.

    Args:
        find: Reads a record's documents and its other texts as one, and gives the edits for any text of that record.
        kept: The names of the fields to leave as they are.

    Attributes:
        changed: The fields in which something was hidden, besides the text and what follows from it.
        unread: Those that hold something that the model has not read.
    """

    def __init__(self, find: Callable[[Sequence[Document], Sequence[str]], Edits], kept: Collection[str] = ()) -> None:
        self._find, self.kept = find, frozenset(name.lower() for name in kept)
        self.changed: set[str] = set()
        self.unread: set[str] = set()

    def redact(self, records: Sequence[Record], write: Callable[[Page], Written]) -> Written:
        """Call `write` twice: to learn what there is to read, and then for its result."""
        if error := next((record.error for record in records if record.error), None):
            raise SegcrfError(error)
        documents = {record.text: record.document for record in records if record.has_text}
        with located(records[0].place):
            write(
                survey := Page(edges={text: set(each.offsets) for text, each in documents.items() if each.has_tokens})
            )
            others = [text for text in survey.edges if text not in documents and text.strip()]
            return write(Page(self._find([*documents.values()], others), survey.edges))

    def redact_text(self, text: str, place: Place) -> str:
        """For text that is in no record."""
        return self.redact([Record(place, NO_TEXT)], lambda page: page.read(text))

    def log(self) -> None:
        if self.changed:
            logger.info("Text was also hidden in %s. To leave a field as it is, use --keep.", _list(self.changed))
        if self.unread:
            logger.warning(
                "The model does not read ids, codes or numbers. Check that none gives anybody away in %s.",
                _list(self.unread),
            )


def names_an_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _list(fields: Collection[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in sorted(fields)[:_FIELDS_SHOWN])
    return f"the field{'s' * (len(fields) > 1)} {shown}{', and others' * (len(fields) > _FIELDS_SHOWN)}"
