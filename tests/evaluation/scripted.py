"""A stand-in for a model, whose every probability is known."""

from types import SimpleNamespace

from segcrf import Document, Span
from segcrf.evaluation.evaluation import Evaluation
from segcrf.formats import Place, Record


def span(text, phrase, label, probability=1.0):
    start = text.index(phrase)
    return Span(start, start + len(phrase), label, phrase, (0, 0), probability)


class ScriptedModel:
    """Gives each text's listed spans; those of at least 0.5 are its best path."""

    def __init__(self, spans, seen, nested):
        self.spans, self.seen, self.lattice = spans, seen, SimpleNamespace(nested=nested)
        self.labels = sorted({span.label for listed in spans.values() for span in listed})

    def tag_many(self, inputs, threshold=None):
        for document in inputs:
            yield [span for span in self.spans[document.text] if span.probability >= (threshold or 0.5)]

    def has_seen(self, text):
        return text in self.seen


def evaluation_of(cases, seen=(), labels=(), nested=False):
    """Evaluate cases of a text, its gold `(phrase, label)`s and the model's `(phrase, label, probability)`s."""
    spans = {text: [span(text, *each) for each in predicted] for text, _, predicted in cases}
    documents = [Document.from_text(text, [span(text, *each)[:3] for each in gold]) for text, gold, _ in cases]
    records = [Record(Place("test.jsonl", line), document) for line, document in enumerate(documents, start=1)]
    return Evaluation([ScriptedModel(spans, seen, nested)] * len(records), records, labels)


CASES = [
    ("Mira ran", [("Mira", "PER")], [("Mira", "PER", 0.95)]),
    ("Osk froze", [("Osk", "LOC")], [("Osk", "PER", 0.75), ("Osk", "LOC", 0.2)]),
    ("see Tarn Bay", [("Tarn Bay", "LOC")], [("Tarn", "LOC", 0.55)]),
    ("ask Voss", [("Voss", "PER")], [("Voss", "PER", 0.25), ("Voss", "LOC", 0.125)]),
    ("Rain fell", [], [("Rain", "PER", 0.91)]),
]
NESTED_CASES = [
    ("Bank of Osk", [("Bank of Osk", "ORG"), ("Osk", "LOC")], [("Bank of Osk", "ORG", 0.9), ("Bank", "PER", 0.6)]),
    ("Tarn Times", [("Tarn Times", "ORG"), ("Tarn", "LOC")], [("Tarn", "LOC", 0.8)]),
    ("Vik won", [("Vik", "LOC"), ("Vik", "ORG")], [("Vik", "PER", 0.7)]),
]
