"""A benchmark's command line: it does the runs that are not recorded, records them, and draws the tables."""

import argparse
import fcntl
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self, TypeAlias

from benchmarks.harness.pages import by_processor, redraw
from benchmarks.harness.processes import commit, processor
from benchmarks.harness.results import Record, Results
from segcrf import SegcrfError

Flags: TypeAlias = Mapping[str, Mapping[str, Any]]
Draw: TypeAlias = Callable[[Record], str]


class Run(NamedTuple):
    """A measurement that holds on any processor, such as a score. Once recorded, it is skipped.

    Attributes:
        file: The name of its results file.
        key: The fields that tell it from the other runs there.
        measure: Gives the other fields.
        settings: A fingerprint. A record with another does not spare the run, but is shown until it is replaced.
    """

    file: str
    key: Record
    measure: Callable[[], Record]
    settings: str | None = None

    def __str__(self) -> str:
        return "/".join(map(str, self.key.values()))


class Timing(NamedTuple):
    """A measurement of speed or memory, beside its peer. It is never skipped, and replaces this processor's last."""

    file: str
    measure: Callable[[], Record]

    def __str__(self) -> str:
        return self.file


class Runner:
    """Does runs and records them. Several runners with one cache folder share the work."""

    def __init__(self, options: argparse.Namespace, results: Results, cache: Path) -> None:
        self.options, self.results, self.cache = options, results, cache
        self._origin = {"commit": commit(), "processor": processor()}
        (cache / "locks").mkdir(parents=True, exist_ok=True)

    def is_done(self, run: Run | Timing) -> bool:
        record = self.results.run(run.file, **run.key) if isinstance(run, Run) else None
        return record is not None and record.get("settings") == run.settings

    def finish(self, run: Run | Timing, again: bool = False) -> None:
        """Do a run, unless it is recorded or another runner has it."""
        with self.claim(run, wait=False) as claimed:
            if claimed and (again or not self.is_done(run)):
                self.execute(run)

    def execute(self, run: Run | Timing) -> None:
        print(f"{time.strftime('%X')} Starting {run}.", file=sys.stderr)
        record = self._origin | run.measure()
        if isinstance(run, Run):
            self.results.add_run(run.file, run.key | {"settings": run.settings} | record)
        else:
            self.results.set_timing(run.file, self._origin["processor"], record)

    @contextmanager
    def claim(self, run: Run | Timing, wait: bool) -> Iterator[bool]:
        """Hold a run against other runners. The system lets go of it if this process dies."""
        with (self.cache / "locks" / f"{run.file}/{run}".replace("/", "_")).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                claimed = True
            except BlockingIOError:
                claimed = False
            yield claimed


@dataclass(frozen=True)
class Benchmark:
    """What a module of `benchmarks` offers as `BENCHMARK`.

    Attributes:
        runs: Yields its runs, for the options in the runner.
        tables: Gives Markdown for each of its markers in the manual.
        flags: Its own arguments, each with its keywords for `add_argument`.
        charts: Gives a Matplotlib figure for each of its files in docs/images.
        cache: Where it keeps models and other costly files. By default they are thrown away.
    """

    description: str
    runs: Callable[[Runner], Iterable[Run | Timing]]
    tables: Callable[[Results], Mapping[str, str]]
    flags: Flags | None = None
    charts: Callable[[Results], Mapping[str, Any]] | None = None
    cache: Path | None = None

    @classmethod
    def timing(cls, description: str, name: str, measure: Callable[..., Record], draw: Draw, flags: Flags) -> Self:
        """Make one of a single timing, and a table of the same name. `measure` takes the flags' values, in order."""

        def runs(runner: Runner) -> list[Timing]:
            values = (getattr(runner.options, flag.lstrip("-").replace("-", "_")) for flag in flags)
            return [Timing(name, partial(measure, *values))]

        return cls(description, runs, lambda results: {name: by_processor(results.timings(name), draw)}, flags)

    def main(self, arguments: list[str] | None = None) -> None:
        parser = self._parser()
        try:
            self._run(parser.parse_args(arguments))
        except SegcrfError as error:
            parser.exit(2, f"error: {error}\n")

    def _run(self, options: argparse.Namespace) -> None:
        results = Results(options.results)
        with TemporaryDirectory() as temporary:
            runner = Runner(options, results, options.cache or Path(temporary))
            runs = list(self.runs(runner))
            if options.list:
                print("\n".join(f"{'done' if runner.is_done(run) else 'to do':6}{run}" for run in runs))
                return
            failed = 0
            for run in runs:
                try:
                    runner.finish(run, options.again)
                except SegcrfError as error:  # Such as a missing input, which hours of other runs may not need.
                    print(f"{run} failed: {error}", file=sys.stderr)
                    failed += 1
        print(*filter(None, self.tables(results).values()), sep="\n\n")
        if results.folder.resolve() == Results().folder.resolve():
            redraw(results)
        if failed:
            raise SegcrfError(f"{failed} of {len(runs)} runs failed. Mend the causes above, and start again.")

    def _parser(self) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(description=self.description)
        for name, keywords in (self.flags or {}).items():
            parser.add_argument(name, **keywords)
        add = parser.add_argument
        add("--list", action="store_true", help="only list the runs, and which are done")
        add("--again", action="store_true", help="repeat the runs that are recorded")
        add("--results", type=Path, default=Results().folder, help="another folder, which leaves the manual alone")
        add("--cache", "--models", type=Path, default=self.cache, help="a folder to keep models in (%(default)s)")
        return parser


def names_from(known: Collection[str]) -> dict[str, Any]:
    """Give the keywords of a flag that takes some of these names, joined by commas; by default, all."""

    def names(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return text.split(",")

    return {"type": names, "default": ",".join(known), "help": "default: %(default)s"}
