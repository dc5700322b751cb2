"""The speed of `segcrf tag`: on raw text, on two cores, and to its first result. It needs an idle machine.

python -m benchmarks.command MODEL
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import segcrf
from benchmarks.corpora import RESULTS
from benchmarks.streaming import MEGABYTE, REPEATS, command_seconds, fresh_tagger, raw_sentences, with_new_words
from benchmarks.workload import report
from segcrf import Document
from segcrf.tagging import runtime_of

_LARGE_FILE_BYTES = 50 * MEGABYTE
# For the measures that take under a second, and so vary most.
_SHORT_REPEATS = 15
_TAG = [sys.executable, "-m", "segcrf", "tag"]


def library_seconds(model: Path, documents: list[Document]) -> float:
    tagger = fresh_tagger(model)
    start = time.process_time()
    for _ in tagger.tag_many(documents):
        pass
    return time.process_time() - start


def raw_text(model: Path, sentences: list[str]) -> tuple[float, float]:
    """Tokens a second of the command on raw lines, and of `tag_many` on the same tokens, ready cut."""
    tokenizer = runtime_of(segcrf.load(model)).tokenizer
    documents = [Document.from_text(sentence).cut(tokenizer, keep_spans=False) for sentence in sentences]
    text = "\n".join(sentences)
    runs = [(command_seconds(model, text), library_seconds(model, documents)) for _ in range(_SHORT_REPEATS)]
    command, library = (sum(map(len, documents)) / min(seconds) for seconds in zip(*runs, strict=True))
    return command, library


def two_cores(model: Path, sentences: list[str]) -> tuple[float, float]:
    """Megabytes a second with two threads and with one, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.txt")
        path.write_text("\n".join(with_new_words(sentences, _LARGE_FILE_BYTES)), encoding="utf-8")
        runs = [[_file_seconds(model, path, threads) for threads in (2, 1)] for _ in range(REPEATS)]
    two, one = (_LARGE_FILE_BYTES / MEGABYTE / median(seconds) for seconds in zip(*runs, strict=True))
    return two, one


def _file_seconds(model: Path, path: Path, threads: int) -> float:
    start = time.perf_counter()
    subprocess.run([*_TAG, model, path, "--threads", str(threads)], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def start_up(model: Path, sentences: list[str]) -> tuple[float, float]:
    """Seconds to the first result, and to import Numba and ONNX Runtime."""
    compileall.compile_dir(Path(segcrf.__file__).parent, quiet=1)  # As pip does, unless the install is editable.
    commands = [*_TAG, str(model)], [sys.executable, "-uc", "import numba, onnxruntime; print()"]
    runs = [[_first_line_seconds(command, sentences[0]) for command in commands] for _ in range(_SHORT_REPEATS)]
    ours, imports = map(median, zip(*runs, strict=True))
    return ours, imports


def _first_line_seconds(command: list[str], line: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        print(line, file=process.stdin, flush=True)
        if not process.stdout.readline():
            raise SystemExit(f"{command} failed")
        return time.perf_counter() - start


_MEASURES = {
    "Tokens a second from raw lines to JSON Lines, against `tag_many` on the same tokens": raw_text,
    "MB a second on a file of 50 MB with `--threads 2`, against one": two_cores,
    "Seconds to the first result, against importing Numba and ONNX Runtime": start_up,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model that needs no extra columns")
    parser.add_argument("--output", type=Path, default=RESULTS / "command.json")
    arguments = parser.parse_args()
    sentences, rows = raw_sentences(), [("", "`segcrf tag`", "Against", "Ratio")]
    results = {"preset": runtime_of(segcrf.load(arguments.model)).config.preset}
    for title, measure in _MEASURES.items():
        ours, other = measure(arguments.model, sentences)
        results[measure.__name__] = [round(ours, 3), round(other, 3)]
        rows.append((title, *(f"{each:,.{0 if each > 100 else 2}f}" for each in (ours, other, ours / other))))
    report(results, arguments.output, rows)


if __name__ == "__main__":
    main()
