"""The speed of `segcrf tag`: on raw text, on two cores, and to its first result. It needs an idle machine."""

import compileall
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import segcrf
from benchmarks.harness import Benchmark, Record, product, table
from benchmarks.harness.processes import MEGABYTE, in_turns, seconds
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
    return seconds(product.tag_all, tagger, documents, clock=time.process_time)


def raw_text(model: Path, sentences: list[str]) -> list[float]:
    """Tokens a second of the command on raw lines, and of `tag_many` on the same tokens, ready cut.

    The command's time on one line, which is that of loading the model, is taken off.
    """
    documents = list(map(Document, product.tokens_of(model, sentences)))
    commands = (partial(command_seconds, model, text) for text in ("\n".join(sentences), sentences[0]))
    command, loading, library = in_turns(_SHORT_REPEATS, min, *commands, partial(library_seconds, model, documents))
    tokens = sum(map(len, documents))
    return [tokens / (command - loading), tokens / library]


def two_cores(model: Path, sentences: list[str]) -> list[float]:
    """Megabytes a second with two threads and with one, start-up included."""
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.txt")
        path.write_text("\n".join(with_new_words(sentences, _LARGE_FILE_MEGABYTES * MEGABYTE)), encoding="utf-8")
        commands = (partial(seconds, run, [*_TAG, model, path, "--threads", count]) for count in ("2", "1"))
        return [_LARGE_FILE_MEGABYTES / each for each in in_turns(_REPEATS, median, *commands)]


def start_up(model: Path, sentences: list[str]) -> list[float]:
    """Seconds to the first result, and to import Numba and ONNX Runtime."""
    compileall.compile_dir(Path(segcrf.__file__).parent, quiet=1)  # As pip does, unless the install is editable.
    commands = [*_TAG, str(model)], [sys.executable, "-uc", "import numba, onnxruntime; print()"]
    return in_turns(_SHORT_REPEATS, median, *(partial(_first_line_seconds, each, sentences[0]) for each in commands))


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


def draw(record: Record) -> str:
    def cells(ours: float, other: float) -> list[str]:
        return [f"{each:,.{0 if each > 100 else 2}f}" for each in (ours, other, ours / other)]

    rows = ([title, *cells(*record[each.__name__])] for each, title in _TITLES.items())
    return table([f"With `{record['preset']}`", "`segcrf tag`", "Against", "Ratio"], rows)


BENCHMARK = Benchmark.timing(__doc__, "command", measure, draw, product.MODEL_FLAG)

if __name__ == "__main__":
    BENCHMARK.main()
