"""A server on a thread, and a client that can send a request piece by piece."""

import json
import socket
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple

import uvicorn

DEADLINE = 120


class Answer(NamedTuple):
    status: int
    json: Any
    headers: Any


class Client(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def get(self, path):
        return self.request("GET", path)

    def tag(self, *texts, headers=(), **options):
        return self.request("POST", "/tag", json.dumps({"texts": texts, **options}), headers)

    def request(self, method, path, body=None, headers=()):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.request(method, path, body, dict(headers))
        return finish(connection)

    def begin(self, headers, body=b""):
        """Send the head of a request to tag, and perhaps some of its body."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)
        connection.putrequest("POST", "/tag")
        for name, value in headers.items():
            connection.putheader(name, value)
        connection.endheaders(body)
        return connection

    def admit(self, length, headers=()):
        """Begin a request, and return once the service has taken it on and asks for the body."""
        connection = self.begin({"Content-Length": length, "Expect": "100-continue", **dict(headers)})
        expected = b"HTTP/1.1 100 Continue\r\n\r\n"
        assert connection.sock.recv(len(expected)) == expected
        return connection


def finish(connection, rest=b""):
    with closing(connection):
        if rest:
            connection.send(rest)
        response = connection.getresponse()
        return Answer(response.status, json.loads(response.read().decode() or "null"), response.headers)


@contextmanager
def running(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join(DEADLINE)
