"""The state of training after its last whole epoch, kept beside the model until that is saved."""

import logging
import pickle
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch

from segcrf.errors import SegcrfError
from segcrf.formats.decoding import CHECKPOINT_START
from segcrf.formats.outputs import check_outputs
from segcrf.model.contents import Model
from segcrf.support.files import PathLike, atomic_write, is_stream

logger = logging.getLogger(__name__)

_REMEDY = "Leave out --resume to start afresh."


def check_earlier_run(model_path: PathLike, resume: bool) -> None:
    """Say at once if there is no checkpoint to resume from, since a teacher may take an hour before it is read.

    Warn of one that would be lost. It may hold hours of work, and `--resume` is easy to forget.
    """
    path = _path_beside(model_path)
    if resume and not path.exists():
        raise SegcrfError(f"There is no {path} to resume from. {_REMEDY}")
    if not is_stream(Path(model_path)):
        check_outputs([path], kind="checkpoint")
    if path.exists() and not resume:
        logger.warning("%s will be replaced after the first epoch. To go on from it, stop and add --resume.", path)


def weight_bytes(model: Model) -> Iterator[bytes]:
    """A model's part in a fingerprint."""
    return (member.weights[name].tobytes() for member in model.members for name in sorted(member.weights))


def _path_beside(model_path: PathLike) -> Path:
    return Path(f"{model_path}.checkpoint")


def _system_error(error: BaseException | None) -> str | None:
    """What the system said, which PyTorch buries under an error of its own."""
    while error and not isinstance(error, OSError):
        error = error.__context__
    return error.strerror if isinstance(error, OSError) else None


class Checkpoint:
    """A file that only the run that wrote it can go on from."""

    def __init__(self, model_path: PathLike, seed: int, fingerprint: Iterable[bytes]) -> None:
        """`fingerprint` stands for all that the run learns from."""
        self.path = _path_beside(model_path)
        digest = sha256(f"{seed} ".encode())
        for part in fingerprint:
            digest.update(part)
        self._run = digest.hexdigest()
        self._has_failed = False

    def save(self, state: dict[str, Any]) -> None:
        """A failure only warns, and leaves any earlier checkpoint whole: the model may yet be saved."""
        try:
            with atomic_write(self.path) as file:
                file.write(CHECKPOINT_START)
                torch.save({"run": self._run, "state": state}, file)
        except (OSError, RuntimeError, SegcrfError) as error:
            if not self._has_failed:
                cause = _system_error(error) or error
                logger.warning("Cannot write %s: %s. Training goes on, but the model needs room too.", self.path, cause)
            self._has_failed = True

    def load(self) -> dict[str, Any]:
        try:
            with self.path.open("rb") as file:
                file.seek(len(CHECKPOINT_START))
                saved = torch.load(file, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise SegcrfError(f"{self.path} is damaged. {_REMEDY}") from error
        if saved["run"] != self._run:
            raise SegcrfError(f"{self.path} is from a run with other data, settings or seed. Repeat those. {_REMEDY}")
        state: dict[str, Any] = saved["state"]
        return state

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
