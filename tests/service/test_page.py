import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import segcrf
from segcrf import Span
from segcrf.evaluation.report.page import report_page
from segcrf.html import highlight
from segcrf.service.limits import Limits
from segcrf.tagging import runtime_of
from tests.browser import MIXED_DIRECTIONS, as_drawn, as_in_a_text_box, colours, strayed_labels
from tests.evaluation.scripted import evaluation_of, span

expect.set_options(timeout=30_000)

TEXT = "🙂🙂 Tarn Bank met Mira"
BANK = Span(3, 12, "ORG", "Tarn Bank", (2, 4), 0.6)
TARN = Span(3, 7, "LOC", "Tarn", (2, 3), 0.3)
MIRA = Span(17, 21, "<img src=x>", "Mira", (5, 6), 0.9)


class ScriptedTagger(segcrf.Tagger):
    """Gives `TEXT` the same doubts whatever training does."""

    def tag_many(self, texts, threshold=None):
        return [[span for span in (TARN, BANK, MIRA) if span.probability >= threshold]]

    def alternatives(self, text, k):
        return [(0.54, [BANK, MIRA]), (0.27, [TARN, MIRA]), (0.0004, [MIRA])]


@pytest.fixture
def scripted(start, tagger):
    return start(tagger=ScriptedTagger(runtime_of(tagger).model))


@pytest.fixture
def finding(start, tagger):
    """Serve a model whose spans are `find(text)`."""

    def serve(find):
        class Finder(segcrf.Tagger):
            def tag_many(self, texts, threshold=None):
                return [[] if document.text == "raw text" else find(document.text) for document in texts]

            def alternatives(self, text, k):
                return []

        return start(tagger=Finder(runtime_of(tagger).model))

    return serve


@pytest.fixture
def visit(browser, start):
    """Open a service's page. Nothing else can be reached, and the test fails if the page tries, or has an error."""
    faults, pages = [], []

    def note_error(message):
        # The browser logs refusals, and the failures that a test stages.
        if message.type == "error" and not re.search("status of (4|502)|CONNECTION_REFUSED", message.text):
            faults.append(message.text)

    def open_page(client, path="/", **device):
        pages.append(page := browser.new_page(**device))
        page.route(lambda url: not url.startswith(client.url), lambda route: (faults.append(route), route.abort()))
        page.on("console", note_error)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(client.url + path)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def test_typed_text_is_highlighted_in_the_right_place_after_an_emoji(visit, start, tagger):
    text = "👩🏽‍🔬 🙂 Mira Voss flew to Lisbon.\n<b>Nobody</b> told &amp; ran"
    page = visit(start())
    page.get_by_label("Text", exact=True).fill(text)
    spans = tagger.tag(text, threshold=0.5)
    assert {"Mira Voss", "Lisbon"} <= {span.text for span in spans}
    expect(page.locator("#result mark")).to_have_text([f"{s.text}{s.label} {s.probability:.2f}" for s in spans])
    page.evaluate("document.querySelectorAll('#result small').forEach(label => label.remove())")
    assert page.locator("#result").text_content() == text
    assert page.locator("b").count() == 0

    page.get_by_label("Text", exact=True).fill("")
    expect(page.locator("#result")).to_be_hidden()


def test_a_nested_model_s_spans_are_drawn_one_inside_the_other(visit, start, tagger):
    runtime = runtime_of(nested := ScriptedTagger(runtime_of(tagger).model))
    runtime.lattice = replace(runtime.lattice, nested=True)
    page = visit(start(tagger=nested))
    page.get_by_label("Text", exact=True).fill(TEXT)
    page.get_by_label("Threshold", exact=True).fill("0.2")
    expect(page.locator("#result > mark")).to_have_text(["TarnLOC 0.30 BankORG 0.60", "Mira<img src=x> 0.90"])
    expect(page.locator("#result mark mark")).to_have_text(["TarnLOC 0.30"])
    assert page.locator("#result .rival").count() == 0


def test_the_slider_and_the_readings_work_by_keyboard_alone(visit, scripted):
    page = visit(scripted)
    marks, status = page.locator("#result mark"), page.get_by_role("status")
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.insert_text(TEXT)
    expect(marks).to_have_text(["Tarn BankORG 0.60", "Mira<img src=x> 0.90"])
    assert page.locator("img").count() == 0

    page.keyboard.press("Tab")
    page.keyboard.press("PageUp")
    expect(status).to_have_text("2 spans at 0.60 or more")
    page.keyboard.press("ArrowRight")
    expect(marks).to_have_text(["Mira<img src=x> 0.90"])
    page.keyboard.press("Home")
    expect(page.locator("#result .rival")).to_have_text(["or TarnLOC 0.30"])

    expect(page.locator("#readings label")).to_have_text(
        [
            "54.0%the likeliest reading",
            "27.0%with TarnLOC 0.30 instead of Tarn BankORG 0.60",
            "<0.1%without Tarn BankORG 0.60",
        ]
    )
    for key in ("Tab", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(marks).to_have_text(["TarnLOC 0.30", "Mira<img src=x> 0.90"])
    for key in ("Shift+Tab", "End"):
        page.keyboard.press(key)
    expect(status).to_have_text("0 spans at 1.00 or more")
    expect(page.get_by_label("Every span")).to_be_checked()


def test_it_fits_a_phone_and_takes_taps(visit, scripted):
    page = visit(scripted, viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True)
    page.locator("textarea").fill(f"{TEXT} {'long' * 50}")
    page.get_by_text("27.0%").tap()
    expect(page.locator("#result mark").first).to_have_text("TarnLOC 0.30")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_text_typed_during_a_request_is_the_text_shown(visit, start, held):
    page = visit(start(tagger=held))
    page.clock.install()
    with page.expect_request("**/tag"):
        page.locator("textarea").fill("hold")
    page.locator("textarea").fill("Mira ran")
    page.clock.run_for(1000)
    held.release.set()
    expect(page.locator("#result mark")).to_contain_text(["Mira"])


def paste(page, text):
    page.locator("textarea").evaluate(
        "(box, text) => { box.value = text; box.dispatchEvent(new Event('input')) }", text
    )


@pytest.mark.parametrize("length", [740_000, 900_000])
def test_of_a_long_text_it_tags_the_first_lines_and_says_so(visit, start, length):
    text = ("Mira Voss flew to Lisbon.\n" * 40_000)[:length]
    page = visit(start())
    paste(page, text)
    expect(page.get_by_role("status")).to_have_text(
        f"1,538 spans at 0.50 or more. Only the first 19,994 of {length:,} characters are tagged here. "
        "For the whole text, use segcrf tag."
    )
    assert page.locator("#result mark").count() == 1538
    assert page.locator("#readings label").count() == 5
    assert page.locator("textarea").input_value() == text


@pytest.mark.parametrize(("text", "sent"), [("words " * 51, 150), ("🙂" * 800, 200)], ids=["readings", "bytes"])
def test_it_keeps_within_a_lower_limit_of_the_service(visit, start, text, sent):
    page = visit(start(Limits(body_bytes=1000)))
    paste(page, text)
    expect(page.get_by_role("status")).to_contain_text(f"Only the first {sent} of {len(text)} characters")


def test_of_very_many_spans_it_draws_the_likeliest_and_says_so(visit, finding):
    spans = [Span(2 * index, 2 * index + 1, "X", "a", (0, 0), 0.6 if index < 3000 else 0.9) for index in range(5000)]
    page = visit(finding(lambda text: spans))
    paste(page, "a " * 5000)
    expect(page.get_by_role("status")).to_have_text("5,000 spans at 0.50 or more. Only the 2,000 likeliest are shown.")
    assert page.locator("#result mark").all_text_contents() == ["aX 0.90"] * 2000


@pytest.mark.parametrize(("text", "phrases"), MIXED_DIRECTIONS)
def test_the_result_has_the_order_of_the_text_box(visit, finding, text, phrases):
    page = visit(finding(lambda text: [span(text, phrase, "X") for phrase in phrases] * 2))
    paste(page, text)
    expect(page.locator("#result mark")).to_have_count(len(phrases))
    assert as_drawn(page.locator("#result")) == as_in_a_text_box(page, text)
    assert strayed_labels(page.locator("#result mark")) == []


def test_back_from_the_api_page_the_restored_text_is_tagged(visit, scripted):
    page = visit(scripted)
    page.locator("textarea").fill(TEXT)
    page.get_by_label("Threshold", exact=True).fill("0.8")
    page.get_by_text("27.0%").click()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/tag", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_role("status")).to_have_text("1 span at 0.80 or more")
    expect(page.locator("#threshold-value")).to_have_text("0.80")
    expect(page.locator("#result mark")).to_have_text(["Mira<img src=x> 0.90"])
    expect(page.get_by_label("Every span")).to_be_checked()


def test_an_old_result_is_never_shown_as_current(visit, start, held):
    page = visit(start(tagger=held))
    status, found = page.get_by_role("status"), page.locator("#found")
    page.locator("textarea").fill("Mira ran")
    expect(status).to_have_text("1 span at 0.50 or more")
    with page.expect_request("**/tag"):
        page.locator("textarea").fill("hold")
        assert status.inner_text() == "Tagging…"
    page.get_by_label("Threshold", exact=True).fill("1")
    assert status.inner_text() == "Tagging…"
    page.get_by_text("the likeliest reading").click()
    assert status.inner_text() == "Tagging…"
    expect(found).to_have_css("opacity", "0.4")
    held.release.set()
    expect(status).to_contain_text("at 1.00 or more")
    expect(page.locator("#result")).to_contain_text("hold")
    expect(found).to_have_css("opacity", "1")


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "status 502"),
        (lambda route: route.abort("connectionrefused"), "does not answer"),
    ],
    ids=["gateway", "no answer"],
)
def test_after_a_failure_it_can_try_again(visit, scripted, fail, message):
    page = visit(scripted)
    status, retry = page.get_by_role("status"), page.get_by_role("button", name="Try again")
    page.locator("textarea").fill(f"{TEXT}.")
    expect(status).to_have_text("2 spans at 0.50 or more")
    page.route("**/tag", fail, times=1)
    page.locator("textarea").fill(TEXT)
    expect(status).to_contain_text(message)
    expect(page.locator("#result")).to_be_hidden()
    page.get_by_label("Threshold", exact=True).fill("0.8")
    assert message in status.inner_text()
    retry.click()
    expect(status).to_have_text("1 span at 0.80 or more")
    expect(retry).to_be_hidden()


def test_a_label_has_one_colour_on_every_page(visit, finding, show):
    labels = ["PER", "LOC", "🙂é"]
    page = visit(finding(lambda text: [span(text, word, word) for word in text.split()]))
    seen = []
    for text in (" ".join(labels), " ".join(reversed(labels))):
        page.reload()
        paste(page, text)
        expect(page.locator("#result mark")).to_contain_text(text.split())
        seen.append(colours(page.locator("#result mark")))

    text = " ".join(["A", *labels])
    cases = [(text, [("A", "A gold label")], [(label, label, 0.9) for label in labels])]
    in_report = colours(show(report_page(evaluation_of(cases), "")).locator("dd:last-child mark"))
    fragment = highlight(text, [span(text, label, label) for label in labels])
    assert seen[0] == seen[1] == in_report == colours(show([fragment]).locator("mark"))
    assert len(set(in_report.values())) == 3


def test_it_asks_for_the_token(visit, start):
    page = visit(start(token="secret"))
    expect(page.get_by_label("Token")).to_be_hidden()
    page.locator("textarea").fill("Mira ran")
    page.get_by_label("Token").fill("sécret 🙂")
    expect(page.get_by_role("status")).to_have_text("That token is wrong.")
    page.get_by_label("Token").fill("secret")
    expect(page.locator("#result mark")).to_contain_text(["Mira"])


def test_it_shows_a_refusal_that_no_shorter_text_avoids(visit, start):
    page = visit(start(Limits(body_bytes=10)))
    page.locator("textarea").fill("Mira ran")
    expect(page.get_by_role("status")).to_contain_text("A body may have 10 bytes.")
    expect(page.locator("#result")).to_be_hidden()


def test_the_api_docs_need_no_network(visit, start):
    page = visit(start(), "/docs")
    page.get_by_text("/tag", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"label": "PER"')
