from tests.browser import browser, show  # noqa: F401
