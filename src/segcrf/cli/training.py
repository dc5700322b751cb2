"""The flags that say how to train, which `train` and `audit` share."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from segcrf.cli.arguments import Rules, Seed
from segcrf.cli.splicing import Command, splice
from segcrf.errors import SegcrfError


def with_training_options(command: Command) -> Command:
    """Give a command those flags in place of its parameter `training`, which gets them as keywords of `train`."""
    return splice(command, "training", [*inspect.signature(_flags).parameters.values()], _keywords)


def _flags(
    *,
    dev: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE...", help="Data to choose the best epoch on, or 'none'. By default parts of TRAIN serve."
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="default, fast, transformer, grsemi-crf, neurocrf-low-rank or neurocrf-full-rank."
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings that change the preset's.")] = None,
    base: Annotated[
        str, typer.Option(metavar="auto|english|none|FILE", help="The pretrained network to start from.")
    ] = "auto",
    epochs: Annotated[
        int | None, typer.Option(metavar="N", help="By default, as many as suit the data's size.")
    ] = None,
    max_time: Annotated[float | None, typer.Option(metavar="SECONDS", help="Fit the epochs into this time.")] = None,
    seed: Seed = 0,
    device: Annotated[str, typer.Option(metavar="NAME", help="Where the network trains, such as cuda.")] = "cpu",
    tokenizer: Annotated[
        str | None, typer.Option(metavar="words|whitespace|chars", help="How raw text is cut.")
    ] = None,
    vectors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Word vectors, or a Hugging Face model's subword embeddings.")
    ] = None,
    clusters: Annotated[Path | None, typer.Option(metavar="FILE", help="Brown clusters, as a paths file.")] = None,
    gazetteer: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE...", help="Lists with one phrase a line.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="HUB_NAME_OR_FOLDER", help="The Hugging Face encoder to fine-tune.")
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="What labels the text: a model, a rules file, or a Hugging Face model."),
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Text for the teacher. If its lines are wrapped, add --unit."),
    ] = None,
    rules: Rules = None,
    init: Annotated[Path | None, typer.Option(metavar="MODEL", help="Go on from this model.")] = None,
) -> None:
    """Only its signature is used."""


def _keywords(
    dev: list[str] | None, gazetteer: list[str] | None, unlabelled: list[Path] | None, **others: Any
) -> dict[str, Any]:
    if dev and "none" in dev and len(dev) > 1:
        raise SegcrfError("--dev takes either files or none. Put the training files before it.")
    return others | {
        "dev": "none" if dev == ["none"] else dev or None,
        "gazetteers": _named_files(gazetteer or []),
        "unlabelled": unlabelled or None,
    }


def _named_files(arguments: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for argument in arguments:
        name, _, path = argument.partition("=")
        if not name or not path:
            raise SegcrfError(f"--gazetteer takes NAME=FILE, such as places=places.txt, not {argument!r}.")
        if name in files:
            raise SegcrfError(f"Two gazetteers are named {name!r}. Rename one, or merge them with `segcrf gazetteer`.")
        files[name] = path
    return files
