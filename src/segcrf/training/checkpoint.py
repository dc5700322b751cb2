"""The state of training after its last whole epoch, kept beside the model until that is saved."""

import logging
import pickle
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch

from segcrf.errors import SegcrfError
from segcrf.model.contents import Model
from segcrf.support.files import PathLike, atomic_write

logger = logging.getLogger(__name__)

_REMEDY = "Leave out --resume to start afresh."


def check_earlier_run(model_path: PathLike, resume: bool) -> None:
    """Say at once if there is no checkpoint to resume from, since a teacher may take an hour before it is read.

    Warn of one that would be lost. It may hold hours of work, and `--resume` is easy to forget.
    """
    path = _path_beside(model_path)
    if resume and not path.exists():
        raise SegcrfError(f"There is no {path} to resume from. {_REMEDY}")
    if path.exists() and not resume:
        logger.warning("%s will be replaced after the first epoch. To go on from it, stop and add --resume.", path)


def weight_bytes(model: Model) -> Iterator[bytes]:
    """A model's part in a fingerprint."""
    return (member.weights[name].tobytes() for member in model.members for name in sorted(member.weights))


def _path_beside(model_path: PathLike) -> Path:
    return Path(f"{model_path}.checkpoint")


class Checkpoint:
    """A file that only the run that wrote it can go on from."""

    def __init__(self, model_path: PathLike, seed: int, fingerprint: Iterable[bytes]) -> None:
        """`fingerprint` stands for all that the run learns from."""
        self.path = _path_beside(model_path)
        digest = sha256(f"{seed} ".encode())
        for part in fingerprint:
            digest.update(part)
        self._run = digest.hexdigest()

    def save(self, state: dict[str, Any]) -> None:
        with atomic_write(self.path) as file:
            torch.save({"run": self._run, "state": state}, file)

    def load(self) -> dict[str, Any]:
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise SegcrfError(f"{self.path} is damaged. {_REMEDY}") from error
        if saved["run"] != self._run:
            raise SegcrfError(f"{self.path} is from a run with other data, settings or seed. Repeat those. {_REMEDY}")
        state: dict[str, Any] = saved["state"]
        return state

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
