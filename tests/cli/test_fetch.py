"""Every download here is from a server that the test starts on loopback."""

import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from segcrf.corpus import public


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serve a folder, in place of every public address."""
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        address = f"http://127.0.0.1:{http.server_port}"
        corpora = {name: corpus._replace(address=address) for name, corpus in public.CORPORA.items()}
        monkeypatch.setattr(public, "CORPORA", corpora)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(folder=folder, address=address, requests=requests)
        http.shutdown()


@pytest.fixture
def harbour(server):
    """Publish a corpus of one plain file and one archive."""
    (server.folder / "dev.conll").write_bytes(b"Osk B-LOC\n")
    with zipfile.ZipFile(server.folder / "harbour.zip", "w") as archive:
        archive.writestr("harbour/train.txt", "Mira B-PER\n")
    files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(server.folder.iterdir())}
    public.CORPORA["harbour"] = public.PublicCorpus("Harbour notes; CC0", server.address, files)


@pytest.mark.usefixtures("harbour")
def test_files_are_downloaded_once_unpacked_and_credited(cli, server, tmp_path):
    for _ in range(2):
        status, out, err = cli("fetch", "harbour")
        assert status == 0
        assert [(tmp_path / line).read_text() for line in out.splitlines()] == ["Osk B-LOC\n", "Mira B-PER\n"]
        assert "Harbour notes; CC0" in err
    assert server.requests == ["/dev.conll", "/harbour.zip"]


@pytest.mark.usefixtures("harbour")
def test_an_altered_download_is_refused_and_not_kept(cli, server, tmp_path):
    (server.folder / "dev.conll").write_bytes(b"Osk B-PER\n")
    status, _, err = cli("fetch", "harbour", "-o", "out")
    assert (status, list((tmp_path / "out").iterdir())) == (2, [])
    assert "SHA256" in err


@pytest.mark.usefixtures("harbour")
@pytest.mark.parametrize("name", ["dev.conll", "train.txt"])
def test_a_users_own_file_is_never_overwritten(cli, tmp_path, name):
    (tmp_path / name).write_text("mine")
    status, _, err = cli("fetch", "harbour", "-o", ".")
    assert (status, (tmp_path / name).read_text()) == (2, "mine")
    assert "not the published file" in err


@pytest.mark.parametrize(
    ("name", "message"), [("wnut17", "404"), ("wnut", "Did you mean 'wnut17'"), ("CoNLL-2003", "Reuters")]
)
def test_what_cannot_be_had_is_one_message(cli, name, message):
    status, _, err = cli("fetch", name)
    assert status == 2
    assert message in err


@pytest.mark.parametrize(("name", "count"), [("conll2000", 2), ("wnut17", 3), ("ncbi-disease", 3)])
def test_the_checksums_are_those_of_the_public_files(cli, data, server, tmp_path, name, count):
    (server.folder / "mirror").symlink_to(data / name)
    status, out, _ = cli("fetch", name, "--mirror", f"{server.address}/mirror/")
    assert (status, len(out.splitlines())) == (0, count)
    for line in out.splitlines():
        assert (tmp_path / line).read_bytes() == (data / line).read_bytes()
