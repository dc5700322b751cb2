import multiprocessing
from contextlib import ExitStack

import pytest

import segcrf
from segcrf.service.app import open_app
from segcrf.service.limits import Limits
from segcrf.tagging import runtime_of
from tests.browser import browser, show  # noqa: F401
from tests.service.clients import DEADLINE, running


@pytest.fixture(scope="session")
def tagger(tiny_model):
    return segcrf.load(tiny_model)


@pytest.fixture
def start(tagger):
    """Serve on a free port of the loopback until the test ends: `client = start(Limits(texts=2), token="secret")`."""
    with ExitStack() as servers:
        yield lambda limits=Limits(), tagger=tagger, **options: servers.enter_context(  # noqa: B008
            running(servers.enter_context(open_app(tagger, limits, **options)))
        )


class HeldTagger(segcrf.Tagger):
    """Stops at the text "hold" until it is released, as if that were very long."""

    def __init__(self, model):
        super().__init__(model)
        self.entered, self.release = multiprocessing.Semaphore(0), multiprocessing.Event()

    def tag_many(self, texts, threshold=None):
        if [document.text for document in texts] == ["hold"]:
            self.entered.release()
            assert self.release.wait(DEADLINE)
        return super().tag_many(texts, threshold)


@pytest.fixture
def held(tagger, start):  # After `start`, so that it lets go before the servers stop.
    held = HeldTagger(runtime_of(tagger).model)
    yield held
    held.release.set()
