import pytest


@pytest.fixture
def saved(tmp_path):
    """Put bytes in a file named `resource`, and give its path."""

    def save(content):
        (tmp_path / "resource").write_bytes(content)
        return tmp_path / "resource"

    return save
