"""Whether `segcrf tag` streams: its memory on many lines, and its time on one long line."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.command import command_seconds
from benchmarks.harness import Benchmark, Record, Results, Runner, Timing, by_processor, product, table
from benchmarks.harness.processes import MEGABYTE
from benchmarks.harness.text import news, with_new_words
from segcrf import SegcrfError

_REPEATS = 3
# The command itself, which reports its peak as it exits.
_MEASURED = """
import atexit, sys
from benchmarks.harness import peak_megabytes
from segcrf.cli import main
atexit.register(lambda: print(peak_megabytes(), file=sys.stderr))
main()
"""


def peak_on(model: Path, lines: Iterable[str]) -> float:
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _MEASURED, "tag", model], encoding="utf-8", **streams) as tag:
        tag.stdin.writelines(line + "\n" for line in lines)
        _, messages = tag.communicate()
    if tag.returncode:
        raise SegcrfError(messages)
    return float(messages.split()[-1])


def measure(model: Path, scale: float) -> Record:
    sentences, lines, files = news(by_sentence=True), [0.5, 5], [100 * scale, 1000 * scale]
    texts = (" ".join(with_new_words(sentences, size * MEGABYTE)) for size in lines)
    short = min(command_seconds(model, sentences[0]) for _ in range(_REPEATS))
    seconds = [min(command_seconds(model, text) for _ in range(_REPEATS)) - short for text in texts]
    peaks = [peak_on(model, with_new_words(sentences, size * MEGABYTE)) for size in files]
    return {
        "model": model.name,
        "one_line": {"input_megabytes": lines, "seconds": seconds},
        "many_lines": {"input_megabytes": files, "peak_megabytes": peaks},
    }


def runs(runner: Runner) -> Iterator[Timing]:
    yield Timing("streaming", partial(measure, runner.options.model, runner.options.scale))


def tables(results: Results) -> dict[str, str]:
    def row(title: str, sizes: list[float], values: list[float], style: str) -> list[str]:
        cells = (f"{style.format(value)} on {size:,g} MB" for size, value in zip(sizes, values, strict=True))
        return [title, *cells, f"{values[1] / values[0]:.2f}"]

    def draw(record: Record) -> str:
        many, one = record["many_lines"], record["one_line"]
        rows = [
            row("Peak memory, for many lines", many["input_megabytes"], many["peak_megabytes"], "{:.0f} MB"),
            row("Processor time, for one line", one["input_megabytes"], one["seconds"], "{:.2f} s"),
        ]
        return table(["", "Smaller input", "Larger input", "Ratio"], rows)

    return {"streaming": by_processor(results.timings("streaming"), draw)}


FLAGS = {"--scale": {"type": float, "default": 1.0, "help": "multiplies the 100 MB and 1 GB of lines"}}
BENCHMARK = Benchmark(__doc__, runs, tables, product.MODEL_FLAG | FLAGS)

if __name__ == "__main__":
    BENCHMARK.main()
