"""The speed of `segcrf tag`: on raw text, on two cores, and to its first result. It needs an idle machine."""

import compileall
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Runner, Timing, by_processor, product, seconds, table
from benchmarks.harness.processes import MEGABYTE
from benchmarks.harness.text import news, with_new_words
from segcrf import Document, SegcrfError

_LARGE_FILE_MEGABYTES = 50
_REPEATS = 3
# For the measures that take under a second, and so vary most.
_SHORT_REPEATS = 15
_TAG = [sys.executable, "-m", "segcrf", "tag"]


def command_seconds(model: Path, text: str) -> float:
    """Give the processor time of the command in this process: it loads the model, and turns a file into JSON Lines."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "input.txt")).write_text(text, encoding="utf-8")
        return seconds(product.command, "tag", model, path, clock=time.process_time)


def library_seconds(model: Path, documents: list[Document]) -> float:
    tagger = segcrf.load(model)
    tagger.tag("One sentence loads the kernels.")
    return seconds(lambda: deque(tagger.tag_many(documents), maxlen=0), clock=time.process_time)


def raw_text(model: Path, sentences: list[str]) -> tuple[float, float]:
    """Tokens a second of the command on raw lines, and of `tag_many` on the same tokens, ready cut.

    The command's time on one line, which is that of loading the model, is taken off.
    """
    documents, text = list(map(Document, product.tokens_of(model, sentences))), "\n".join(sentences)
    rounds = [
        (command_seconds(model, text), command_seconds(model, sentences[0]), library_seconds(model, documents))
        for _ in range(_SHORT_REPEATS)
    ]
    (command, loading, library), tokens = map(min, zip(*rounds, strict=True)), sum(map(len, documents))
    return tokens / (command - loading), tokens / library


def two_cores(model: Path, sentences: list[str]) -> tuple[float, float]:
    """Megabytes a second with two threads and with one, start-up included."""
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.txt")
        path.write_text("\n".join(with_new_words(sentences, _LARGE_FILE_MEGABYTES * MEGABYTE)), encoding="utf-8")
        rounds = [[seconds(run, [*_TAG, model, path, "--threads", count]) for count in "21"] for _ in range(_REPEATS)]
    two, one = (_LARGE_FILE_MEGABYTES / median(each) for each in zip(*rounds, strict=True))
    return two, one


def start_up(model: Path, sentences: list[str]) -> tuple[float, float]:
    """Seconds to the first result, and to import Numba and ONNX Runtime."""
    compileall.compile_dir(Path(segcrf.__file__).parent, quiet=1)  # As pip does, unless the install is editable.
    commands = [*_TAG, str(model)], [sys.executable, "-uc", "import numba, onnxruntime; print()"]
    rounds = [[_first_line_seconds(command, sentences[0]) for command in commands] for _ in range(_SHORT_REPEATS)]
    ours, imports = map(median, zip(*rounds, strict=True))
    return ours, imports


def _first_line_seconds(command: list[str], line: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        print(line, file=process.stdin, flush=True)
        if not process.stdout.readline():
            raise SegcrfError(f"{command} failed.")
        return time.perf_counter() - start


_TITLES = {
    raw_text: "Tokens a second from raw lines to JSON Lines, against `tag_many` on the same tokens",
    two_cores: f"MB a second on a file of {_LARGE_FILE_MEGABYTES} MB with `--threads 2`, against one",
    start_up: "Seconds to the first result, against importing Numba and ONNX Runtime",
}


def measure(model: Path) -> Record:
    sentences = news(by_sentence=True)
    return {"preset": product.describe(model)["preset"]} | {each.__name__: each(model, sentences) for each in _TITLES}


def runs(runner: Runner) -> Iterator[Timing]:
    yield Timing("command", partial(measure, runner.options.model))


def tables(results: Results) -> dict[str, str]:
    def cells(ours: float, other: float) -> list[str]:
        return [f"{each:,.{0 if each > 100 else 2}f}" for each in (ours, other, ours / other)]

    def draw(record: Record) -> str:
        rows = ([title, *cells(*record[each.__name__])] for each, title in _TITLES.items())
        return table([f"With `{record['preset']}`", "`segcrf tag`", "Against", "Ratio"], rows)

    return {"command": by_processor(results.timings("command"), draw)}


BENCHMARK = Benchmark(__doc__, runs, tables, product.MODEL_FLAG)

if __name__ == "__main__":
    BENCHMARK.main()
