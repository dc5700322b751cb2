from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError
from tests.formats.drawn import CORPORA, contents, marked

FIRST = "<s><PER>Mira</PER> ran</s>"


@given(corpus=CORPORA, is_typed=st.booleans(), gap=st.sampled_from(["", " ", "\n  "]))
def test_texts_are_read_as_written(read, corpus, is_typed, gap):
    entries = [FIRST]
    for sentence in corpus:
        entry, done = "", 0
        for start, end, label in sentence.marks:
            opening, closing = (f'NE type="{label}"', "NE") if is_typed else (label, label)
            entry += f"{escape(sentence.text[done:start])}<{opening}>{escape(sentence.text[start:end])}</{closing}>"
            done = end
        entries.append(f"<s>{entry}{escape(sentence.text[done:])}</s>")
    assert contents(read(gap.join(["<corpus>", *entries, "</corpus>"])))[1:] == contents(corpus)


@pytest.mark.parametrize("gap", [" ", "\n    ", ""])
def test_where_each_word_is_an_element_a_run_is_one_span(read, gap):
    words = gap.join(["<Number>12</Number>", "<Place>Port</Place>", "<Place>Osk,</Place>", "<Zip>901</Zip>"])
    content = f"<AddressCollection>\n  <AddressString>{words}</AddressString>\n</AddressCollection>"
    assert contents(read(content)) == [("12 Port Osk, 901", [(0, 2, "Number"), (3, 12, "Place"), (13, 16, "Zip")])]
    assert marked(read(content, each_token=True)) == [["12 Number", "Port Place", "Osk, Place", "901 Zip"]]


def test_a_label_may_have_the_name_of_a_style_in_capitals(read):
    assert marked(read("<all><s><b>Meet</b> <P>Mira</P></s></all>", "a.xml")) == [["Mira P"]]


def test_neighbours_in_running_text_stay_apart(read):
    assert marked(read("<all><s>I told <PER>Mira</PER> <PER>Anna</PER> had left</s></all>")) == [
        ["Mira PER", "Anna PER"]
    ]


def test_documents_in_the_style_of_muc(read, warnings):
    document = (
        '<DOC>\n<DOCNO>1</DOCNO>\n<TEXT>\n<p>\n   <ENAMEX TYPE="PER">Mira</ENAMEX> ran\n   <b>far</b>.</p>'
        "<p>Nobody came.</p>\n</TEXT>\n</DOC>\n"
    )
    assert contents(read(document * 2)) == [("Mira ran\nfar.", [(0, 4, "PER")]), ("Nobody came.", [])] * 2
    assert "outside the elements that hold spans: 2 (" in warnings()


def test_lines_with_no_element_around_them(read):
    content = 'We met <ENAMEX TYPE="PER">Mira</ENAMEX>.\n\nNobody came.\n<TIMEX TYPE="DATE">Today</TIMEX>\n'
    assert marked(read(content)) == [["Mira PER"], [], ["Today DATE"]]
    assert marked(read("We met <PER>Mira</PER>.\nNobody came.", format="xml")) == [["Mira PER"], []]


def test_nested_spans_are_all_handed_over(read):
    content = '<t:all><t:p>At <t:orgName type="x">Bank of<lb/><LOC><![CDATA[O&sk]]></LOC></t:orgName>.</t:p></t:all>'
    assert marked(read(content, "a.xml")) == [["Bank of\nO&sk orgName", "O&sk LOC"]]
    assert marked(read(content, "a.xml", overlaps="longest")) == [["Bank of\nO&sk orgName"]]
    assert marked(read(content, "a.xml", labels="LOC")) == [["O&sk LOC"]]


def test_texts_go_on_after_the_sample_even_on_one_line(read):
    assert marked(read(f"<all>{FIRST * 6000}<s><LOC>Osk</LOC></s></all>"))[5999:] == [["Mira PER"], ["Osk LOC"]]


@pytest.mark.parametrize(
    "content",
    [
        "<html><body><p>We met <name>Mira</name>.</p></body></html>",
        "<div><p>We met <span class='who'>Mira</span>.</p></div>",
        "<p>We met <b>Mira</b>.</p>",
        "<note>Call <who>Mira</who></note>",
        "<PER>Mira</PER> ran",
        'We met <ENAMEX TYPE="PER">Mira</ENAMEX>',
        "<mira@example.org> wrote",
    ],
)
def test_text_with_markup_is_tagged_as_text(records, content):
    assert [each["text"] for each in records(content)] == [content]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("<html><p>We met <cite>Mira</cite>.</p></html>", "a web page"),
        ("<xmi:XMI><cas:Sofa sofaString='Mira'/></xmi:XMI>", "UIMA's XML. Export it as WebAnno"),
        ("<collection><document><passage><text>Mira</text></passage></document></collection>", "BioC XML"),
        ("<shop>\n<item>\n<name>Tea</name>\n<price>3</price>\n</item>\n</shop>", r"XML \(<shop>\)"),
        ("<all><p>Some <i>style</i> only</p></all>", r"XML \(<all>\)"),
    ],
)
def test_other_xml_is_refused_as_what_it_is(read, records, content, kind):
    for command in read, records:
        with pytest.raises(SegcrfError, match=f"this is {kind}.*--format text"):
            command(content, "a.xml")
    assert records(content, "a.xml", format="text")


def test_the_format_makes_a_text_of_each_element_under_the_root(read, records):
    assert marked(read("<all><b><X>Tarn Road</X><Y>Osk</Y></b></all>", format="xml")) == [["Tarn Road X", "Osk Y"]]
    found = records("<all><t id='7'>Mira ran</t></all>", format="xml")
    assert [(each["id"], each["text"]) for each in found] == [("7", "Mira ran")]


def test_no_entity_is_expanded_and_no_other_file_read(read, tmp_path):
    (tmp_path / "other.txt").write_text("Voss")
    (tmp_path / "a.dtd").write_text('<!ENTITY e "Voss">')
    for declaration in (
        '[<!ENTITY d "ha"><!ENTITY e "&d;&d;">]',
        f'[<!ENTITY e SYSTEM "{tmp_path / "other.txt"}">]',
        f'SYSTEM "{tmp_path / "a.dtd"}"',
    ):
        start = f'<?xml version="1.0"?>\n<!DOCTYPE all {declaration}>\n<all>{FIRST}\n'
        assert marked(read(f"{start}<s>&#x41;&amp;</s></all>")) == [["Mira PER"], []]
        with pytest.raises(SegcrfError, match=r"line 4: .*undefined entity.* reads no DTD"):
            read(f"{start}<s>&e;</s></all>")


@pytest.mark.parametrize(
    ("rest", "error"),
    [
        ("<s>R&D is</s></all>", "line 2: .* write & as &amp;"),
        ("<s><X>a</s></all>", "line 2: .*mismatched tag"),
        ("<s>a", "ends inside an element"),
        ("<x>" * 101, "line 2: .* nested more than 100 deep"),
    ],
)
def test_a_fault_names_its_line(read, rest, error):
    with pytest.raises(SegcrfError, match=error):
        read(f"<all>{FIRST}\n{rest}", "a.xml")
