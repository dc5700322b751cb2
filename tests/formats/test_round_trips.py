"""What is written in a JSON format, Parquet, a DocBin or columns reads back as it was, nested or not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import Document
from segcrf.document.schemes import SCHEMES
from segcrf.formats import Place, Record, WriteOptions
from segcrf.formats.parts import make_writer
from tests.document.strategies import nested_ranges

WORDS = st.sampled_from(
    ["Mira", "Zoë", "e\u0301", "🙂", "👩‍🚀", "塔恩", '"', "\\n", "=1", "<b>", "O", "[", "\0", "3.1"]
)
GAPS = st.sampled_from(["", " ", " ", " ", "  ", "\n", "\r\n", " \t", "\xa0", "\u2028"])
LABELS = st.sampled_from(["PER", "first name", "B-2", "塔"])
FEATURES = st.dictionaries(st.sampled_from(["pos", "n"]), st.sampled_from(["NN", "", 2, 0.5, True]))
# What each format keeps beside the text and its spans.
KEPT = {
    "doccano": (),
    "label-studio": (),
    "spacy": ("tokens", "sentence_starts"),
    "prodigy": ("words",),
    "jsonl": ("tokens", "sentence_starts", "features", "annotated_labels"),
    "parquet": ("tokens", "sentence_starts", "features", "annotated_labels"),
}


@st.composite
def documents(draw):
    text, tokens, edges, spans, starts = draw(GAPS), [], [], [], []
    for sentence in draw(st.lists(st.lists(WORDS, min_size=1, max_size=6), min_size=1, max_size=2)):
        starts.append(first := len(tokens))
        for word in sentence:
            edges.append((len(text), len(text + word)))
            text += word + draw(GAPS)
        tokens += sentence
        ranges = draw(nested_ranges(len(sentence), LABELS))
        spans += [(edges[first + start][0], edges[first + end - 1][1], label) for start, end, label in ranges]
    features = draw(st.none() | st.lists(FEATURES, min_size=len(tokens), max_size=len(tokens)))
    looked_for = draw(st.none() | st.sets(LABELS, min_size=1)) if spans else None
    return Document.from_text(
        text, spans, tokens=tokens, sentence_starts=starts, features=features, annotated_labels=looked_for
    )


def part(document, name):
    return [token for token in document.tokens if token.strip()] if name == "words" else getattr(document, name)


def read_back(path, corpus, options):
    writer = make_writer(options)
    records = [Record(Place("corpus"), document, gold=document.marks) for document in corpus]
    path.write_bytes(b"".join([*writer.encode(records), *writer.finish()]))
    return list(segcrf.read(path))


@pytest.mark.parametrize("to", KEPT)
@given(corpus=st.lists(documents(), min_size=1, max_size=3))
def test_a_corpus_reads_back(tmp_path, to, corpus):
    back = read_back(tmp_path / "corpus", corpus, WriteOptions(to))
    for name in "text", "marks", *KEPT[to]:
        assert [part(each, name) for each in back] == [part(each, name) for each in corpus]


@given(corpus=st.lists(documents(), min_size=1, max_size=3), scheme=st.sampled_from(SCHEMES))
def test_layers_of_columns_read_back(tmp_path, corpus, scheme):
    corpus = [
        Document(
            [*each.tokens, "Osk", "Bank"], [*each.ranges, (n, n + 2, "ORG"), (n, n + 1, "LOC")], each.sentence_starts
        )
        for each, n in zip(corpus, map(len, corpus), strict=True)
    ]
    assert read_back(tmp_path / "corpus", corpus, WriteOptions("conll", scheme)) == corpus
