"""Parquet, with its own schema, and spaCy's DocBin."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from segcrf.formats.catalog.docbin import DocBinReader
from segcrf.formats.catalog.parquet import ParquetReader, Sink
from segcrf.formats.catalog.spacy import SpacyReader
from segcrf.formats.json_records import JsonReader
from segcrf.formats.record import Place
from segcrf.formats.rewriting.fields import records_in, rewrite_fields
from segcrf.formats.rewriting.pages import Censor
from segcrf.formats.rows import Rows, plain
from segcrf.support.extras import require

_GROUP_BYTES = 2**24
_COLUMNS = {"tag": "tags", "pos": "pos", "morph": "morphs", "lemma": "lemmas", "dep": "deps", "head": "heads"}


def rewrite_parquet(reader: ParquetReader, censor: Censor) -> Iterator[bytes]:
    arrow, sink, numbers = require("pyarrow", "parquet"), Sink(), count(1)
    group: list[Any] = []
    with require("pyarrow.parquet", "parquet").ParquetWriter(sink, reader.schema) as writer:
        for rows in reader.batches:
            new = [_rewritten(row, reader.decoded(row), next(numbers), reader.row_reader, censor) for row in rows]
            group.append(arrow.RecordBatch.from_pylist(new, reader.schema))
            if sum(batch.nbytes for batch in group) >= _GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group = []
                yield sink.take()
        if group:
            writer.write_table(arrow.Table.from_batches(group))
    yield sink.take()


def rewrite_docbin(reader: DocBinReader, censor: Censor) -> Iterator[bytes]:
    spacy, source = require("spacy", "spacy"), reader.source
    vocabulary, packed = spacy.vocab.Vocab(), spacy.tokens.DocBin(store_user_data=True)
    row_reader = SpacyReader(Rows(source.path, source.reading, ()))
    for number, doc in enumerate(reader.docs(), 1):
        own = doc.to_json()
        row = _rewritten(own | {"user_data": doc.user_data}, own, number, row_reader, censor)
        packed.add(_doc_of(row, doc, spacy.tokens, vocabulary))
    yield packed.to_bytes()


def _doc_of(row: dict[str, Any], old: Any, kinds: Any, vocabulary: Any) -> Any:
    """`Doc.from_json` fails on tokens of white space, and forgets which have no entity tag."""
    tokens = row["tokens"]
    words = [row["text"][token["start"] : token["end"]] for token in tokens]
    columns = {name: [each[key] for each in tokens] for key, name in _COLUMNS.items() if tokens and key in tokens[0]}
    if "heads" not in columns:
        columns["sent_starts"] = [token.is_sent_start for token in old]
    new = kinds.Doc(
        vocabulary, words, [bool(token.whitespace_) for token in old], user_data=row["user_data"], **columns
    )

    def copied(span: Any, rewritten: dict[str, Any]) -> Any:
        is_shown = new[span.start : span.end].text == span.text
        return kinds.Span(new, span.start, span.end, rewritten["label"], kb_id=span.kb_id_ if is_shown else "")

    missing = [new[token.i : token.i + 1] for token in old if not token.ent_iob]
    new.set_ents(list(map(copied, old.ents, row.get("ents", []))), missing=missing)
    groups = zip(old.spans.items(), row.get("spans", {}).values(), strict=True)
    new.spans.update({name: list(map(copied, group, own)) for (name, group), own in groups})
    new.cats = old.cats
    return new


def _rewritten(row: dict[str, Any], seen: dict[str, Any], number: int, reader: JsonReader, censor: Censor) -> Any:
    """`seen` is the row as its reader takes it."""
    place = Place(reader.source.name, number, "record")
    records = records_in(reader, place, "", plain(seen))
    return rewrite_fields(row, records, reader, censor)
