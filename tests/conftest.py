import gc
import io
import os
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import segcrf
from segcrf.cli import main
from segcrf.tagging import runtime_of
from tests.corpora import firms_and_places, people_and_places

# Tests run in several processes, whose torch threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Without a GPU, its kernels run in Triton's interpreter. Triton looks when it is imported, which torch may do.
if not shutil.which("nvidia-smi"):
    os.environ.setdefault("TRITON_INTERPRET", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, which is not part of the project."""
    folder = Path(os.environ.get("SEGCRF_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"no corpora in {folder}; set SEGCRF_DATA")
    return folder


@pytest.fixture(scope="session")
def news_model(data, tmp_path_factory):
    """The path of a quick model of CoNLL-2003. The processes of a run share it, unless they want it at once."""
    own = tmp_path_factory.getbasetemp()
    path = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "news.segcrf"
    if not path.exists():
        segcrf.train(data / "conll2003" / "eng.train", dev="none", preset="fast", epochs=3, threads=1).save(path)
    return path


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The path of a small model that finds PER and LOC in sentences such as "Mira Voss flew to Lisbon."."""
    path = tmp_path_factory.mktemp("model") / "tiny.segcrf"
    segcrf.train(people_and_places(), dev="none", preset="fast", epochs=8, threads=1, output=path)
    return path


@pytest.fixture(scope="session")
def nested_model(tmp_path_factory):
    """The path of a model that finds `Lisbon` in `Bank of Lisbon`."""
    path = tmp_path_factory.mktemp("nested") / "nested.segcrf"
    segcrf.train(firms_and_places(), dev="none", preset="fast", epochs=20, threads=1, output=path)
    return path


@pytest.fixture(scope="session")
def unsure_tagger(tiny_model):
    """The same model at a high temperature, which leaves room for other readings."""
    model = runtime_of(segcrf.load(tiny_model)).model
    (member,) = model.members
    weights = member.weights | {"temperature": member.weights["temperature"] * 4}
    return segcrf.Tagger(replace(model, members=(replace(member, weights=weights),)))


@pytest.fixture
def own_kinds(monkeypatch):
    """Forget, after the test, any encoder, head or format that it defines."""
    from segcrf.formats import parts
    from segcrf.network.config import FAMILIES

    monkeypatch.setattr(parts, "_WRITERS", dict(parts.writers()))
    monkeypatch.setattr(parts, "_READERS", dict(parts._READERS))
    for family in FAMILIES.values():
        monkeypatch.setattr(family, "kinds", dict(family.kinds))


@pytest.fixture
def ctrl_c_raises():
    """Python's usual handler of SIGINT, which a background job starts without."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all that torch, Spark and the rest have imported.


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process: `cli("tag", model, stdin="Mira ran")`."""

    def run(*arguments, stdin=""):
        content = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content)), encoding="utf-8"))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
