import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError
from tests.formats.drawn import contents, marked, sentences

ARTICLE = "7|t|Tarn fever.\n7|a|Zorbin causes rash.\n"


@given(articles=st.lists(st.tuples(sentences(), sentences()), min_size=1, max_size=3), gap=st.sampled_from(["", "\n"]))
def test_articles_are_read_as_written(read, articles, gap):
    content, expected = "", []
    for id, (title, abstract) in enumerate(articles):
        text, shift = f"{title.text} {abstract.text}", len(title.text) + 1
        marks = title.marks + [(start + shift, end + shift, label) for start, end, label in abstract.marks]
        mentions = "".join(f"{id}\t{start}\t{end}\t{text[start:end]}\t{label}\tD1\n" for start, end, label in marks)
        content += f"{id}|t|{title.text}\n{id}|a|{abstract.text}\n{mentions}{id}\tCID\tD1\tD2\n{gap}"
        expected.append((text, marks))
    assert contents(read(content)) == expected


def test_overlapping_mentions_are_all_handed_over(read):
    content = ARTICLE + "7\t0\t10\tTarn fever\tDisease\tD1|D2\tTarn|fever\n7\t0\t4\tTarn\tPlace\n"
    assert marked(read(content)) == [["Tarn fever Disease", "Tarn Place"]]
    assert marked(read(content, overlaps="longest")) == [["Tarn fever Disease"]]
    assert marked(read(content, labels="Place")) == [["Tarn Place"]]


def test_a_mention_may_lack_its_quotation_marks(read):
    assert marked(read('7|t|Rash " plus "\n7\t0\t13\tRash   plus  \tDisease\n')) == [['Rash " plus " Disease']]


def test_articles_with_no_mention_at_all_are_only_text(read, records):
    with pytest.raises(SegcrfError, match="no labels"):
        read(ARTICLE)
    assert [(each["id"], each["text"]) for each in records(ARTICLE)] == [("7", "Tarn fever. Zorbin causes rash.")]


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        ("7\t1\t5\tTarn\tPlace", "line 1: .* quotes 'Tarn', but its offsets give 'arn '"),
        ("8\t0\t4\tTarn\tPlace", "on line 3 is not a mention"),
        ("7\t0.0\t4\tTarn\tPlace", "on line 3 is not a mention"),
        ("7\t0\t4\tTarn", "on line 3 is not a mention"),
        ("8|a|More.", "line 3: this text is not of the article '7'"),
        ("\n7\t0\t4\tTarn\tPlace", "line 4: .* is not a title"),
    ],
)
def test_a_fault_names_its_line(read, rest, error):
    with pytest.raises(SegcrfError, match=error):
        read(ARTICLE + rest)
