"""GLiNER's training data: `tokenized_text`, and under `ner` each span's first and last token."""

from segcrf.document import Document
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Labels, Place, Record
from segcrf.formats.json_records import Fields, JsonReader


class GlinerReader(JsonReader):
    names = ("gliner",)
    title = "GLiNER JSON"
    priority = 65

    @staticmethod
    def owns(fields: Fields) -> bool:
        return isinstance(fields.get("tokenized_text"), list) and "ner" in fields

    def document(self, fields: Fields, place: Place) -> Document:
        return self.document_of_tokens({**fields, "tokens": fields.get("tokenized_text", fields.get("tokens"))}, place)

    def labels(self, fields: Fields, record: Record) -> Labels:
        document, annotations = record.document, []
        if not document.has_tokens:
            raise SegcrfError(f"the record needs 'tokenized_text' and 'ner', and has {brief(list(fields))}.")
        for item in self.spans_in(fields, ["ner"], record.place):
            for span in self.parse_span(item):
                if not 0 <= span.start <= span.end < len(document):
                    raise SegcrfError(
                        f"the span {brief(item)} is reversed or outside the {len(document)} tokens. "
                        "GLiNER gives the first token and the last, counted from 0."
                    )
                start, end = document.offsets[2 * span.start], document.offsets[2 * span.end + 1]
                annotations.append(span._replace(start=start, end=end))
        # GLiNER asks of an example only the labels that it lists, if it lists any.
        return Labels(annotations, None, looked_for=fields.get("ner_labels"))
