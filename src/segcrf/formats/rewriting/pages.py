"""What a rewriter knows of redaction: it passes each piece of a record through a `Page`, and writes what it gets."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from segcrf.document import Document
from segcrf.document.edits import Edit, Edited, is_fragment
from segcrf.errors import SegcrfError
from segcrf.formats.cells import looks_like_tag
from segcrf.formats.record import NO_TEXT, Place, Record, located
from segcrf.formats.rewriting.ledger import Ledger

Written = TypeVar("Written")
Edits: TypeAlias = Callable[[str], list[Edit]]

_ID_NAME = re.compile(r"(?i:(?:.*[\W_])?(?:id|uuid|hash)s?)|.*[a-z]I[Dd]")
# In an id these give nothing away, and to hide them would make two ids one.
_COUNTER = re.compile(r"\d{1,3}|[A-Za-z]")
_CODE = re.compile(r"(?!.*\s)(?:[A-Z\W_]*|[\d\W_]*)")
_COMMENT = re.compile(r"(\W*(?:([\w.:]{1,40}(?: id)?)\s*=\s?|newdoc\b|newpar\b)?)(.*)", re.DOTALL)


class Page:
    """Gives what is to be written for each piece of one record's text, and notes what it was asked.

    Attributes:
        edges: For each text that the model is to read, the offsets that must survive.
    """

    def __init__(self, ledger: Ledger, edges: dict[str, set[int]], edits: Edits = lambda text: []) -> None:
        self.ledger, self.edges, self._edits = ledger, defaultdict(set, edges), edits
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

    def id(self, text: str) -> str:
        """For what the model is not to read. It loses only what is hidden elsewhere in the record."""
        return Edited(text, (edit for edit in self._edits(text) if not _COUNTER.fullmatch(text, *edit[:2]))).text

    def field(self, name: str, text: str, is_code: bool = False, within: str = "") -> str:
        """For a value that has a name. Messages call it by that, or by the name of the field that it lies `within`."""
        if self.ledger.keeps(name):
            return text
        is_code = (is_code or bool(_ID_NAME.fullmatch(name))) and not re.search(r"[\s@]", text)
        new = self.id(text) if is_code else self.read(text)
        if new != text:
            self.ledger.changed.add(within or name)
        elif _bare(text) and (is_code or is_fragment(text)):
            self.ledger.unjudged.add(within or name)
        return new

    def label(self, text: str, old: str = "", new: str = "") -> str:
        """`PER` must survive the name `Per`. But what is called a label may be a name, or the token that it is of."""
        if old != new and text.casefold() == old.casefold() and not text.isupper():
            return new
        return text if " " not in text and (text.isupper() or text.islower()) else self.id(text)

    def beside(self, name: str, cell: str, old: str, new: str) -> str:
        """For what describes a token or a span that was `old` and is `new`. A lemma gives it away; a tag does not."""
        own, other = _bare(cell), _bare(old)
        is_like = own == other or (min(len(own), len(other)) > 2 and (own in other or other in own))
        is_code = not is_like and bool(_CODE.fullmatch(cell))
        if not own or (old == new and own == other) or self.ledger.keeps(name):
            return cell
        if (looks_like_tag(cell) and not is_like) or (is_code and len(cell) < 4):
            return cell
        if old != new and not is_code:
            return new
        return self.field(name, cell, is_code or cell.islower() or not cell.replace("-", "").isalpha())

    def comment(self, line: str) -> str:
        """For a line such as `# text = Mira sailed`, whose name stays."""
        head, name, rest = _COMMENT.match(line).groups()  # type: ignore[union-attr]
        return self.id(head) + (self.field(name, rest) if name else self.read(rest))

    def _of(self, text: str) -> Edited:
        if text not in self._edited:
            self._edited[text] = Edited(text, self._edits(text), self.edges[text])
        return self._edited[text]


class Censor(NamedTuple):
    """Redacts one record at a time.

    Attributes:
        find: Reads a record's documents and its other texts as one, and gives the edits for any text of that record.
    """

    find: Callable[[Sequence[Document], Sequence[str]], Edits]
    ledger: Ledger

    def redact(self, records: Sequence[Record], write: Callable[[Page], Written]) -> Written:
        """Call `write` twice: to learn what there is to read, and then for its result."""
        if error := next((record.error for record in records if record.error), None):
            raise SegcrfError(error)
        documents = {record.text: record.document for record in records if record.has_text}
        tokens = {text: set(document.offsets) for text, document in documents.items() if document.has_tokens}
        with located(records[0].place):
            write(survey := Page(Ledger(self.ledger.kept), tokens))
            others = [text for text in survey.edges if text not in documents and text.strip()]
            return write(Page(self.ledger, survey.edges, self.find([*documents.values()], others)))

    def redact_text(self, text: str, place: Place) -> str:
        """For text that is in no record."""
        return self.redact([Record(place, NO_TEXT)], lambda page: page.read(text))


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
