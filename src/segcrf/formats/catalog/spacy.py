"""spaCy's JSON: pairs of a text and the annotations of `Example.from_dict`, and what `Doc.to_json` gives."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from segcrf.document import Document
from segcrf.document.nesting import inner_spans
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Annotation, Labels, Place, Record
from segcrf.formats.json_records import (
    Fields,
    JsonReader,
    holds_spans,
    in_any_case,
    list_in,
    objects_in,
    spell,
    whole_number,
)
from segcrf.formats.json_values import Pair
from segcrf.formats.report import Repair

GROUPS = Repair("unread_groups", "spaCy documents with other spans in a span group, which were not read")
PARTLY = Repair(
    "missing_tags", "spaCy documents in which some tokens have no annotation, so none outside a span is taken for O"
)
DEFAULT_GROUP = "sc"
_MISSING_TAGS = (None, "-")


class SpacyReader(JsonReader):
    names = ("spacy",)
    title = "spaCy JSON"
    priority = 75

    @staticmethod
    def owns(fields: Fields) -> bool:
        match fields:
            # Another tool has had it since.
            case {"spans": list()} | {"label": []} | {"labels": []} | {"_input_hash": _}:
                return False
            case {"ents": list()} | {"annotations": [[str(), dict()], *_] | [None, *_], "classes": _}:
                return True
            case {"tokens": [{"start": _} as token, *_]} if "text" not in token:
                return True
        return isinstance(fields, Pair) or (isinstance(fields.get("spans"), dict) and holds_spans(fields["spans"]))

    def records(self, place: Place, value: dict[str, Any]) -> Iterable[Record]:
        fields = in_any_case(value)
        if "classes" in fields and "annotations" in fields and "text" not in fields:
            return self._wrapped(place, list_in(fields, "annotations"))
        is_annotated = any(fields.get(name) is not None for name in ("ents", "entities", "spans"))
        return [each if is_annotated else replace(each, labels=None) for each in super().records(place, value)]

    def _wrapped(self, place: Place, pairs: list[Any]) -> Iterator[Record]:
        """Read the pairs that an annotation tool saved in one object, with null for a text that was skipped."""
        for number, pair in enumerate(pairs, 1):
            if pair is not None:
                yield from self.records_of(Place(place.file, number, "record"), str(pair), pair)

    def document(self, fields: Fields, place: Place) -> Document:
        """spaCy makes tokens of white space, which here is the text's layout."""
        text, tokens = fields.get("text"), fields.get("tokens")
        if not (isinstance(tokens, list) and all(isinstance(each, dict) for each in tokens)):
            return super().document({"tokens": fields.get("words"), **fields}, place)
        if not isinstance(text, str):
            return super().document({**fields, "tokens": None}, place)
        words = [(start, word) for start, end in _ranges(fields, "tokens") if (word := text[start:end]).strip()]
        if not spell([word for _, word in words], text):
            raise SegcrfError("the tokens' offsets do not cover the text. Restore the text that was annotated.")
        starts = [start for start, _ in words]
        # A parser may end a sentence inside an entity.
        inside = {index for span in self._ranges_of_spans(fields) for index in _tokens_in(span, starts)[1:]}
        sentences = {bisect_left(starts, start) for start, _ in _ranges(fields, "sents")} - inside - {len(words)}
        parts = {"tokens": [word for _, word in words], "sentence_starts": sorted(sentences), "features": None}
        return super().document({**fields, **parts}, place)

    def labels(self, fields: Fields, record: Record) -> Labels:
        items, groups = _spans(fields)
        if items and all(item is None or isinstance(item, str) for item in items):
            return self._from_tags(items, record)
        # After its label a span may have an id in a knowledge base.
        labels, *others = (
            self.parse_spans([each[:3] if isinstance(each, list) else each for each in part], fields, record.document)
            for part in (items, *groups.values())
        )
        labels = next((group for group in others if _are_outermost(labels.annotations, group.annotations)), labels)
        if not {*labels.annotations}.issuperset(span for other in others for span in other.annotations):
            self.report.note(GROUPS, record.place)
        return labels

    def _from_tags(self, tags: list[str | None], record: Record) -> Labels:
        if not record.document.has_tokens or len(tags) != len(record.document):
            raise SegcrfError(
                f"the entities {brief(tags)} are tags, and need 'words' that spell the text, one for each."
            )
        is_partial = any(tag in _MISSING_TAGS for tag in tags)
        self.report.note(PARTLY, record.place, is_partial)
        known = ["" if tag in _MISSING_TAGS else str(tag) for tag in tags]
        return Labels(tags=known, looked_for=() if is_partial else None)

    def _ranges_of_spans(self, fields: Fields) -> list[tuple[int, int]]:
        try:
            return [span[:2] for item in _spans(fields)[0] for span in self.parse_span(item)]
        except SegcrfError:  # Faulty labels never stop tagging.
            return []


def _are_outermost(entities: list[Annotation], group: list[Annotation]) -> bool:
    """Whether a group has all the entities, and otherwise only spans that lie in them."""
    outer = {span[:2] for span in {*group}.difference(inner_spans({*group}))}
    return {*entities} <= {*group} and outer == {span[:2] for span in entities}


def _spans(fields: Fields) -> tuple[list[Any], dict[str, list[Any]]]:
    """Give the entities, or else the only span group or the default one; and then the other groups."""
    groups = fields.get("spans") or {}
    if not isinstance(groups, dict):
        raise SegcrfError(f"spaCy's 'spans' is an object of span groups, and not {brief(groups)}. Check the --format.")
    lists = {name: list_in(groups, name) for name in groups}
    for name in "ents", "entities":
        if fields.get(name) is not None:
            return list_in(fields, name), lists
    if len(lists) > 1 and DEFAULT_GROUP not in lists:
        raise SegcrfError(f"there are the span groups {brief(list(lists))}. Name the one to read {DEFAULT_GROUP!r}.")
    chosen = lists.pop(DEFAULT_GROUP if DEFAULT_GROUP in lists else next(iter(lists), ""), [])
    return chosen, lists


def _ranges(fields: Fields, name: str) -> list[tuple[int, int]]:
    return [
        (whole_number(item.get("start"), "start", item), whole_number(item.get("end"), "end", item))
        for item in objects_in(fields, name)
    ]


def _tokens_in(span: tuple[int, int], starts: list[int]) -> range:
    return range(bisect_left(starts, span[0]), bisect_left(starts, span[1]))
