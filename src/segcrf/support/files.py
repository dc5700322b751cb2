"""Writing a file so that a crash leaves the earlier one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from segcrf.errors import SegcrfError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once the block has succeeded."""
    if is_stream(Path(path)):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    with _draft_beside(path) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        if target.exists():
            Path(file.name).chmod(target.stat().st_mode)
        Path(file.name).replace(target)


def check_writable(path: PathLike) -> None:
    """Fail now, before long work, if `atomic_write` would fail to begin."""
    if not is_stream(Path(path)):
        with _draft_beside(path):
            pass


def is_stream(path: Path) -> bool:
    """Whether this is a device or a pipe, such as `/dev/null`, which must be written to and never replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    if target.is_dir():
        raise SegcrfError(f"Cannot write {path}: it is a folder. Give a file name.")
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise SegcrfError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    try:
        with file:
            yield file
    finally:
        draft.unlink(missing_ok=True)
