"""The state of training after its last whole epoch, kept beside the model until that is saved."""

import pickle
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.features.featurizer import Featurizer
from segcrf.files import PathLike, atomic_write


class Checkpoint:
    """A file that only the run that wrote it can go on from."""

    def __init__(self, model_path: PathLike, featurizer: Featurizer, documents: Iterable[Document], seed: int) -> None:
        self.path = Path(f"{model_path}.checkpoint")
        digest = sha256(f"{seed} {featurizer.config.to_toml()}".encode())
        for table in featurizer.tables().values():
            for name in sorted(table):
                digest.update(table[name].data)
        for document in documents:
            digest.update(ascii((document.text, document.ranges, sorted(document.annotated_labels or ()))).encode())
        self._run = digest.hexdigest()

    def save(self, state: dict[str, Any]) -> None:
        with atomic_write(self.path) as file:
            torch.save({"run": self._run, "state": state}, file)

    def load(self) -> dict[str, Any]:
        remedy = "Leave out --resume to start afresh."
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except FileNotFoundError:
            raise SegcrfError(f"There is no {self.path} to resume from. {remedy}") from None
        except (OSError, RuntimeError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise SegcrfError(f"{self.path} is damaged. {remedy}") from error
        if saved["run"] != self._run:
            raise SegcrfError(f"{self.path} is from a run with other data, settings or seed. Repeat those. {remedy}")
        state: dict[str, Any] = saved["state"]
        return state

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
