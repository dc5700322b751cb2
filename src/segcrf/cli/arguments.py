"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, TypeAlias

import typer

from segcrf.formats.parts import writers

Model: TypeAlias = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, a rules file, or english.")]
Rules: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Add terms and patterns, whose matches are spans for certain.")
]
Files: TypeAlias = Annotated[
    list[Path] | None, typer.Argument(metavar="FILE", help="Files or folders; by default, or as -, standard input.")
]
Output: TypeAlias = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="PATH", help="Write here, not to standard output.")
]
To: TypeAlias = Annotated[str, typer.Option(metavar="FORMAT", help=f"The format to write: {', '.join(writers())}.")]
FromName: TypeAlias = Annotated[str, typer.Option(metavar="NAME", help="Label Studio: the name of <Labels>.")]
ToName: TypeAlias = Annotated[str, typer.Option(metavar="NAME", help="Label Studio: the name of <Text>.")]
Seed: TypeAlias = Annotated[int, typer.Option(metavar="N", help="Fixes all that is random.")]
TaggingThreads: TypeAlias = Annotated[int, typer.Option(metavar="N", min=1, help="How many cores to tag with.")]
TaggingDevice: TypeAlias = Annotated[str, typer.Option(metavar="NAME", help="Where a transformer runs, such as cuda.")]
TrainingThreads: TypeAlias = Annotated[int | None, typer.Option(metavar="N", help="By default up to four.")]
Resume: TypeAlias = Annotated[bool, typer.Option("--resume", help="Go on from where the same command was stopped.")]
AsJson: TypeAlias = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Errors: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="FILE.jsonl", help="Write each error, those to check first at the top.")
]
Report: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a page of scores, plots and errors.")
]
