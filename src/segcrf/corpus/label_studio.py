"""Label Studio's JSON export: an array of tasks, each with its annotations."""

from collections import Counter
from collections.abc import Iterator
from reprlib import repr as brief

from segcrf.corpus.annotations import Annotation, Draft
from segcrf.corpus.context import Context, Entry, located
from segcrf.corpus.records import Record, Records, objects_in, parse_annotations, read_drafts
from segcrf.corpus.report import Place, Repair
from segcrf.errors import SegcrfError


def is_label_studio(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and not {"annotations", "predictions"}.isdisjoint(record)


def read_label_studio(records: Records, context: Context) -> Iterator[Entry]:
    # A project names the text's field as it likes, so the field is found by where the spans' quotes are.
    annotations: dict[int, list[Annotation] | None] = {}
    quotes, lengths = Counter[str](), Counter[str]()
    for place, task in records:
        with located(place):
            spans = annotations[id(task)] = _annotations(task, place, context)
            for name, text in _texts(task).items() if spans is not None else ():
                quotes[name] += sum(bool(span.quote and span.quote in text) for span in (spans or ())[:5])
                lengths[name] += len(text)

    def draft_of(task: Record, place: Place) -> Draft | None:
        if (spans := annotations[id(task)]) is None:
            return None
        texts = _texts(task)
        return Draft(texts[max(texts, key=lambda name: (quotes[name], name == "text", lengths[name]))], spans)

    return read_drafts(records, context, draft_of)


def _texts(task: Record) -> dict[str, str]:
    data = task.get("data")
    texts = {name: text for name, text in data.items() if isinstance(text, str)} if isinstance(data, dict) else {}
    if not texts:
        raise SegcrfError(f"the task has no text in its 'data', {brief(data)}. Export the project as JSON.")
    return texts


def _annotations(task: Record, place: Place, context: Context) -> list[Annotation] | None:
    """Take the spans of the annotation that is marked as ground truth, or else of the first that was not cancelled."""
    finished = [annotation for annotation in objects_in(task, "annotations") if not annotation.get("was_cancelled")]
    if not finished:
        context.report.note(Repair.UNANNOTATED_RECORDS, place)
        return None
    context.report.note(Repair.EXTRA_ANNOTATIONS, place, len(finished) > 1)
    chosen = max(finished, key=lambda annotation: bool(annotation.get("ground_truth")))
    spans = []
    for result in objects_in(chosen, "result"):
        value = result.get("value")
        if isinstance(value, dict) and "labels" in value:
            spans += parse_annotations(value)
        else:
            context.report.note(Repair.OTHER_RESULTS, place)
    return spans
