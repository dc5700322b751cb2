import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segcrf import Document, SegcrfError
from segcrf.document import Tokenizer, offsets
from segcrf.document.cutting import cut_all
from tests.document.strategies import texts
from tests.document.test_tokenizer import ALL

RUNS = [
    "Mira",
    "St",
    "U.S",
    "n't",
    "'s",
    "12",
    "3a",
    "www.",
    "<b>",
    "&amp;",
    "**",
    *',;!?.:-()"%$ \n',
    " ",
    " ",
    " ",
    " ",
]
prose = st.lists(st.sampled_from(RUNS), max_size=25).map("".join)


def as_read(document):
    plain = document.plain
    return document, document.plain_places and list(document.plain_places), plain, plain.sentence_starts


@settings(max_examples=300)
@given(st.lists(prose | texts, max_size=6), st.sampled_from(ALL), st.booleans())
def test_many_texts_are_cut_as_each_would_be_alone(drawn, tokenizer, has_tokens):
    documents = [*map(Document.from_text, ["word " * 100, *drawn]), *[Document(["a,b", "c"])] * has_tokens]
    expected = [as_read(document.cut(tokenizer, keep_spans=False)) for document in documents[::-1]]
    assert list(map(as_read, cut_all(documents[::-1], tokenizer))) == expected


def test_so_are_long_texts_and_blank_ones():
    for batch in ["Mira, Osk. " * 20_000, "", "a-b " * 20_000, "c " * 30_000, " "], ["\n" * 600], [" " * 600]:
        documents = list(map(Document.from_text, batch))
        assert cut_all(documents, Tokenizer()) == [each.cut(Tokenizer(), keep_spans=False) for each in documents]


def test_the_limit_on_tokens_is_for_each_document(monkeypatch):
    monkeypatch.setattr(offsets, "MAX_TOKENS", 150_000)
    assert sum(map(len, cut_all([Document.from_text("a " * 50_000)] * 4, Tokenizer()))) == 200_000
    with pytest.raises(SegcrfError, match="150,000 tokens"):
        cut_all([Document.from_text("a " * 150_001)], Tokenizer())
