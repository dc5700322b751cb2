import json
import logging

import pytest

import segcrf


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
