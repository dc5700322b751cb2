"""Fixtures for tests that drive a page: `from tests.browser import browser, show  # noqa: F401`."""

import os
import shutil

import pytest

# Each has a text, and the phrases that are spans in it.
MIXED_DIRECTIONS = [
    ("مرحبا بالعالم\nThe U.S. said", ["U.S."]),
    ("قال Peter Berg Germany في البيت", ["Peter Berg", "Germany"]),
    ("قال Peter, of Voss (Lisbon) في 1996", ["Peter", "Lisbon", "1996"]),
    ("Mira قال في Osk.\nدمشق and Tarn!", ["Mira", "Osk", "دمشق"]),
    ("He met محمد علي دمشق today\n12 - 34", ["محمد علي", "دمشق", "34"]),
    ("قال Peter in 1996 في Osk and Cafe\u0301 في", ["1996", "Cafe\u0301"]),
    ("שלום New\nYork said שלום.", ["New\nYork"]),
]

_AS_DRAWN = r"""(root) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), range = new Range(), lines = [[]];
    for (let node; (node = walker.nextNode()); ) {
        if (node.parentElement.closest("small, .rival")) continue;
        node.data.split("").forEach((character, index) => {
            range.setStart(node, index);
            range.setEnd(node, index + 1);
            const { x, width } = range.getBoundingClientRect();
            if (character === "\n") lines.push([]);
            else if (character.trim()) lines.at(-1).push([x + width / 2, character]);
        });
    }
    return lines.map((line) => line.sort((a, b) => a[0] - b[0]).map((each) => each[1]).join(""));
}"""


def as_drawn(locator):
    """Give each line's characters from left to right, without spaces or labels. No line may wrap."""
    return locator.evaluate(_AS_DRAWN)


def as_in_a_text_box(page, text):
    """The same for plain text. A text box's characters cannot be measured, but `pre` orders them by the same rule."""
    plain = page.evaluate_handle("document.body.appendChild(document.createElement('pre'))")
    plain.evaluate("(plain, textContent) => Object.assign(plain, { textContent, dir: 'auto' })", text)
    return as_drawn(plain)


def strayed_labels(marks):
    """Give the text of each mark whose label is drawn away from its last character."""
    return marks.evaluate_all(
        """(all) => all.filter((mark) => {
            const range = new Range();
            range.selectNode(mark.firstChild);
            const text = [...range.getClientRects()].at(-1), label = mark.lastChild.getBoundingClientRect();
            return Math.max(text.left - label.right, label.left - text.right) > 10;
        }).map((mark) => mark.textContent)"""
    )


def colours(marks):
    """Give the colour of each label that these marks have."""
    pairs = "all => all.map(mark => [mark.querySelector('bdi').textContent, getComputedStyle(mark).backgroundColor])"
    return dict(marks.evaluate_all(pairs))


# Not for the whole session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH, headless, under Playwright."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file. The test fails if it asks for anything else, or logs an error."""
    page = browser.new_page()
    file = tmp_path / "page.html"
    faults = []
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))

    def open_page(pieces):
        file.write_text("".join(pieces), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert faults == []
