"""Saving a model and reading it back. docs/model-file.md describes the format."""

from functools import cache
from typing import IO

import safetensors.numpy
from pydantic import TypeAdapter

from segcrf.model.archive import altered, part_name, read_archive, write_archive
from segcrf.model.contents import Arrays, Model
from segcrf.model.migrations import migrate

_MANIFEST = TypeAdapter(Model)


def write_model(model: Model, file: IO[bytes]) -> None:
    parts: dict[str, bytes] = {}

    def store(content: bytes | Arrays) -> str:
        data, extension = (
            (content, "onnx") if isinstance(content, bytes) else (safetensors.numpy.save(content), "safetensors")
        )
        parts[name := part_name(data, extension)] = data
        return name

    write_archive(file, _MANIFEST.dump_python(model, context=store), parts)


def read_model(file: IO[bytes], name: str) -> Model:
    """Read and verify a model file of any format; `name` is for errors."""
    manifest, parts = read_archive(file, name)

    @cache
    def fetch(part: str) -> bytes | Arrays:
        """Each part's bytes are let go as it is unpacked, and members that share a table share its arrays."""
        return safetensors.numpy.load(parts.pop(part)) if part.endswith("safetensors") else parts.pop(part)

    try:
        return _MANIFEST.validate_python(migrate(manifest), context=fetch)
    except (LookupError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise altered(name, "its manifest does not describe its parts") from error
