"""From paths to decoded text."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from segcrf.errors import SegcrfError
from segcrf.support.files import PathLike

MAX_BYTES = 512 * 2**20
"""The most that one file may hold, after gunzip. It is held in memory while it is read."""

BLOCK_BYTES = 2**17
STANDARD_INPUT = Path("-")
ZIP_START = b"PK\x03\x04"
_NOT_DATA_NAMES = ("readme", "license", "licence", "thumbs.db", "desktop.ini")
_NOT_DATA_SUFFIXES = (".md", ".conf", ".zip", ".segcrf")
_RECODE = "save it as UTF-8 or, for a corpus, give its --encoding"


@dataclass(frozen=True)
class Source:
    """A whole file, with its line ends as they were."""

    path: Path
    text: str
    encoding: str

    @property
    def name(self) -> str:
        return display_name(self.path)

    def lines(self) -> Iterator[str]:
        """Yield lines that end in LF, CRLF or CR, without their ends. Other Unicode breaks may be part of a token."""
        text, start = self.text, 0
        while start < len(text):
            end = text.find("\n", start + 2**16) + 1 or len(text)
            yield from text[start:end].replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
            start = end


def display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def find_files(source: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the files to read, in order and once each, with those in any folder."""
    paths = [Path(source)] if isinstance(source, str | os.PathLike) else [Path(path) for path in source]
    files: list[Path] = []
    for path in paths:
        if path != STANDARD_INPUT and not path.exists():
            raise SegcrfError(f"{path}: there is no such file or folder. Check the path.")
        files += _files_in(path) if path != STANDARD_INPUT and path.is_dir() else [path]
    return list(dict.fromkeys(files))


def _files_in(folder: Path) -> list[Path]:
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.name.lower().startswith(_NOT_DATA_NAMES)
        and path.suffix.lower() not in _NOT_DATA_SUFFIXES
    ]
    if not files:
        raise SegcrfError(f"{folder}: the folder holds no corpus files. Check the path.")
    return files


@contextmanager
def open_bytes(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a file or a pipe, or `-` for standard input, and unpack it if it begins as gzip does."""
    name, is_input = display_name(Path(path)), Path(path) == STANDARD_INPUT
    try:
        with nullcontext(cast(io.BufferedReader, sys.stdin.buffer).raw) if is_input else io.FileIO(path) as raw:
            # After `peek`, `read1` gives no more than the buffer holds, so the buffer is a whole block.
            file = io.BufferedReader(raw, BLOCK_BYTES)
            try:
                if file.peek(1).startswith(b"\x1f"):  # A pipe may not have delivered the second byte yet.
                    yield io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=file)), BLOCK_BYTES)
                else:
                    yield file
            finally:
                if not raw.closed:
                    file.detach()  # Or it would close standard input.
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SegcrfError(f"{name}: the gzip file is cut short or damaged. Copy or download it again.") from error
    except OSError as error:
        raise SegcrfError(f"Cannot read {name}: {error.strerror}. Check the path.") from error


def check_encoding(encoding: str) -> str:
    """Give Python's own name for a text encoding."""
    try:
        b"\0\0\0\0".decode(encoding)  # Refuses codecs that are not for text, too.
    except (LookupError, UnicodeError) as error:
        raise SegcrfError(f"--encoding {encoding} is unknown. Try one such as utf-8, cp1252 or gb18030.") from error
    return codecs.lookup(encoding).name


def load_source(path: Path, encoding: str | None = None) -> Source:
    """Read a file or standard input, gzipped or not."""
    name = display_name(path)
    with open_bytes(path) as file:
        data = _read_within_limit(file, name)
    if data.startswith(ZIP_START):
        raise SegcrfError(f"{name}: this is a zip file or a workbook. Unpack it, or save the sheet as CSV.")
    text, encoding = _decode(data, encoding, name)
    if 4 * text.count("\0", 0, 400) > len(text[:400]):
        raise SegcrfError(f"{name}: this is full of NUL characters. If it is text, {_RECODE}, such as utf-16-le.")
    return Source(path, text.removeprefix("\ufeff"), encoding)


def _read_within_limit(stream: io.BufferedIOBase, name: str) -> bytes:
    data = io.BytesIO()
    while block := stream.read(2**20):
        data.write(block)
        if data.tell() > MAX_BYTES:
            raise SegcrfError(f"{name}: holds more than {MAX_BYTES // 2**20} MiB of text. Split it into several files.")
    return data.getvalue()


def _decode(data: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    try:
        # Valid UTF-8 is never put to the detector, which can take a few Chinese words in English for Windows-1252.
        return data.decode(check_encoding(encoding or "utf-8")), encoding or "utf-8"
    except UnicodeError as error:
        if encoding:
            raise SegcrfError(f"{name}: this is not text in {encoding} ({error}). Give another --encoding.") from error
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    from charset_normalizer import from_bytes  # Only now, since it is slow to import.

    # Rows of tags look messier than prose, so the threshold is above the default of 0.2.
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.3).best()
    if match is None:
        raise SegcrfError(f"{name}, line {line}: this is not UTF-8, UTF-16 or Windows-1252, so {_RECODE}.")
    return str(match), match.encoding.replace("_", "-")
