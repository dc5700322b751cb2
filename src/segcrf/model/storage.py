"""Saving a model and reading it back. docs/model-file.md describes the format."""

from typing import Any, BinaryIO

import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from segcrf.model.archive import altered, part_name, read_archive, write_archive
from segcrf.model.config import Config
from segcrf.model.contents import Arrays, Member, Model, TrainingSummary


class _MemberEntry(BaseModel):
    """A `Member`, with the names of parts in place of its graph and arrays."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    config: Config
    graph: str
    graph_weights: tuple[str, ...]
    weights: str
    tables: dict[str, str]
    featurizer_version: int
    feature_names: tuple[str, ...] | None
    summary: TrainingSummary


class _Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    labels: tuple[str, ...]
    tokenizer: dict[str, Any]
    columns: str | None
    mentions: str
    members: list[_MemberEntry] = Field(min_length=1)


def write_model(model: Model, file: BinaryIO) -> None:
    parts: dict[str, bytes] = {}

    def store(content: bytes | Arrays) -> str:
        data, extension = (
            (content, "onnx") if isinstance(content, bytes) else (safetensors.numpy.save(content), "safetensors")
        )
        parts[name := part_name(data, extension)] = data
        return name

    members = [
        vars(member)
        | {
            "graph": store(member.graph),
            "weights": store(member.weights),
            "tables": {name: store(table) for name, table in member.tables.items()},
        }
        for member in model.members
    ]
    manifest = _Manifest.model_validate(vars(model) | {"mentions": store(model.mentions), "members": members})
    write_archive(file, manifest.model_dump(), parts)


def read_model(file: BinaryIO, name: str) -> Model:
    """Read and verify a model file; `name` is for errors."""
    contents, parts = read_archive(file, name)
    try:
        manifest = _Manifest.model_validate(contents)
        # Each part's bytes are let go as it is unpacked, and members that share a table share its arrays.
        arrays = {part: safetensors.numpy.load(parts.pop(part)) for part in list(parts) if part.endswith("safetensors")}
        members = tuple(_member(entry, parts, arrays) for entry in manifest.members)
        return Model(manifest.labels, manifest.tokenizer, manifest.columns, arrays[manifest.mentions], members)
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise altered(name, "its manifest does not describe its parts") from error


def _member(entry: _MemberEntry, graphs: dict[str, bytes], arrays: dict[str, Arrays]) -> Member:
    return Member(
        config=entry.config,
        graph=graphs[entry.graph],
        graph_weights=entry.graph_weights,
        weights=arrays[entry.weights],
        tables={table: arrays[part] for table, part in entry.tables.items()},
        featurizer_version=entry.featurizer_version,
        feature_names=entry.feature_names,
        summary=entry.summary,
    )
