import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.document.schemes import tags_from_spans
from tests.formats.drawn import CORPORA, contents, marked
from tests.formats.name_finder import NameFinder


def treebank(lines):
    """Expand `ID FORM [MISC [UPOS]]` rows, given between semicolons or on lines, to ten columns."""

    def expand(line):
        if not line or line.startswith("#"):
            return line
        id, form, misc, part_of_speech = [*line.split(" "), "_", "_"][:4]
        return "\t".join([id, form, "_", part_of_speech, "_", "_", "_", "_", "_", misc])

    return "\n".join(map(expand, re.split(r"\n|; (?=[\d#;])", lines))) + "\n\n"


@given(
    corpus=CORPORA, attribute=st.sampled_from(["NER", "ner", "NE", "name"]), scheme=st.sampled_from(["iob2", "bilou"])
)
def test_tags_and_spacing_are_read_as_written(read, corpus, attribute, scheme):
    lines = []
    for words, spaces, ranges in corpus:
        for id, row in enumerate(
            zip(words, [*spaces, " "], tags_from_spans(ranges, len(words), scheme), strict=True), 1
        ):
            word, space, tag = row
            misc = [f"{attribute}={tag}"] * (tag != "O") + ["SpaceAfter=No"] * (not space)
            lines.append(f"{id} {word} {'|'.join(misc) or '_'}")
        lines.append("")
    documents = read(treebank("\n".join(lines)))
    assert contents(documents) == contents(corpus)
    assert [list(each.tokens) for each in documents] == [each.words for each in corpus]


@given(corpus=CORPORA)
def test_brackets_are_read_as_written(read, corpus):
    lines = ["# global.Entity = eid-etype-head-other"]
    for words, spaces, ranges in corpus:
        values = [""] * len(words)
        for start, end, label in ranges:
            values[start] = f"(e{start}-{label}-1-new"
            values[end - 1] += ")" if end - start == 1 else f"e{start})"
        for id, (word, space, value) in enumerate(zip(words, [*spaces, " "], values, strict=True), 1):
            lines.append(f"{id} {word} " + f"Entity={value}|" * bool(value) + f"SpaceAfter={'Yes' if space else 'No'}")
        lines.append("")
    assert contents(read(treebank("\n".join(lines)))) == contents(corpus)


def test_a_multiword_token_is_cut_only_where_its_words_spell_it(read, warnings):
    (document,) = read(
        treebank(
            "1-2 Mira's; 1 Mira NE=B-PER; 2 's; 3 Casa NE=B-ORG; 4-5 del; 4 de NE=I-ORG; 5 el NE=I-ORG; "
            "6 Mar NE=I-ORG; 6.1 went; 7-8 don't SpaceAfter=No; 7 do; 8 n't; 9 ."
        )
    )
    assert document.text == "Mira's Casa del Mar don't."
    assert document.tokens == ("Mira", "'s", "Casa", "del", "Mar", "do", "n't", ".")
    assert marked([document]) == [["Mira PER", "Casa del Mar ORG"]]
    assert not warnings()


def test_a_span_that_starts_inside_a_fused_token_takes_it_whole(read, warnings):
    assert marked(read(treebank("1-2 au; 1 à NE=O; 2 le NE=B-LOC; 3 Havre NE=I-LOC"))) == [["au Havre LOC"]]
    assert "Multiword tokens taken whole" in warnings()


def test_a_tag_may_be_on_the_multiword_token(read):
    assert marked(read(treebank("1-2 Mira's ner=S-PER; 1 Mira; 2 's; 3 boat ner=O"))) == [["Mira's PER"]]


def test_documents_keep_their_sentences_and_ids(read, records):
    content = treebank("# newdoc id = a; 1 Mira NER=B-PER; ; 1 Voss NER=I-PER; ; # newdoc id = b; 1 Osk")
    assert marked(read(content)) == [["Mira PER", "Voss PER"], []]
    assert [(each["id"], each.get("sentence_starts")) for each in records(content)] == [("a", [0, 1]), ("b", None)]


def test_the_text_comment_gives_the_spacing_if_it_fits(read):
    rows = "1 Osk NE=B-LOC; 2 !"
    assert [each.text for each in read(treebank(f"# text = Osk!; {rows}; ; # text = Ask!; {rows}"))] == [
        "Osk!",
        "Osk !",
    ]


@pytest.mark.parametrize(
    ("header", "outer", "inner", "closing"),
    [
        ("eid-etype-head-other", "e1-org-1", "e2-place-1", "e1"),
        ("GRP-etype-infstat", "1-org-new", "2-place-giv:act", "1"),
        ("entity-GRP-identity", "org-1-Bank", "place-2-Osk", "1"),
        ("", "org-1", "place-2", "org-1"),
        ("", "org", "place", "org"),
        ("", "e1-org-1", "e2-place-1", "e1"),
    ],
)
def test_each_dialect_of_brackets_hands_over_its_nested_spans(read, header, outer, inner, closing):
    rows = f"1 Bank Entity=({outer}; 2 of; 3 Osk Entity=({inner}){closing})"
    content = treebank(f"# global.Entity = {header}; " * bool(header) + rows)
    assert marked(read(content)) == [["Bank of Osk org", "Osk place"]]
    assert marked(read(content, labels="place")) == [["Osk place"]]
    assert marked(read(content, overlaps="longest")) == [["Bank of Osk org"]]


def test_mentions_that_no_span_can_hold_are_counted(read, warnings):
    rows = (
        "0.1 he Entity=(e1-person); 1 ran Entity=(e2--1); 2 a Entity=(e3[1/2]-thing); 3 b Entity=(e3[2/2]-thing); "
        "3.1 the Entity=(e4-place; 4 Osk; 4.1 one Entity=e4); 5 ."
    )
    assert marked(read(treebank(rows))) == [["Osk place"]]
    assert "no label or no text: 2" in warnings()
    assert "discontinuous: 1" in warnings()


def test_numbered_mentions(read):
    content = treebank("1 Mira NE=PER_1; 2 Anna NE=PER_2; 3 Bank NE=ORG_3; 4 Osk NE=ORG_3-LOC_4")
    assert marked(read(content)) == [["Mira PER", "Anna PER", "Bank Osk ORG", "Osk LOC"]]


def test_the_first_entity_may_come_after_the_sample(read):
    documents = read(treebank("1 " + "x" * 1000) * 140 + treebank("1 Osk name=B-LOC"))
    assert marked(documents) == [[]] * 140 + [["Osk LOC"]]


def test_a_spreadsheet_s_quotes_and_padding_are_taken_off(read):
    content = '"# text = Osk, ""Hi"' + "\t" * 9 + "\n" + treebank('1 Osk NE=B-LOC; 2 ","; 3 """"; 4 Hi') + "\t" * 9
    assert contents(read(content)) == [('Osk, "Hi', [(0, 3, "LOC")])]
    assert read('1\t"\t"\tPUNCT\t_\t_\t0\troot\t_\tNE=O\n')[0].text == '"'


def test_a_table_of_texts_with_as_many_columns_is_not_a_treebank(records):
    content = "id\ttext\ta\tb\tc\td\tlikes\te\tf\turl\n" + "1\tMira ran\t_\t_\t_\t_\t3\t_\t_\tx?y=z\n" * 3
    assert [each["text"] for each in records(content)] == ["Mira ran"] * 3


def test_a_sentence_of_only_an_empty_node_has_no_text(read):
    assert contents(read(treebank("0.1 he NE=B-PER"))) == [("", [])]


def test_a_plus_file_names_its_columns(read):
    content = "# global.columns = FORM ID MISC OUR:NE\nOsk\t1\tSpaceAfter=No\tB-LOC\n!\t2\t_\t*\n"
    assert contents(read(content)) == [("Osk!", [(0, 3, "LOC")])]


def test_parts_of_speech(read):
    content = treebank("1-2 al; 1 a _ ADP; 2 el _ DET; 3 gran _ ADJ; 4 rojo _ ADJ")
    with pytest.raises(SegcrfError, match=r"no entities .*--each-token"):
        read(content)
    assert marked(read(content, each_token=True)) == [["al ADP+DET", "gran ADJ", "rojo ADJ"]]


def test_a_column_file_of_this_shape_is_still_one(read, run):
    content = treebank("1 Mira NER=B-PER PROPN; 2 ran SpaceAfter=No VERB; 3 . _ PUNCT")
    columns = "_,token,_,tag,_,_,_,_,_,_"
    assert marked(read(content, "a.conllu", columns=columns)) == [["Mira PROPN", "ran VERB", ". PUNCT"]]
    assert run(content, tagger=NameFinder(columns), to="conll").startswith("1\tMira\t_\tPROPN")
    tagged = treebank("1 Mira B-PER; 2 ran O")
    assert run(tagged, "a.conllu", to="conll").startswith(tagged.split("\n")[0] + "\tB-PER\n")
    assert marked(read("Mira\tB-PER\nran\tO\n", "a.conllu")) == [["Mira PER"]]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (treebank("1 a; 2 b; 3 c") + "1\td\t_\n", "line 5: .* has 3 columns"),
        (treebank("1 a; 2 b; 1 c"), "line 3: the id is '1', where word 3"),
        (treebank("1 a; ; 2 b"), "line 3: the id is '2', where word 1"),
        (treebank("1 a; 2-3 bc; 2 b"), "line 2: the multiword token 'bc' lacks"),
        (treebank("1 a NE=B-X; 2 b NE=Y"), "line 2: Cannot read the tag 'Y'"),
        (treebank("1 a; 2 b Entity=(place"), "line 2 opens is never closed"),
        (treebank("1 a; 2 b Entity=place)"), "line 2 closes the entity 'place', which is not open"),
        (treebank("1 a; 2 b Entity=(place))"), "line 2 has a stray bracket"),
    ],
)
def test_a_fault_names_its_line(read, content, error):
    with pytest.raises(SegcrfError, match=error):
        read(content)


def test_tagging_passes_over_faulty_entities_and_through_a_bad_sentence(records):
    content = treebank("1 Mira Entity=(person; ; 2 a; ; 1 Osk")
    assert [each.get("text") for each in records(content, on_error="keep")] == ["Mira", None, "Osk"]
