"""Text as it arrives: a model reads its layout, and sees through its dress."""

import json
import random
import textwrap
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import Document
from segcrf.document import Tokenizer
from segcrf.document.plain import KINDS
from tests.corpora import PEOPLE, PLACES, marked, people_and_places
from tests.document.strategies import texts

OLD_MODEL = Path(__file__).parents[1] / "model" / "formats" / "1-compiled.segcrf"
PROSE = "The minister said on Monday that he would fly with his whole staff to New York for the talks, and stay a week."


@pytest.fixture(scope="module", params=["new", "format 1"])
def tagger(request, tiny_model):
    return segcrf.load(tiny_model if request.param == "new" else OLD_MODEL)


def read(text, tokenizer=None):
    """The tokens that a model sees, with a bar between sentences."""
    plain = Document.from_text(text).cut(tokenizer or Tokenizer(), keep_spans=False).plain
    return " | ".join(" ".join(sentence.tokens) for sentence in plain.sentences())


def found(tagger, text):
    return [(span.text, span.label) for span in tagger.tag(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He met <b>Peter Berg</b> in <B>Germany</B>.", "He met Peter Berg in Germany ."),
        ('<a href="/x?a=1&b=2" title="a > b" hidden>Berg</a>, <span class=x>Ger</span>many', "Berg , Germany"),
        ("<ul><li>Peter</li><li>Berg<br/>Bonn</li></ul><td>a</td><td>b</td>", "Peter | Berg | Bonn | a | b"),
        ("<!DOCTYPE html><style>p > b { color: red }</style>Hi<o:p></o:p><name>Berg</name>", "Hi Berg"),
        ("**Berg**, _Berg_, *Peter Berg*, ***a*** __b__ ~~c~~ `d` **_e_**", "Berg , Berg , Peter Berg , a b c d e"),
        ("他见了**张三**。", "他 见 了 张 三 。"),
        ("Voss &amp; Sons, &Eacute;cole&#39;s&nbsp;Ger&shy;many &lt;b&gt;", "Voss & Sons , École 's Germany < b >"),
        ("Germany\u200c Ger\u200bmany Ger\xadmany \u202aBonn\u202c\ufeff", "Germany Germany Germany Bonn"),
        ("Ger-\nmany Ger-\r\n  many Ger\xad\nmany GER-\nMANY", "Germany Germany Germany GERMANY"),
        ("Saint-\nDenis, London-\nbased", "Saint - Denis , London - based"),
        ('[Peter Berg](https://a.org/b_c_ "Title") and [Bonn](#bonn)', "Peter Berg and Bonn"),
        ("<p>to New\nYork, <b>Peter</b>\n    <b>Berg</b></p>\nA\nB", "to New York , Peter Berg | A | B"),
        ("<pre>Peter\nBerg</pre>", "Peter | Berg"),
        ("<name>Lopez</name><name>Carter</name> <a>Peru</a><a>Chile</a>", "Lopez | Carter Peru | Chile"),
        ("<i>Ger</i><i>many</i>", "Germany"),
        ('<?xml version="1.0"?>a<!-- Maria <b> -->b<script>if (a < b) f("<p>")</script>c', "a b c"),
        ("Peter Berg.He left", "Peter Berg . He left"),
        ("Bergʼs Germany¹ Bonn.²", "Berg 's Germany Bonn ."),
    ],
)
def test_a_model_sees_through_dress(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d, a <b and c> d, x<3",
        "<Germany> <IBM> <Peter Berg> <peter@example.org> List<String>",
        "snake_case_name, _private, 2 * 3 * 4, 2*3*4, Germany*, ~5 to ~6, ``so''",
        "items[0](x), [sic] (so), [1]",
        "AT&T; R&D; &nothing;",
        "می\u200cرود 👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 അവന്\u200d",
        "5 km², x², 10³, мʼясо",
    ],
)
def test_what_only_looks_like_dress_stays_text(text):
    assert read(text).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Peter Berg\n\nMaria Lopez\r\n\r\nJohn Carter\n", "Peter Berg | Maria Lopez | John Carter"),
        ("We ship to:\nGermany\nFrance\rSpain", "We ship to : | Germany | France | Spain"),
        ("We ship to:\tGermany\tFrance", "We ship to : | Germany | France"),
        ("Maria Lopez Head of Research and Design\nSiemens AG", "Maria Lopez Head of Research and Design | Siemens AG"),
        ("Peter Berg      Germany", "Peter Berg | Germany"),
        (
            "Alexander Christopher Lopez\nInternational Paper Co.",
            "Alexander Christopher Lopez | International Paper Co .",
        ),
        ("chronic obstructive pulmonary disease\nasthma", "chronic obstructive pulmonary disease | asthma"),
    ],
)
def test_layout_parts_a_text(text, expected):
    assert read(text) == expected


def test_long_items_of_a_list_are_not_taken_for_wrapped_prose():
    items = [f"{name} of the Harbour Research Institute" for name in PEOPLE]
    assert read("\n".join(items)) == " | ".join(items)
    items[2] = f"van {items[2]}"
    assert read("\n".join(items)) == " | ".join(items)
    roster = [f"{name}, head of the board of sales, Harbour Research Institute Corp." for name in PEOPLE[:3]]
    assert read("\n".join(roster)).count("|") == 2
    assert read("\n".join(f"- {PROSE[:70].lower()}" for _ in range(4))).count("|") == 3


@pytest.mark.parametrize("width", [40, 60, 72, 80, 100])
@pytest.mark.parametrize("line_end", ["\n", " \r\n", "\n\t"])
@pytest.mark.parametrize("text", [PROSE, " ".join([PROSE] * 4)])
def test_a_wrapped_line_does_not(text, width, line_end):
    assert read(line_end.join(textwrap.wrap(text, width))) == read(text)


@pytest.mark.parametrize(("start", "end"), [("", ""), ("", ":"), ("1.\t", ".")])
def test_nor_does_one_in_a_short_or_numbered_paragraph(start, end):
    text = f"{start}The delegation arrived after a long journey from New\nYork and met Peter Berg{end}"
    assert "New York" in read(text)


def test_nor_does_one_in_a_script_without_spaces():
    text = "米拉去了北京大学，见到了很多朋友。" * 9
    assert read("\n".join(textwrap.wrap(text, 30))) == read(text)


@pytest.mark.parametrize("separator", ["\n", "\n\n", "\t", "<br>"])
def test_names_in_a_list_are_never_merged(tagger, separator):
    names = ["Mira Voss", "Jonas Ekdal", "Ada Okafor"]
    assert found(tagger, separator.join(names)) == [(name, "PER") for name in names]
    assert not any(separator in span.text for span in tagger.tag(separator.join(names), threshold=0.01))


@pytest.mark.parametrize(
    "dressed",
    [
        "<p>[<b>|Mira Voss|</b>] flew to [<i>|Lisbon|</i>].</p>",
        "[**|Mira Voss|**] flew to [_|Lisbon|_].",
        "[\u200e|Mira&nbsp;Voss|\u200c] flew to [|Lis\u200bbon|¹].",
        "[|Mi\xadra Voss|] flew to [|Lis-\nbon|].",
    ],
)
def test_dressed_text_has_the_plain_text_s_spans_at_its_own_offsets(tagger, cli, tmp_path, dressed):
    text = dressed.translate(dict.fromkeys(map(ord, "[|]")))
    spans, plain = tagger.tag(text), tagger.tag("Mira Voss flew to Lisbon.")
    assert [text[span.start : span.end] for span in spans] == [span.text for span in spans] == dressed.split("|")[1::2]
    assert [(span.label, span.probability) for span in spans] == [(span.label, span.probability) for span in plain]
    assert tagger.alternatives(text)[0][1] == spans
    tagger.save(tmp_path / "model.segcrf")
    tagged = cli("tag", tmp_path / "model.segcrf", stdin=json.dumps({"text": text})).out
    record = json.loads(tagged)
    for span in record["spans"]:
        assert "".join(record["tokens"][slice(*span["token_span"])]) == span["text"].replace(" ", "")
    assert json.loads(cli("tag", tmp_path / "model.segcrf", stdin=tagged).out)["spans"] == record["spans"]


def test_tokens_with_no_text_of_their_own_are_read_as_they_are():
    tokens = ("<b>", "Voss", "&amp;", "\n", "Sons")
    for document in Document(tokens), Document.from_text(" ".join(tokens), tokens=tokens):
        assert document.cut(Tokenizer(), keep_spans=False).plain.tokens == tokens


def test_a_whole_file_s_offsets_count_its_own_line_ends(cli, tiny_model, tmp_path):
    content = "It was a quiet day.\r\n\r\nMira Voss flew to Lisbon.\r\n"
    (tmp_path / "a.txt").write_bytes(content.encode())
    spans = json.loads(cli("tag", tiny_model, tmp_path / "a.txt", "--unit", "file").out)["spans"]
    assert [content[span["start"] : span["end"]] for span in spans] == ["Mira Voss", "Lisbon"]


def letter(seed):
    draw = random.Random(seed)
    name, address = draw.choice(PEOPLE), f"{draw.randrange(99)} Quay Road\n{draw.choice(PLACES)}"
    text = f"Send it to\n{name}\n{address}\n{draw.choice(['Thanks', 'Regards'])}\n\nIt was a quiet day."
    return Document.from_text(
        text, [(11, 11 + len(name), "PER"), (12 + len(name), 12 + len(name + address), "ADDRESS")]
    )


def test_spans_that_cross_lines_are_learnt_saved_and_predicted(tmp_path):
    segcrf.train(map(letter, range(60)), dev="none", preset="fast", epochs=8, output=tmp_path / "a.segcrf")
    tagger, test = segcrf.load(tmp_path / "a.segcrf"), list(map(letter, range(60, 70)))
    assert segcrf.evaluate(test, tagger.tag_many(test)).f1 == 100
    assert not any("\n\n" in span.text for span in tagger.tag("7 Quay Road\n\nLisbon", threshold=0.01))
    assert {span.label for span in tagger.tag("Mira\nVoss\nAda\nOkafor", threshold=0.01) if "\n" in span.text} <= {
        "ADDRESS"
    }


@pytest.mark.parametrize("head", ["low-rank", "pyramid"])
def test_only_the_labels_that_crossed_a_break_may_cross_it(head):
    tagger = segcrf.train(list(map(letter, range(4))), "none", preset="fast", epochs=1, config={"head": {"kind": head}})
    readings = tagger.alternatives("Mira\nVoss", k=100)
    assert {span.label for _, spans in readings for span in spans if "\n" in span.text} == {"ADDRESS"}
    assert sum(chance for chance, _ in readings) == pytest.approx(1, abs=1e-4)


def test_spans_in_the_markup_itself_are_learnt():
    def link(name):
        return Document.from_text(f'see <a title="{name}">this</a> now', [(14, 14 + len(name), "PER")])

    tagger = segcrf.train(list(map(link, PEOPLE * 5)), dev="none", preset="fast", epochs=8)
    assert found(tagger, link("Mira Voss").text) == [("Mira Voss", "PER")]


def test_one_slip_does_not_teach_that_spans_cross_lines():
    spans = [("Mira Voss", [(0, 9, "PER")])] * 99 + [("Mira\nVoss", [(0, 9, "PER")])]
    assert read("Mira\nVoss", Tokenizer().adapted(spans)) == "Mira | Voss"
    slip = Document.from_text(*spans[-1]).cut(Tokenizer(), keep_spans=True).plain
    assert (slip.ranges, slip.sentence_starts) == ([(0, 2, "PER")], (0,))


def test_nor_do_two_with_a_rare_label_or_tags_that_were_selected_with_names():
    assert Tokenizer().adapted([("3\nMay", [(0, 5, "DATE")])] * 2) == Tokenizer()
    assert Tokenizer().adapted([("<b>Mira</b>", [(3, 11, "PER")])] * 9) == Tokenizer()
    assert read("__init__", Tokenizer().adapted([("__init__", [(0, 8, "CODE")])] * 3)) != "init"


def test_a_column_file_gets_raw_text_as_a_model_reads_it(cli):
    record = {"text": "<b>Ger-\nmany</b>\nPeru, pro-\nIsrael", "spans": [[3, 12, "LOC"]]}
    rows = cli("convert", "--to", "conll", stdin=json.dumps(record)).out.split("\n\n")
    assert rows[1:3] == ["Germany\tB-LOC", "Peru\tO\n,\tO\npro\tO\n-\tO\nIsrael\tO"]
    assert Document.from_text("pro-\nIsrael").tokens == ("pro", "-", "Israel")


def test_a_corpus_that_keeps_full_stops_keeps_them_where_a_space_is_missing_and_on_usual_abbreviations():
    tokenizer = Tokenizer.fit("words", [["Acme", "Corp.", "runs", "acme.com", "a@b.org", "."]])
    assert (
        read("Smith Bros. Holdings rose.It runs acme.com", tokenizer) == "Smith Bros. Holdings rose . It runs acme.com"
    )
    assert read("St.Louis, U.S.He, Peter.Berg@b.org", tokenizer) == "St. Louis , U.S. He , Peter.Berg@b.org"


def test_no_rare_word_is_readable_in_the_model(tmp_path):
    rare = [marked("Ask [PER Zorblatt.] now"), marked("a 'Qzx b 'Qzx c")]
    segcrf.train(people_and_places() + rare, dev="none", preset="fast", epochs=1, output=tmp_path / "a.segcrf")
    with zipfile.ZipFile(tmp_path / "a.segcrf") as archive:
        assert b'"Bros"' in archive.read("segcrf.json")
        assert not any(word in archive.read("segcrf.json").lower() for word in (b"zorblatt", b"qzx"))


def test_the_rows_hold_for_a_news_model(news_model):
    tagger = segcrf.load(news_model)
    assert found(tagger, "We ship to:\nGermany\nFrance\nSpain\nItaly") == [
        (country, "LOC") for country in ("Germany", "France", "Spain", "Italy")
    ]
    assert found(tagger, textwrap.fill(PROSE, 73)) == [("New\nYork", "LOC")]
    assert found(tagger, "Shares in Smith Bros. Holdings rose.") == [("Smith Bros. Holdings", "ORG")]


_DRESS = [
    "<b>",
    "</p>",
    "<br>",
    "&amp;",
    "&#10;",
    "**",
    "_",
    "-\n",
    "\xad",
    "¹",
    "ʼs",
    "\r\n",
    "Berg",
    PROSE[:64],
    "[",
    "](a.b)",
    "<p>",
    "    ",
    "<!--",
    "-->",
]
dressed_texts = st.lists(st.sampled_from(_DRESS) | texts, max_size=12).map("".join)


@given(dressed_texts, st.sets(st.sampled_from(sorted(KINDS))), st.sampled_from(["words", "chars", "whitespace"]))
def test_tokens_cover_any_text_and_every_plain_token_leads_back_to_one(text, kept, name):
    document = Document.from_text(text).cut(
        Tokenizer(name, touched=frozenset((kind, "X") for kind in kept)), keep_spans=False
    )
    assert Document.from_text(text, tokens=document.tokens).offsets == document.offsets
    tokens = document.plain.tokens
    moved = document.from_plain(Document(tokens, [(at, at + 1, str(at)) for at in range(len(tokens))]).spans)
    assert len(moved) == sum(token not in "→↵¶" or token in document.tokens for token in tokens)
    assert sorted({span.token_span for span in moved}) == [span.token_span for span in moved]


@pytest.mark.parametrize(
    "unit",
    [
        "<",
        "<b ",
        "<a b='",
        "<style>",
        "&",
        "&a",
        "*",
        "*a ",
        "_",
        "\n",
        "a\n",
        "a-\n",
        " \t",
        "[a",
        "](a",
        "<!--",
        "<script>",
        "</a>",
        "<p>\n",
    ],
)
def test_long_repeats_of_markup_finish(unit):
    text = unit * (200_000 // len(unit))
    tokens = Document.from_text(text).cut(Tokenizer(), keep_spans=False).tokens
    assert "".join("".join(tokens).split()) == "".join(text.split())


def test_a_model_of_segmented_chinese_tags_raw_text_too():
    people, places = ["米拉", "王小明", "李华"], ["塔恩", "北京", "乌鲁木齐"]
    corpus = [marked(f"[PER {person}] 昨天 去了 [LOC {place}] 。") for person in people for place in places]
    tagger = segcrf.train(corpus * 4, dev="none", preset="fast", epochs=8)
    assert found(tagger, "王小明昨天去了北京。") == found(tagger, corpus[4]) == [("王小明", "PER"), ("北京", "LOC")]
