import ctypes
import json
import multiprocessing
import os
import pkgutil
import select
import signal
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from segcrf.service.app import open_app
from segcrf.service.limits import Limits
from tests.service.clients import DEADLINE, running

BODY = json.dumps({"texts": ["Mira Voss ran"]})


class Hog:
    """Once armed, makes a function keep Python's lock until it is released, as one long call into C would."""

    def __init__(self):
        self.armed, self.entered = multiprocessing.Semaphore(0), multiprocessing.Semaphore(0)
        self.reader, self.writer = multiprocessing.Pipe(duplex=False)

    def before(self, function):
        def hogging(*arguments, **options):
            if self.armed.acquire(block=False):
                self.entered.release()
                awaited = ctypes.create_string_buffer(struct.pack("ihh", self.reader.fileno(), select.POLLIN, 0))
                assert ctypes.PyDLL(None).poll(awaited, 1, 1000 * DEADLINE) == 1  # `PyDLL` does not let the lock go.
            return function(*arguments, **options)

        return hogging

    def release(self):
        self.writer.send(None)


@pytest.mark.parametrize("path", ["/tag", "/redact"])
@pytest.mark.parametrize(
    "step",
    ["segcrf.service.answers._parse", "segcrf.document.Document.cut", "segcrf.formats.json_values.to_json"],
    ids=["parsing", "cutting", "writing"],
)
def test_health_answers_while_a_request_keeps_pythons_lock(start, monkeypatch, path, step):
    hog = Hog()
    monkeypatch.setattr(step, hog.before(pkgutil.resolve_name(step)))
    client = start()
    hog.armed.release()
    with ThreadPoolExecutor() as pool:
        request = pool.submit(client.request, "POST", path, BODY)
        assert hog.entered.acquire(timeout=DEADLINE)
        assert client.get("/health").status == 200
        assert not request.done()
        hog.release()
    assert request.result().status == 200


def test_a_request_and_an_answer_larger_than_a_pipe_holds_arrive_whole(start):
    texts = [f"Mira met Tomas {number} times . " * 20 for number in range(500)]
    answer = start().tag(*texts)
    assert int(answer.headers["Content-Length"]) > 2_000_000
    assert [record["text"] for record in answer.json["results"]] == texts


def test_a_worker_that_is_killed_fails_only_its_own_request(start, held, monkeypatch, caplog):
    monkeypatch.setattr(held.release, "wait", lambda _: signal.raise_signal(signal.SIGKILL))
    client = start(tagger=held)
    expected = client.tag("Mira Voss ran").json
    lost = client.tag("hold")
    assert (lost.status, "cut short" in lost.json["detail"]) == (500, True)
    assert "worker process was killed" in caplog.text
    assert client.get("/health").status == 200
    assert client.tag("Mira Voss ran").json == expected


def test_workers_outlast_a_signal_to_all_and_end_with_the_service(held):
    others = set(multiprocessing.active_children())
    with open_app(held, Limits()) as app, running(app) as client, ThreadPoolExecutor() as pool:
        (worker,) = set(multiprocessing.active_children()) - others
        request = pool.submit(client.tag, "hold")
        assert held.entered.acquire(timeout=DEADLINE)
        for number in (signal.SIGINT, signal.SIGTERM):
            os.kill(worker.pid, number)
        held.release.set()
        assert request.result().status == 200
    assert not worker.is_alive()
