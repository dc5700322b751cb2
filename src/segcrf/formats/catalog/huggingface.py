"""Hugging Face token lists: `tokens`, and one tag for each."""

from segcrf.document import Document
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Labels, Place, Record
from segcrf.formats.json_records import Fields, JsonReader, holds_spans, list_in

_TAG_FIELDS = ("ner_tags", "tags", "labels", "ner")
INNER_TAGS = "nested_ner_tags"
"""A second layer, as GermEval has."""


class HuggingFaceReader(JsonReader):
    names = ("huggingface",)
    title = "Hugging Face token lists"
    priority = 60

    @staticmethod
    def owns(fields: Fields) -> bool:
        firsts = (fields[name][0] for name in _TAG_FIELDS if isinstance(fields.get(name), list) and fields[name])
        has_tags = "tokens" in fields and any(isinstance(tag, str | int) for tag in firsts)
        return has_tags and not holds_spans(fields.get("spans"))

    def document(self, fields: Fields, place: Place) -> Document:
        return self.document_of_tokens(fields, place)

    def labels(self, fields: Fields, record: Record) -> Labels:
        name = next((name for name in _TAG_FIELDS if name in fields), None)
        if name is None or not record.document.has_tokens:
            raise SegcrfError(f"the record needs 'tokens' and 'ner_tags', and has {brief(list(fields))}.")
        names = [name, INNER_TAGS] if fields.get(INNER_TAGS) else [name]
        tags, *inner = (self._tags(fields, each, len(record.document)) for each in names)
        return Labels(tags=tags, inner_tags=inner)

    def _tags(self, fields: Fields, name: str, length: int) -> list[str]:
        tags = list_in(fields, name)
        if len(tags) != length:
            raise SegcrfError(f"there are {len(tags)} {name} for {length} tokens. Give one tag a token.")
        for tag in tags:
            if type(tag) is int and not self.options.label_names:
                raise SegcrfError(
                    "the tags are integers. Give their names in order, as in --label-names O,B-PER,I-PER."
                )
            if type(tag) not in (int, str) or tag == "":
                raise SegcrfError(f"a tag must be a name or an integer, and not {brief(tag)}.")
        return list(map(str, tags))
