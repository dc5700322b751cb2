"""Small corpora that a model can learn in a second."""

import random
import re

from segcrf import Document

PEOPLE = ["Mira Voss", "Mira", "Jonas Ekdal", "Ada Okafor", "Tomas", "Li Wen Shao", "Zoë Marin", "Voss"]
PLACES = ["Lisbon", "Tarn", "Port Osk", "St. Osk", "Osk Bay", "Kyoto", "New Harbour Point", "Lagos"]
_FRAMES = [
    "PER flew to LOC .",
    "PER ran",
    "PER , hi",
    "Visit LOC",
    "In LOC , PER met PER .",
    "The bus from LOC to LOC was late .",
    "Nobody told PER about the rain in LOC .",
    "see PER now",
    "It was a quiet day .",
    "LOC froze",
]


def marked(sentence):
    """Make a document from `[PER Mira Voss] ran`."""
    tokens, spans = [], []
    for label, inside, word in re.findall(r"\[(\S+) ([^\]]+)\]|(\S+)", sentence):
        words = (inside or word).split()
        if label:
            spans.append((len(tokens), len(tokens) + len(words), label))
        tokens += words
    return Document(tokens, spans)


def people_and_places(count=120, seed=0):
    draw = random.Random(seed)

    def fill(match):
        return f"[{match[0]} {draw.choice(PEOPLE if match[0] == 'PER' else PLACES)}]"

    return [marked(re.sub("PER|LOC", fill, _FRAMES[index % len(_FRAMES)])) for index in range(count)]


def firms_and_places(count=120, seed=0):
    """`people_and_places`, in which every other place is the end of a firm's name."""

    def with_firms(number, document):
        tokens, spans, done = [], [], 0
        for start, end, label in document.ranges:
            tokens += document.tokens[done:start]
            if label == "LOC" and number % 2:
                spans.append((len(tokens), len(tokens) + 2 + end - start, "ORG"))
                tokens += ["Bank", "of"]
            spans.append((len(tokens), len(tokens) + end - start, label))
            tokens, done = [*tokens, *document.tokens[start:end]], end
        return Document([*tokens, *document.tokens[done:]], spans)

    return [with_firms(*each) for each in enumerate(people_and_places(count, seed))]


def described(document):
    """Add token features. Saved models were trained with exactly these."""
    features = [
        {"first": token[0], "title": token.istitle(), "length": len(token)} | ({"end": "."} if token == "." else {})
        for token in document.tokens
    ]
    return Document(document.tokens, document.ranges, features=features)


def ranges(spans):
    return [(*span.token_span, span.label) for span in spans]


def assert_same_spans(actual, expected):
    assert [span[:-1] for span in actual] == [span[:-1] for span in expected]
    assert all(abs(a.probability - b.probability) < 1e-4 for a, b in zip(actual, expected, strict=True))


def write_columns(path, documents, pos=False):
    """Write a column file; with `pos`, it has a middle column that stands in for parts of speech."""
    lines = []
    for document in documents:
        for token, tag in zip(document.tokens, document.tags(), strict=True):
            lines.append(f"{token} {'NNP' if token.istitle() else 'XX'} {tag}" if pos else f"{token} {tag}")
        lines.append("")
    path.write_text("\n".join(lines), encoding="utf-8")
    return path
