"""Whether `segcrf tag` streams: its memory on many lines, and its time on one long line.

python -m benchmarks.streaming MODEL [--scale 0.1]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import count, cycle
from pathlib import Path

import segcrf
from benchmarks.corpora import CORPORA, RESULTS
from benchmarks.natural_text import Spacer
from segcrf import Tagger
from segcrf.records.options import TagOptions
from segcrf.records.pipeline import tag_stream
from segcrf.support.garbage import rare_collections

REPEATS = 3
MEGABYTE = 1_000_000

# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""
_LETTERS = str.maketrans("0123456789", "abdeiklmor")


def raw_sentences() -> list[str]:
    documents = list(segcrf.read(CORPORA["conll2003"].dev))
    spacer = Spacer(documents)
    return [spacer.join([sentence])[0].text for document in documents for sentence in document.sentences()]


def with_new_words(sentences: list[str], size: float) -> Iterator[str]:
    """Repeat the sentences up to `size` bytes, each time with a word that has not been seen."""
    for number, sentence in zip(count(), cycle(sentences)):
        line = f"Z{str(number).translate(_LETTERS)} {sentence}"
        yield line
        size -= len(line) + 1
        if size <= 0:
            return


def peak_megabytes(model: Path, lines: Iterable[str]) -> float:
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "segcrf", "tag", str(model)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
        process.stdin.writelines(line + "\n" for line in lines)
        peak, _ = process.communicate()
    if process.returncode:
        raise SystemExit("segcrf tag failed")
    return int(peak) / MEGABYTE


def fresh_tagger(model: Path) -> Tagger:
    tagger = segcrf.load(model)
    tagger.tag("One sentence loads the kernels.")
    return tagger


def command_seconds(model: Path, text: str) -> float:
    """Time all that the command does once the model is loaded: from a file's bytes to JSON Lines."""
    tagger = fresh_tagger(model)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.txt")
        path.write_text(text, encoding="utf-8")
        start = time.process_time()
        with rare_collections():
            tag_stream(tagger, path, len, TagOptions())
        return time.process_time() - start


def compare(sizes: list[float], values: list[float], unit: str) -> dict[str, object]:
    return {
        "input_megabytes": [size / MEGABYTE for size in sizes],
        unit: [round(value, 3) for value in values],
        "ratio": round(values[1] / values[0], 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model that needs no extra columns")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the 100 MB and 1 GB of lines")
    parser.add_argument("--output", type=Path, default=RESULTS / "streaming.json")
    arguments = parser.parse_args()
    model = arguments.model

    sentences = raw_sentences()
    stream_sizes = [size * MEGABYTE * arguments.scale for size in (100, 1000)]
    line_sizes = [0.5 * MEGABYTE, 5 * MEGABYTE]
    long_lines = [" ".join(with_new_words(sentences, size)) for size in line_sizes]
    seconds = [min(command_seconds(model, line) for _ in range(REPEATS)) for line in long_lines]
    results = {
        "model": model.name,
        "one_line": compare(line_sizes, seconds, "seconds"),
        "many_lines": compare(
            stream_sizes,
            [peak_megabytes(model, with_new_words(sentences, size)) for size in stream_sizes],
            "peak_megabytes",
        ),
    }
    arguments.output.parent.mkdir(exist_ok=True)
    arguments.output.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
