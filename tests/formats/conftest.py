import json
import logging

import pytest

import segcrf
from segcrf.formats import ReadOptions, WriteOptions
from segcrf.tagging.streams import TagOptions, tag_stream
from tests.formats.name_finder import NameFinder


@pytest.fixture
def read(tmp_path, caplog):
    """Save text, bytes or a list of JSON records as a file, and read it. Notices are in `caplog.text`."""
    caplog.set_level(logging.INFO, logger="segcrf")

    def run(content, name="corpus", **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(segcrf.read(path, **options))

    return run


@pytest.fixture
def warnings(caplog):
    """Give the warnings so far, as one string."""
    return lambda: "\n".join(record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING)


@pytest.fixture
def run(tmp_path):
    """Tag some content as a file, and give the output."""

    def run(content, name="input.txt", tagger=None, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        pieces = []
        reading, writing = (
            kind(**{name: options.pop(name) for name in vars(kind()) if name in options})
            for kind in (ReadOptions, WriteOptions)
        )
        tag_stream(tagger or NameFinder(), [path], pieces.append, TagOptions(reading, writing, **options))
        return b"".join(pieces).decode()

    return run


@pytest.fixture
def records(run):
    return lambda *arguments, **options: [json.loads(line) for line in run(*arguments, **options).splitlines()]
