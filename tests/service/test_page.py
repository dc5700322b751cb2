import pytest
from playwright.sync_api import expect

import segcrf
from segcrf import Span
from segcrf.service.limits import Limits
from segcrf.tagging import runtime_of
from tests.browser import browser  # noqa: F401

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
def visit(browser, start):  # noqa: F811
    """Open a service's page. Nothing else can be reached, and the test fails if the page tries, or has an error."""
    faults, pages = [], []

    def note_error(message):
        if message.type == "error" and "status of 4" not in message.text:  # The browser logs the service's refusals.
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


def test_it_asks_for_the_token_and_shows_refusals(visit, start):
    page = visit(start(Limits(body_bytes=100), token="secret"))
    expect(page.get_by_label("Token")).to_be_hidden()
    page.locator("textarea").fill("Mira ran")
    page.get_by_label("Token").fill("sécret 🙂")
    expect(page.get_by_role("status")).to_have_text("That token is wrong.")
    page.get_by_label("Token").fill("secret")
    expect(page.locator("#result mark")).to_contain_text(["Mira"])
    page.locator("textarea").fill("Mira ran. " * 20)
    expect(page.get_by_role("status")).to_contain_text("A body may have 100 bytes.")
    expect(page.locator("#result")).to_be_hidden()


def test_the_api_docs_need_no_network(visit, start):
    page = visit(start(), "/docs")
    page.get_by_text("/tag", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"label": "PER"')
