"""Writing a file so that a crash leaves the earlier one whole."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from segcrf.errors import SegcrfError
from segcrf.support.interrupts import temporary
from segcrf.support.terminal import printable_bytes

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_OUTPUT = Path("/dev/stdout")
_MOST_LINKS = 40


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once the block has succeeded. A stream is just opened."""
    try:
        with _open_stream(Path(path)) if is_stream(Path(path)) else _replacing(path) as file:
            yield file
    except OSError as error:
        if error.errno and not error.filename:  # A full disk does not say which file it failed.
            error.filename = os.fspath(path)
        raise


def check_writable(path: PathLike) -> None:
    """Fail now, before long work, if `atomic_write` would fail to begin."""
    if not is_stream(Path(path)):
        with _draft_beside(path):
            pass


def is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or a file that is already open, which must be written to and never replaced."""
    return descriptor_of(path) is not None or path.is_char_device() or path.is_fifo()


def descriptor_of(path: Path) -> int | None:
    """The number of the open file that a path such as `/dev/stderr` or `/dev/fd/3` stands for."""
    if path == STANDARD_OUTPUT:
        return 1
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if path.is_symlink():
            path = path.parent / path.readlink()
        else:
            break
    return None


class _Terminal(io.BufferedWriter):
    def write(self, content: Any) -> int:
        super().write(printable_bytes(content))
        return len(content)


def _open_stream(path: Path) -> BinaryIO:
    # Opened again by its name, a file that the shell had opened for appending would be emptied.
    descriptor = descriptor_of(path)
    raw = io.FileIO(path if descriptor is None else os.dup(descriptor), "w")
    return _Terminal(raw) if raw.isatty() else io.BufferedWriter(raw)


@contextmanager
def _replacing(path: PathLike) -> Iterator[BinaryIO]:
    with _draft_beside(path) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        Path(file.name).replace(os.path.realpath(path))


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise SegcrfError(f"Cannot write {path}: it is a folder. Give a file name.")
    earlier = target.stat() if target.exists() else None
    with temporary(target.with_name(f".{secrets.token_hex(6)}.part")) as draft:
        try:
            # Nobody who cannot read the target may open its draft, even for a moment.
            file = open(draft, "xb", opener=partial(os.open, mode=0o600 if earlier else 0o666))  # noqa: SIM115
        except OSError as error:
            raise SegcrfError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
        with file:
            if earlier:
                with suppress(OSError, AttributeError):  # Only a member may give it that group, and Windows has none.
                    shutil.chown(draft, group=earlier.st_gid)
                draft.chmod(earlier.st_mode)
            yield file
