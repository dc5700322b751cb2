"""spaCy's DocBin, the `.spacy` file that `spacy train` takes. spaCy itself packs and unpacks it."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from segcrf.document.nesting import outermost
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.formats import Place, Reader, Record, Source, WriteOptions, Writer
from segcrf.formats.catalog.spacy import DEFAULT_GROUP, PARTLY, SpacyReader
from segcrf.formats.decoding import ZLIB_START
from segcrf.formats.json_records import LABELLING_FIELDS, PARTS_OF_A_TEXT
from segcrf.formats.offsets import spaced_tokens
from segcrf.formats.record import located
from segcrf.formats.rows import Rows, Storable
from segcrf.formats.source import MAX_HELD_CHARACTERS, check_held
from segcrf.support.extras import require

logger = logging.getLogger(__name__)

_OWN_FIELDS = frozenset({"text", "ents", "sents", *LABELLING_FIELDS, *PARTS_OF_A_TEXT})


class DocBinReader(Reader):
    names = ("spacy",)
    title = "a spaCy DocBin"
    suffixes = (".spacy",)
    signature = ZLIB_START

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        with located(f"{source.name}, which seems to be {self.title}"):
            self._spacy = require("spacy", "spacy")

    def read(self) -> Iterator[Record]:
        rows = Rows(self.source.path, self.source.reading, map(self._row, self.docs(), count(1)))
        for record in SpacyReader(rows).read():
            # These say in spaCy's words what the document holds already.
            record.fields = {name: value for name, value in record.fields.items() if name not in ("tokens", "sents")}
            yield record

    def docs(self) -> Iterator[Any]:
        with self.source.open() as file:
            packed = file.read(MAX_HELD_CHARACTERS + 1)
        try:
            # spaCy would unpack it with no limit.
            size = len(zlib.decompressobj().decompress(packed, MAX_HELD_CHARACTERS + 1))
            check_held(max(size, len(packed)), self.source)
            yield from self._spacy.tokens.DocBin().from_bytes(packed).get_docs(self._spacy.vocab.Vocab())
        except (SegcrfError, MemoryError):
            raise
        except Exception as error:  # spaCy checks nothing, so a wrong file may fail in any way.
            raise SegcrfError(
                f"{self.source.name}: this is zlib data, but not a whole spaCy DocBin. Unpack it, or copy it again."
            ) from error

    def _row(self, doc: Any, number: int) -> dict[str, Any]:
        """Give `Doc.to_json`, with the document's own data, and with what that leaves out: which tokens have no tag."""
        data = {name: value for name, value in doc.user_data.items() if isinstance(name, str)}
        row = {f"input_{name}" if name.lower() in _OWN_FIELDS else name: value for name, value in data.items()}
        row |= doc.to_json()
        if (
            self.source.reading.is_corpus
            and "ents" in row
            and any(not (token.ent_iob or token.is_space) for token in doc)
        ):
            self.report.note(PARTLY, Place(self.source.name, number, "record"))
            row["annotated_labels"] = []
        return row


class DocBinWriter(Writer):
    """Spans become `doc.ents`, and other fields `doc.user_data`. A DocBin is packed whole, so it is held to the end.

    Of nested spans `doc.ents` has the outermost, and the span group that spaCy's `spancat` reads has all.
    """

    name = "spacy"
    suffixes = (".spacy",)
    holds = ("tokens",)

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._spacy = require("spacy", "spacy")
        self._vocabulary = self._spacy.vocab.Vocab()
        self._docs = self._spacy.tokens.DocBin(["ORTH", "SENT_START", "ENT_IOB", "ENT_TYPE"], store_user_data=True)
        self._storable = Storable()
        self._partial = self._featured = 0
        self._is_nested = False

    def encode(self, records: Sequence[Record]) -> Iterable[bytes]:
        self._is_nested |= any(record.is_nested for record in records)
        return super().encode(records)

    def write(self, record: Record) -> bytes:
        document, text = record.document, self._storable(record.text)
        tokens = spaced_tokens(record)
        words, spaces = [text[token.start : token.end] for token in tokens], [token.has_space for token in tokens]
        doc = self._spacy.tokens.Doc(self._vocabulary, words, spaces)
        if len(document.sentence_starts) > 1:
            starts = {0, *(document.offsets[2 * index] for index in document.sentence_starts[1:])}
            for token in doc:
                token.is_sent_start = token.idx in starts
        is_partial = record.predicted is None and document.annotated_labels is not None
        is_whole = not is_partial and not record.error and (record.predicted is not None or record.gold is not None)
        spans = record.nested_spans
        doc.set_ents(self._in_doc(doc, outermost(spans)), default="outside" if is_whole else "missing")
        if self._is_nested and (spans or is_whole):
            doc.spans[DEFAULT_GROUP] = self._in_doc(doc, spans)
        doc.user_data = self._storable(record.fields_with({"text": record.text}, aside=_OWN_FIELDS))
        del doc.user_data["text"]
        self._docs.add(doc)
        self._partial += is_partial
        self._featured += record.predicted is None and document.features is not None
        return b""

    def _in_doc(self, doc: Any, spans: Iterable[Span]) -> list[Any]:
        return [doc.char_span(span.start, span.end, self._storable(span.label)) for span in spans]

    def finish(self) -> Iterable[bytes]:
        self._storable.warn("a DocBin")
        if self._partial:
            logger.warning(
                "Documents with annotated_labels, whose other tokens are missing and not O: %d.", self._partial
            )
        if self._featured:
            logger.warning("Documents whose features a DocBin cannot hold: %d.", self._featured)
        return [self._docs.to_bytes()]
