import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import SegcrfError
from tests.formats.drawn import CORPORA, contents, marked
from tests.formats.name_finder import NameFinder

ENTITIES = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value"
POS = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue"
CUSTOM = "#T_SP=webanno.custom.Span|label"


def export(layers, body, version="3.3"):
    """In the rows of `body` a space stands for a tab."""
    lines = [line if line[:1] in "#" else line.replace(" ", "\t") + "\t" for line in body.split("\n")]
    return "\n".join([f"#FORMAT=WebAnno TSV {version}", *layers, "", "", *lines, ""])


def escape(text):
    return re.sub(r"->|[\\\[\]|_;*]", r"\\\g<0>", text)


@given(corpus=CORPORA, gap=st.integers(0, 3), in_utf16=st.booleans(), escapes_tokens=st.booleans())
def test_a_document_is_read_as_written(read, corpus, gap, in_utf16, escapes_tokens):
    def count(text):
        return len(text.encode("utf-16-le")) // 2 if in_utf16 else len(text)

    lines, text, marks = [], "", []
    for number, sentence in enumerate(corpus, 1):
        text += " " * gap
        shift, text = len(text), text + sentence.text
        marks += [(start + shift, end + shift, label) for start, end, label in sentence.marks]
        lines.append("#Text=" + sentence.text.replace("\\", "\\\\"))
        for at, (word, edges) in enumerate(zip(sentence.words, sentence.edges, strict=True)):
            start, end = (count(text[: shift + edge]) for edge in edges)
            values = "_ _"
            for first, last, label in sentence.ranges:
                if first <= at < last:
                    id = f"[{number}{first}]" * (last - first > 1)
                    values = f"*{id} {escape(label)}{id}"
            lines.append(f"{number}-{at + 1} {start}-{end} {escape(word) if escapes_tokens else word} {values}")
        lines.append("")
    (document,) = read(export([ENTITIES], "\n".join(lines)))
    assert contents([document]) == [(text, marks)]
    assert [list(each.tokens) for each in document.sentences()] == [each.words for each in corpus]


def test_stacked_spans_are_all_handed_over(read):
    body = "#Text=Osk Bank Tarn\n1-1 0-3 Osk ORG[1]|a\\|b\\[2\\][2]\n1-2 4-8 Bank ORG[1]\n1-3 9-13 Tarn ORG"
    content = export([CUSTOM], body)
    assert marked(read(content)) == [["Osk Bank ORG", "Osk a|b[2]", "Tarn ORG"]]
    assert marked(read(content, overlaps="longest")) == [["Osk Bank ORG", "Tarn ORG"]]
    assert marked(read(content, labels=["a|b[2]"])) == [["Osk a|b[2]"]]


def test_a_span_may_start_and_end_inside_a_token(read):
    body = (
        "#Text=🙂ex-Port Osks\n1-1 0-9 🙂ex-Port _\n1-1.1 5-9 Port LOC[1]\n"
        "1-2 10-14 Osks _\n1-2.1 10-13 Osk LOC[1]\n1-2.2 13-14 s END"
    )
    assert marked(read(export([CUSTOM], body))) == [["Port Osk LOC", "s END"]]


def test_a_sentence_may_have_lines_and_invisible_characters(read):
    body = "#Sentence.id=s1\n#Text=a\\tb\\r\n#Text=\n#Text=\u200eOsk\n1-1 0-1 a _\n1-2 2-3 b _\n1-3 7-10 Osk LOC"
    assert contents(read(export([CUSTOM], body))) == [("a\tb\r\n\n\u200eOsk", [(7, 10, "LOC")])]


def test_spaces_around_cells_make_no_difference(read):
    assert marked(read(export([CUSTOM], "#Text=Osk\n1-1 0-3 Osk LOC").replace("\t", " \t "))) == [["Osk LOC"]]


def test_an_early_version_escapes_what_is_not_ascii(read):
    body = "#Text=Zo\\u00EB \\uD83D\\uDE42\n1-1 0-3 Zoë PER\n1-2 4-6 🙂 _"
    assert contents(read(export([CUSTOM], body, "3.1"))) == [("Zoë 🙂", [(0, 3, "PER")])]


def test_a_span_outranks_the_end_of_a_sentence(read, warnings):
    body = "#Text=Dr.\n1-1 0-3 Dr. PER[1]\n\n#Text=Voss\n2-1 4-8 Voss PER[1]\n\n#Text=Yes\n3-1 9-12 Yes _"
    (document,) = read(export([CUSTOM], body))
    assert (marked([document]), document.sentence_starts) == ([["Dr. Voss PER"]], (0, 2))
    assert "Sentences joined" in warnings()


def test_a_span_with_no_label_is_counted_and_a_layer_with_no_feature_is_its_label(read, warnings):
    body = "#Text=Mira took aspirin\n1-1 0-4 Mira * * _\n1-2 5-9 took _ _ _\n1-3 10-17 aspirin _ _ *"
    assert marked(read(export([ENTITIES, "#T_SP=webanno.custom.Drug|"], body))) == [["aspirin Drug"]]
    assert "no label or no text: 1" in warnings()


LAYERS = [
    POS,
    "#T_SP=webanno.custom.Frame|ROLE_webanno.custom.Frame:Roles_webanno.custom.FrameRolesLink|webanno.custom.Lu|kind",
    "#T_CH=de.tudarmstadt.ukp.dkpro.core.api.coref.type.CoreferenceLink|referenceType|referenceRelation",
    "#T_RL=webanno.custom.Link|label|BT_webanno.custom.Frame",
]
LAYERED = export(
    LAYERS, "#Text=He ran\n1-1 0-2 He PRP _ _ _ pr[1] *->1-1 _ _\n1-2 3-6 ran VBD who 1-1 Motion _ _ by 1-2"
)


def test_grammar_slots_chains_and_relations_are_not_read(read):
    assert marked(read(LAYERED)) == [["ran Motion"]]


def test_another_layer_can_be_named(read):
    assert marked(read(LAYERED, each_token=True)) == [["He PRP", "ran VBD"]]
    assert marked(read(LAYERED, columns="POS.PosValue")) == [["He PRP", "ran VBD"]]
    assert marked(read(LAYERED, columns="Frame")) == [["ran Frame"]]


def test_a_choice_of_features_is_never_guessed(read):
    content = export(["#T_SP=webanno.custom.Mood|Topic|Opinion"], "#Text=sad\n1-1 0-3 sad work negative")
    with pytest.raises(SegcrfError, match=r"--columns: Mood\.Topic, Mood\.Opinion"):
        read(content)
    assert marked(read(content, columns="Mood.Opinion")) == [["sad negative"]]


def test_a_tag_on_every_row_makes_a_column_file(read):
    body = "#Text=Mira Voss ran\n1-1 0-4 Mira B-PER\n1-2 5-9 Voss I-PER\n1-3 10-13 ran O"
    assert marked(read(export([CUSTOM], body))) == [["Mira Voss PER"]]


def test_the_feature_that_a_model_was_trained_with_is_read_again(run):
    content = export(["#T_SP=webanno.custom.Mood|Topic|Opinion"], "#Text=sad\n1-1 0-3 sad work negative")
    assert run(content, tagger=NameFinder("Mood.Opinion"), to="conll") == "sad\tB-negative\tO\n\n"


def test_a_file_with_no_layer_of_entities_is_skipped(tmp_path, warnings):
    (tmp_path / "a.tsv").write_text(export([], "#Text=Mira\n1-1 0-4 Mira") + export([POS], "#Text=ran\n1-1 0-3 ran V"))
    (tmp_path / "b.tsv").write_text(export([CUSTOM], "#Text=Osk\n1-1 0-3 Osk LOC"))
    assert marked(segcrf.read(tmp_path)) == [["Osk LOC"]]
    assert "no annotation: 2" in warnings()
    assert "--columns names one of POS.PosValue" in warnings()


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("#Text=a b\n1-1 0-1 a _\n1-2 2-3 c _", "line 7: the token 'c' is not at 2-3"),
        ("#Text=a b\n1-1 0-1 a _\n1-2 0-1 a _", "line 7: the token is empty, or overlaps"),
        ("#Text=a b\n1-1 0-1 a _\n1-2 2-3 b", "line 7 has 3 columns, and the header declares 4"),
        ("#Text=a b\n1-1 0-1 a _\n02-Jan 2-3 b _", "line 7: .* is not a row"),
        ("#Text=a b\n1-1 0-1 a _", "line 6: no row has the token 'b'"),
        ("#Text=a b c\n1-1 0-1 a _\n1-3 4-5 c _", "line 7: no row has the token 'b'"),
        ("#Text=a\n1-1 0-1 a X[", "'X\\[' on line 6 is not a value"),
        ("1-1 0-1 a _", "line 5: .* comes before any #Text="),
        ("#Text=a\n1-1 99999999999-100000000000 a _", "50,000,000 characters"),
    ],
)
def test_a_fault_names_its_line(read, body, error):
    with pytest.raises(SegcrfError, match=error):
        read(export([CUSTOM], body))
