import itertools
import json
import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, nullcontext
from types import SimpleNamespace

import pytest

from segcrf.service.app import open_app
from tests.service.clients import DEADLINE, Client, finish, running

BODY = b'{"texts": ["Mira Voss ran"]}'


def test_the_command_serves_logs_no_text_and_finishes_its_requests_on_sigterm(tiny_model):
    command = [sys.executable, "-m", "segcrf", "serve", tiny_model, "--port=0", "--max-texts=2", "--max-body-bytes=99"]
    environment = os.environ | {"SEGCRF_TOKEN": "secret\n"}
    authorized = {"Authorization": "Bearer secret"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            notice = process.stdout.readline().decode()
            client = Client(int(re.fullmatch(r"Serving .* at http://127\.0\.0\.1:(\d+)/\n", notice)[1]))
            assert client.tag("confidential").status == 401
            assert [client.tag(*["confidential"] * n, headers=authorized).status for n in (2, 3, 9)] == [200, 422, 413]
            assert client.request("POST", "/tag?text=confidential", "confidential", authorized).status == 422
            client.admit(len(BODY), authorized).close()
            assert client.tag("Mira", headers=authorized | {"Connection": "Upgrade", "Upgrade": "h2c"}).status == 200

            with socket.create_connection(("127.0.0.1", client.port), DEADLINE) as idle:
                in_flight = client.admit(len(BODY), authorized)
                process.send_signal(signal.SIGTERM)
                assert idle.recv(1) == b""  # The service has begun to stop.
            assert finish(in_flight, BODY).json["results"][0]["spans"][0]["text"] == "Mira Voss"
            assert process.communicate(timeout=DEADLINE)[0] == b""
            assert process.returncode == 0
        finally:
            process.kill()


def test_a_client_that_does_not_read_cannot_keep_the_service_from_stopping(tiny_model):
    program = "import segcrf.cli, segcrf.service.server as server; server.STOP_SECONDS = 0.5; segcrf.cli.main()"
    body = json.dumps({"texts": ["Mira met Tomas . " * 100] * 1000}).encode()  # Its answer fills the sockets' buffers.
    command = [sys.executable, "-c", program, "serve", tiny_model, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            client = Client(int(re.search(r":(\d+)/$", process.stderr.readline())[1]))
            with closing(client.begin({"Content-Length": len(body)}, body)) as stalled:
                assert stalled.sock.recv(12) == b"HTTP/1.1 200"
                process.send_signal(signal.SIGTERM)
                assert process.wait(DEADLINE) == 0
            assert process.stderr.read() == "warning: Stopping with requests unfinished after 0.5 seconds.\n"
        finally:
            process.kill()


@pytest.fixture
def serve(cli, tiny_model, monkeypatch):
    """Run the command without opening a socket, and note the address and the app that it would have served."""
    served = SimpleNamespace(address=None)
    apps = ExitStack()

    def keep_open(*arguments, **options):
        return nullcontext(apps.enter_context(open_app(*arguments, **options)))

    def listen(family, address, port):
        served.address = address, port
        return nullcontext(SimpleNamespace(getsockname=lambda: served.address))

    def run(*arguments, token=None):
        with monkeypatch.context() as patch:
            patch.delenv("SEGCRF_TOKEN", raising=False)
            if token is not None:
                patch.setenv("SEGCRF_TOKEN", token)
            patch.setattr("segcrf.service.server._listen", listen)
            patch.setattr("segcrf.service.server.open_app", keep_open)
            patch.setattr("signal.signal", lambda *_: None)
            patch.setattr("uvicorn.Server.run", lambda server, _: setattr(served, "app", server.config.app))
            served.status, _, served.err = cli("serve", tiny_model, *arguments)
        return served

    with apps:
        yield run


@pytest.mark.parametrize(
    ("arguments", "token", "address", "strangers_status"),
    [
        ([], None, "127.0.0.1", 403),
        (["--host=localhost"], None, "127.0.0.1", 403),
        (["--no-token"], None, "127.0.0.1", 200),
        (["--host=0.0.0.0"], "secret", "0.0.0.0", 401),
        (["--host=0.0.0.0", "--no-token"], None, "0.0.0.0", 200),
    ],
)
def test_who_is_let_in(serve, arguments, token, address, strangers_status):
    served = serve(*arguments, token=token)
    assert (served.status, served.address) == (0, (address, 8000))
    with running(served.app) as client:
        assert client.tag("Mira", headers={"Host": "tagger.invalid"}).status == strangers_status


def test_rules_are_served_and_a_requests_texts_share_one_time_limit(serve, tmp_path, monkeypatch):
    (rules := tmp_path / "rules.toml").write_text("[CODE]\npatterns = ['(a|aa)+b']")
    ticks = itertools.count()  # Each search seems to take a tenth of a second.
    monkeypatch.setattr("segcrf.tagging.rules.patterns.thread_time", lambda: next(ticks) / 10)
    with running(serve("--rules", rules).app) as client:
        refusal = client.tag(*["aab"] * 20)
        assert (refusal.status, refusal.json["detail"][:33]) == (422, "Pattern 1 of CODE ran out of time")
        assert [span["label"] for span in client.tag("see aab now").json["results"][0]["spans"]] == ["CODE"]


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        (["--host=0.0.0.0"], None, "Set SEGCRF_TOKEN"),
        (["--host=::"], None, "Set SEGCRF_TOKEN"),
        (["--host=0.0.0.0"], "", "is empty"),
        (["--host=0.0.0.0"], "two words", "has spaces"),
        (["--no-token"], "secret", "Drop one"),
        (["--host=.."], None, "Cannot find the host"),
    ],
)
def test_a_doubtful_start_is_refused(serve, arguments, token, cause):
    served = serve(*arguments, token=token)
    assert (served.status, served.address) == (2, None)
    assert cause in served.err


def test_threads_and_max_waiting_set_how_many_requests_are_taken_on(serve):
    with running(serve("--threads=2", "--max-waiting=1").app) as client:
        admitted = [client.admit(len(BODY)) for _ in range(3)]
        assert client.tag("Mira").status == 503
        assert [finish(connection, BODY).status for connection in admitted] == [200] * 3


def test_a_port_in_use_is_a_plain_error(cli, tiny_model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, message = cli("serve", tiny_model, "--port", taken.getsockname()[1])
    assert status == 2
    assert "another --port" in message
    assert not multiprocessing.active_children()


def test_without_the_extra_the_command_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    status, _, message = cli("serve", "absent.segcrf", "--port=0")
    assert status == 2
    assert 'pip install ".[serve]"' in message
