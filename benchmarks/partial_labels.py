"""What `annotated_labels` is worth: CoNLL-2003 with PER and LOC marked in one half, and ORG and MISC in the other."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Benchmark, Record, Results, Run, Runner, product, table
from benchmarks.harness.data import CONLL_2003
from segcrf import Document

HALVES = ({"PER", "LOC"}, {"ORG", "MISC"})


def halved(documents: list[Document], declared: bool) -> list[Document]:
    """Keep one half's labels in every other document."""
    return [
        Document(
            document.tokens,
            [span for span in document.spans if span.label in HALVES[index % 2]],
            document.sentence_starts,
            annotated_labels=HALVES[index % 2] if declared else None,
        )
        for index, document in enumerate(documents)
    ]


def measure(preset: str) -> Record:
    train, dev, test = CONLL_2003.splits()
    # The dev data is as partial as the training data, as a user's would be.
    variants = {
        "All labels": (train, dev),
        "Halves, with `annotated_labels`": (halved(train, declared=True), halved(dev, declared=True)),
        "Halves, without": (halved(train, declared=False), halved(dev, declared=False)),
    }
    return {"test_f1": {name: product.f1(product.train(*data, preset=preset), test) for name, data in variants.items()}}


def runs(runner: Runner) -> Iterator[Run]:
    preset = runner.options.preset
    yield Run("partial_labels", {"preset": preset}, partial(measure, preset), product.fingerprint(preset))


def tables(results: Results) -> dict[str, str]:
    records = results.runs("partial_labels", by=("preset",))
    rows = ([f"`{each['preset']}`", name, f"{f1:.1f}"] for each in records for name, f1 in each["test_f1"].items())
    return {"partial-labels": table(["Preset", "Training data", "Test F1"], rows)}


BENCHMARK = Benchmark(__doc__, runs, tables, {"--preset": {"default": "fast"}})

if __name__ == "__main__":
    BENCHMARK.main()
