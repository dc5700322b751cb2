import pytest

from tests.browser import browser  # noqa: F401


@pytest.fixture
def show(browser, tmp_path):  # noqa: F811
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
