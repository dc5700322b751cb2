from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError, Span
from segcrf.html import highlight
from segcrf.html.markup import page_frame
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
    colours = page.locator("mark").evaluate_all("marks => marks.map(mark => getComputedStyle(mark).backgroundColor)")
    assert len(set(colours)) == 2


def test_each_line_runs_in_its_own_direction(show):
    text = "Mira saw Osk\nمرحبا Tarn في Voss"
    spans = [span(text, name, "X") for name in ("Mira", "Osk", "Tarn", "Voss")]
    marks = show(whole_page("", [highlight(text, spans)])).locator("mark")
    mira, osk, tarn, voss = (mark.bounding_box()["x"] for mark in marks.all())
    assert mira < osk
    assert voss < tarn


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


def test_a_span_that_overlaps_a_likelier_one_follows_it():
    text = "Tarn Bay Osk froze"
    spans = [span(text, "Tarn", "PER", 0.1), span(text, "Bay Osk", "LOC", 0.2), span(text, "Tarn Bay", "LOC", 0.6)]
    shown = "".join(parse(highlight(text, spans)).itertext())
    assert shown == "Tarn BayLOC 0.60or Bay OskLOC 0.20or TarnPER 0.10 Osk froze"


@given(st.text("ab <&'🙂", min_size=1, max_size=12), st.data())
def test_the_text_and_every_span_are_shown_once(text, data):
    edges = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    drawn = data.draw(st.lists(st.tuples(edges, st.floats(0, 1)), max_size=6))
    spans = [Span(start, end, "X", text[start:end], (0, 0), probability) for (start, end), probability in drawn]
    root = parse(highlight(text, spans))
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


def test_a_notebook_gets_markup_with_its_styles():
    assert highlight("Mira", [span("Mira", "Mira", "PER")])._repr_html_().startswith("<style>.segcrf-text")


def test_a_callers_own_markup_can_be_added_to_it():
    assert ("<p>" + highlight("Mira", []) + "</p>").startswith("<p><style>")


def test_spans_of_another_text_are_refused():
    with pytest.raises(SegcrfError, match="does not have 'Osk' at 0-3"):
        highlight("Mira", [span("Osk", "Osk", "LOC")])
