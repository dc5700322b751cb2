import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import Document, SegcrfError, Span
from segcrf.html import highlight
from segcrf.html.markup import page_frame
from tests.browser import MIXED_DIRECTIONS, as_drawn, as_in_a_text_box, colours, strayed_labels
from tests.document.strategies import nested_ranges
from tests.evaluation.scripted import span


def whole_page(title, body):
    opening, closing = page_frame(title)
    return [opening, *body, closing]


def parse(fragment):
    return ElementTree.fromstring(f"<root>{fragment}</root>").find("div")


def test_labels_and_probabilities_show_after_an_emoji(show):
    text = "🙂🙂 Mira saw\nOsk"
    page = show(whole_page("", [highlight(text, [span(text, "Mira", "PER", 0.984), span(text, "Osk", "LOC", 0.5)])]))
    assert page.locator("mark").all_inner_texts() == ["MiraPER 0.98", "OskLOC 0.50"]
    assert len(set(colours(page.locator("mark")).values())) == 2


def test_each_line_runs_in_its_own_direction(show):
    text = "Mira saw Osk\nمرحبا Tarn في Voss"
    spans = [span(text, name, "X") for name in ("Mira", "Osk", "Tarn", "Voss")]
    marks = show(whole_page("", [highlight(text, spans)])).locator("mark")
    mira, osk, tarn, voss = (mark.bounding_box()["x"] for mark in marks.all())
    assert mira < osk
    assert voss < tarn


@pytest.mark.parametrize(("text", "phrases"), MIXED_DIRECTIONS)
@pytest.mark.parametrize(("nested", "marks"), [(False, "mark"), (True, "mark mark")])
def test_marks_leave_the_order_of_the_text_alone(show, text, phrases, nested, marks):
    spans = [span(text, phrase, label) for phrase in phrases for label in ("X", "اسم")]
    page = show(whole_page("", [highlight(text, spans, nested=nested)]))
    assert as_drawn(page.locator(".segcrf-text")) == as_in_a_text_box(page, text)
    assert strayed_labels(page.locator(marks)) == []


def every(phrase, text):
    return [Span(*match.span(), "PER", phrase, (0, 0), 1.0) for match in re.finditer(phrase, text)]


@pytest.mark.parametrize("separator", ["\n", " "], ids=["lines", "one line"])
def test_a_long_text_is_whole_but_only_the_part_in_sight_is_laid_out(show, separator):
    text = separator.join(["So Mira met Mira again."] * 10_000)
    page = show(whole_page("", [highlight(text, every("Mira", text))]))
    marks = page.locator("mark")
    assert marks.count() == 20_000
    page.wait_for_function("() => document.querySelector('mark').checkVisibility({contentVisibilityAuto: true})")
    drawn = marks.evaluate_all("all => all.filter(mark => mark.checkVisibility({contentVisibilityAuto: true})).length")
    assert drawn <= 1200
    assert page.locator(".segcrf-text").text_content().replace("PER 1.00", "") == text
    if separator == "\n":
        assert all(block.startswith("So ") for block in page.locator(".segcrf-text > div").all_text_contents())


def test_a_long_line_keeps_its_direction_to_the_end(show):
    text = "قال Mira " * 601 + "قال"
    last = show(whole_page("", [highlight(text, every("Mira", text))])).locator(".segcrf-text > div").last
    assert as_drawn(last) == ["لاقMira"]


def test_markup_shows_as_text(show):
    text = '<b>Mira</b> &amp; </div> \ud83d"'
    page = show(whole_page("</title><u>", [highlight(text, [span(text, "<b>Mira", '"><i>')])]))
    assert page.locator(".segcrf-text").inner_text() == '<b>Mira"><i> 1.00</b> &amp; </div> \ufffd"'
    assert page.title() == "</title><u>"
    assert page.locator("b, i, u").count() == 0


def test_tag_writes_a_page_with_every_record(show, cli, tiny_model):
    lines = '{"text": "<b>hi</b> . Mira Voss ran"}\n{"text": ""}\n{<i>broken\n'
    page = show([cli("tag", tiny_model, "--to", "html", "--on-error", "keep", stdin=lines).out])
    assert page.locator(".segcrf-text").count() == 3
    assert page.locator("mark").last.inner_text().startswith("Mira VossPER")
    assert "line 3" in page.locator("p").inner_text()
    assert page.locator("b, i").count() == 0
    written = colours(page.locator("mark").last)
    assert written == colours(show([highlight("Mira", [span("Mira", "Mira", "PER")])]).locator("mark"))


def test_a_span_that_overlaps_a_likelier_one_follows_it():
    text = "Tarn Bay Osk froze"
    spans = [span(text, "Tarn", "PER", 0.1), span(text, "Bay Osk", "LOC", 0.2), span(text, "Tarn Bay", "LOC", 0.6)]
    shown = "".join(parse(highlight(text, spans)).itertext())
    assert shown == "Tarn BayLOC 0.60or Bay OskLOC 0.20or TarnPER 0.10 Osk froze"


@given(nested_ranges(6))
def test_nested_spans_are_drawn_one_inside_the_other(ranges):
    document = Document([*"<&🙂abc"], ranges)
    root = parse(highlight(document.text, document.spans))

    def words(node):
        return (node.text or "") + "".join(words(each) + (each.tail or "") for each in node.findall("mark"))

    assert words(root) == document.text
    assert [(words(mark), mark.findtext("small/bdi")) for mark in root.iter("mark")] == [
        (each.text, each.label) for each in document.spans
    ]


@pytest.mark.parametrize(
    ("inner", "nested", "marks"), [(0.7, None, 2), (0.4, None, 1), (0.4, True, 2), (0.7, False, 1)]
)
def test_a_span_inside_another_is_nested_if_they_are_too_probable_to_be_rivals(inner, nested, marks):
    text = "Tarn Bay Osk"
    spans = [span(text, "Tarn Bay", "ORG", 0.6), span(text, "Bay", "LOC", inner), span(text, "Bay Osk", "X", 0.1)]
    root = parse(highlight(text, spans, nested=nested))
    assert (len([*root.iter("mark")]), len([*root.iter("small")])) == (marks, 3)


@given(st.text("ab <&'🙂", min_size=1, max_size=12), st.data())
def test_the_text_and_every_span_are_shown_once(text, data):
    edges = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    drawn = data.draw(st.lists(st.tuples(edges, st.floats(0, 1)), max_size=6))
    spans = [Span(start, end, "X", text[start:end], (0, 0), probability) for (start, end), probability in drawn]
    root = parse(highlight(text, spans, nested=False))
    assert (root.text or "") + "".join(
        (each.text if each.tag == "mark" else "") + (each.tail or "") for each in root
    ) == text
    shown = [each.text if each.tag == "mark" else each.find("bdi").text for each in root]
    assert sorted(shown) == sorted(each.text for each in spans)


def test_given_labels_keep_their_colours():
    def colour(*labels):
        spans = [span("a b", phrase, label) for phrase, label in zip("ba", reversed(labels), strict=False)]
        return parse(highlight("a b", spans, labels=["LOC", "PER"]))[-1].get("style")

    assert colour("PER") == colour("LOC", "PER") != colour("LOC")


def test_a_label_has_one_colour_whatever_comes_before_it(show):
    def drawn(*labels, **options):
        spans = [span("a b c d", phrase, label) for phrase, label in zip("abcd", labels, strict=False)]
        return colours(show(whole_page("", [highlight("a b c d", spans, **options)])).locator("mark"))

    usual = drawn("PER", "LOC", "ORG", "MISC")
    assert usual == drawn("MISC", "ORG", "LOC", "PER") == drawn(*usual, labels=usual)
    assert drawn("ORG") == {"ORG": usual["ORG"]}


def least_gap(labels, /, **options):
    spans = [Span(index, index + 1, label, "a", (0, 0), 1.0) for index, label in enumerate(labels)]
    hues = map(int, re.findall(r"--hue:(\d+)", highlight("a" * len(labels), spans, **options)))
    return min(180 - abs(abs(one - other) - 180) for one, other in combinations(hues, 2))


@pytest.mark.parametrize("labels", ["PER LOC ORG MISC", "PERSON ORG GPE DATE", "person location organization", "A B C"])
def test_common_labels_look_unlike_each_other(labels):
    assert least_gap(labels.split()) >= 45


@pytest.mark.parametrize(("count", "gap"), [(6, 30), (18, 10), (180, 1)])
def test_the_hues_of_given_labels_are_kept_apart(count, gap):
    labels = [f"{number} {number**2}" for number in range(count)]
    assert least_gap(labels) < gap <= least_gap(labels, labels=labels)


def test_a_notebook_gets_markup_with_its_styles():
    assert highlight("Mira", [span("Mira", "Mira", "PER")])._repr_html_().startswith("<style>.segcrf-text")


def test_a_callers_own_markup_can_be_added_to_it():
    assert ("<p>" + highlight("Mira", []) + "</p>").startswith("<p><style>")


def test_spans_of_another_text_are_refused():
    with pytest.raises(SegcrfError, match="does not have 'Osk' at 0-3"):
        highlight("Mira", [span("Osk", "Osk", "LOC")])
