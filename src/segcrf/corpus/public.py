"""Public corpora that anyone may download, each pinned to a commit and a checksum."""

import logging
import zipfile
from pathlib import Path
from typing import NamedTuple

from segcrf.errors import SegcrfError, suggest
from segcrf.support.files import atomic_write

logger = logging.getLogger(__name__)


class PublicCorpus(NamedTuple):
    """Where a corpus is. `files` maps each name under `address` to its SHA-256."""

    credit: str
    address: str
    files: dict[str, str]


_GITHUB = "https://raw.githubusercontent.com"
CORPORA = {
    "conll2000": PublicCorpus(
        "CoNLL-2000 chunking, by Tjong Kim Sang and Buchholz (2000); for research use",
        f"{_GITHUB}/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora",
        {"conll2000.zip": "01e65164f268366e7caa0db92332a1955d081908c87016e2c7640c3c5279b7cd"},
    ),
    "wnut17": PublicCorpus(
        "WNUT-17 emerging entities, by Derczynski et al. (2017); CC BY 4.0",
        f"{_GITHUB}/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603",
        {
            "wnut17train.conll": "731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5",
            "emerging.dev.conll": "e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8",
            "emerging.test.annotated": "2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0",
        },
    ),
    "ncbi-disease": PublicCorpus(
        "The NCBI disease corpus, by Dogan and Lu, converted by Pyysalo; public domain",
        f"{_GITHUB}/spyysalo/ncbi-disease/5a266c6fc76fb2b5184cfa397ff0a5ecdb133aec/conll",
        {
            "train.tsv": "5f87b0de649eccff21e6d6e49e304aace808056ecae55225ea31602192517be9",
            "devel.tsv": "b4e1e7efcc2a35047bf2f3d281648357470e674f555d4a26a0049ac37d59cc61",
            "test.tsv": "8f088ce45dc4746592188f9e69de3d89d87f3bb8f0ed8c4a287d018123fa148d",
        },
    ),
}


def fetch(name: str, folder: Path | None = None, mirror: str | None = None) -> list[Path]:
    """Download what `folder`, by default one named after the corpus, lacks of it. Return the files to read."""
    key = _find(name)
    corpus, folder = CORPORA[key], folder or Path(key)
    logger.info("%s.", corpus.credit)
    paths = []
    for file, checksum in corpus.files.items():
        _download(f"{(mirror or corpus.address).rstrip('/')}/{file}", folder / file, checksum)
        paths += _unpack(folder / file) if file.endswith(".zip") else [folder / file]
    return paths


def _find(name: str) -> str:
    letters = name.lower().replace("-", "").replace("_", "")
    for key in CORPORA:
        if letters in (key.replace("-", ""), key.partition("-")[0]):
            return key
    if letters == "conll2003":
        raise SegcrfError("CoNLL-2003 needs an agreement with Reuters, so it cannot be fetched. Use your own copy.")
    raise SegcrfError(f"There is no public corpus named {name!r}. {suggest(name, CORPORA)}")


def _download(address: str, path: Path, checksum: str) -> None:
    import pooch

    if path.exists() and pooch.file_hash(path) != checksum:
        raise _in_the_way(path)
    try:
        pooch.retrieve(address, f"sha256:{checksum}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:  # pooch reports a wrong checksum as the latter, and deletes the download.
        raise SegcrfError(f"Cannot fetch {address} to {path}: {error} Try again, or give a --mirror.") from error


def _unpack(archive: Path) -> list[Path]:
    with zipfile.ZipFile(archive) as opened:
        members = {archive.with_name(Path(name).name): name for name in opened.namelist() if name.endswith(".txt")}
        for path, name in members.items():
            content = opened.read(name)
            if path.exists() and path.read_bytes() != content:
                raise _in_the_way(path)
            with atomic_write(path) as file:
                file.write(content)
    return sorted(members)


def _in_the_way(path: Path) -> SegcrfError:
    return SegcrfError(f"{path} exists and is not the published file. Move it away, or choose another folder with -o.")
