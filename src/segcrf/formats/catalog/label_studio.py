"""Label Studio's JSON: an array of tasks, each with its texts under `data` and their annotations or predictions."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from segcrf.document import Document
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Labels, Place, Record, Source, Writer
from segcrf.formats.json_records import Fields, JsonReader, in_any_case, objects_in
from segcrf.formats.json_values import dump_line
from segcrf.formats.report import UNANNOTATED, Repair
from segcrf.formats.rows import plain

EXTRA = Repair("extra_annotations", "Tasks with several annotations, of which one was taken")
OTHER_RESULTS = Repair("other_results", "Results skipped because they are not labelled spans")

_STORED_FILE = re.compile(r"(/data/|(s3|gs|azure-blob)://)\S+|https?://\S+\.(txt|html?)(\?\S*)?")


class LabelStudioReader(JsonReader):
    """A project names its fields as it likes, so those that hold texts are found by where the spans lie."""

    names = ("label-studio",)
    title = "Label Studio JSON"
    priority = 90

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.is_by_line = False
        self._labelled_fields: set[str] = set()
        for task in self.sample:
            with suppress(SegcrfError):  # It is reported when its turn comes.
                self._labelled_fields.update(self._spans_by_field(task))

    @staticmethod
    def owns(fields: Fields) -> bool:
        is_task = not {"annotations", "completions", "predictions"}.isdisjoint(fields)
        return is_task and isinstance(fields.get("data"), dict)

    def records(self, place: Place, value: dict[str, Any]) -> Iterable[Record]:
        """One for each field that the project labels."""
        task = in_any_case(value)
        texts = _texts(task)
        with suppress(SegcrfError):
            self._labelled_fields.update(self._spans_by_field(task))
        names = [name for name in texts if name in self._labelled_fields]
        names = names or [max(texts, key=lambda name: (name == self.options.text_field, len(texts[name])))]
        for name in names:
            if _STORED_FILE.fullmatch(texts[name]):
                raise _only_an_address(texts[name])
            labels = partial(self.labels, task, name=name, is_first=name == names[0])
            yield Record(place, Document.from_text(texts[name]), value, labels)

    def labels(self, fields: Fields, record: Record, name: str = "", is_first: bool = True) -> Labels | None:
        finished, spans = _finished(fields), self._spans_by_field(fields)
        if is_first:
            others = len(objects_in(finished[0], "result")) - sum(map(len, spans.values())) if finished else 0
            for repair, count in (UNANNOTATED, not finished), (EXTRA, len(finished) > 1), (OTHER_RESULTS, others):
                self.report.note(repair, record.place, count)
        if re.fullmatch(r"https?://\S+", record.text) and any("text" not in span for span in spans[name]):
            raise _only_an_address(record.text)
        return self.parse_spans(spans[name], fields, record.document) if finished else None

    def _spans_by_field(self, task: Fields) -> defaultdict[str, list[Fields]]:
        texts, spans = _texts(task), defaultdict[str, list[Fields]](list)
        for annotation in _finished(task)[:1]:
            for result in objects_in(annotation, "result"):
                value = result.get("value")
                if isinstance(value, dict) and not {"hypertextlabels", "paragraphlabels"}.isdisjoint(value):
                    raise SegcrfError(
                        "the spans are placed in HTML or a dialogue, and not by offsets into a text. "
                        "Only projects with <Text> and <Labels> can be read."
                    )
                if isinstance(value, dict) and "labels" in value:
                    spans[self._field_of(result, texts)].append(value)
        return spans

    def _field_of(self, result: Fields, texts: dict[str, str]) -> str:
        """`to_name` names a control of the project, which is mostly but not always named after its field."""
        quote = "".join(str(result["value"].get("text") or "").replace("\\n", "").split())
        quoting = [name for name, text in texts.items() if quote in text or quote in "".join(text.split())]
        fitting = list(texts)
        for likelier in quoting, (result.get("to_name"),), (self.options.text_field,), self._labelled_fields:
            fitting = [name for name in fitting if name in likelier] or fitting
        if len(fitting) > 1 and not quote:
            raise SegcrfError(f"the spans could be in any of the fields {brief(fitting)}. Name one with --text-field.")
        return max(fitting, key=lambda name: len(texts[name]))


class LabelStudioWriter(Writer):
    """The text and other fields go under `data`. A model's spans are a prediction, and a corpus's an annotation."""

    name = "label-studio"
    suffixes = (".json",)
    holds = ("overlaps",)
    _has_begun = False

    def write(self, record: Record) -> bytes:
        names = {"from_name": self.options.from_name, "to_name": self.options.to_name, "type": "labels"}
        results = [
            {
                "id": f"span{index}",
                **names,
                "value": {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]},
                "score": span.probability,
            }
            for index, span in enumerate(record.spans)
        ]
        task: dict[str, Any] = {"data": plain(record.fields_with({"text": record.text})), "predictions": []}
        if record.predicted is not None and not record.error:
            # Label Studio sorts tasks by their score, so the most doubtful can be checked first.
            score = {"score": min(span.probability for span in record.spans)} if results else {}
            task["predictions"] = [{"model_version": "segcrf", "result": results, **score}]
        elif record.gold is not None:
            task["annotations"] = [{"result": results}]
        opening, self._has_begun = b",\n" if self._has_begun else b"[\n", True
        return opening + dump_line(task).rstrip()

    def finish(self) -> Iterable[bytes]:
        return [b"\n]\n" if self._has_begun else b"[]\n"]


def _texts(task: Fields) -> dict[str, str]:
    data = task.get("data")
    texts = {name: text for name, text in data.items() if isinstance(text, str)} if isinstance(data, dict) else {}
    if not texts:
        raise SegcrfError(f"the task has no text in its 'data', {brief(data)}. Export the project as JSON.")
    return texts


def _finished(task: Fields) -> list[Fields]:
    """The annotations that were not cancelled, with any that is marked as ground truth first."""
    annotations = objects_in(task, "annotations") or objects_in(task, "completions")
    finished = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    return sorted(finished, key=lambda annotation: not annotation.get("ground_truth"))


def _only_an_address(address: str) -> SegcrfError:
    return SegcrfError(
        f'the export holds no text, only the address {brief(address, 200)}, as with valueType="url". '
        "Put each file's text in place of its address."
    )
