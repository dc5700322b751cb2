"""What `annotated_labels` is worth: CoNLL-2003 with PER and LOC marked in one half, and ORG and MISC in the other.

python -m benchmarks.partial_labels [--preset NAME]
"""

import argparse
import json

import segcrf
from benchmarks.corpora import CORPORA, RESULTS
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--preset", default="fast")
    preset = parser.parse_args().preset
    corpus = CORPORA["conll2003"]
    train, dev, test = (list(segcrf.read(path)) for path in (corpus.train, corpus.dev, corpus.test))
    # The dev data is as partial as the training data, as a user's would be.
    variants = {
        "All labels": (train, dev),
        "Halves, with `annotated_labels`": (halved(train, declared=True), halved(dev, declared=True)),
        "Halves, without": (halved(train, declared=False), halved(dev, declared=False)),
    }
    scores = {}
    for name, data in variants.items():
        tagger = segcrf.train(*data, preset=preset, threads=1)
        scores[name] = round(segcrf.evaluate(test, tagger.tag_many(test)).f1, 2)
        print(f"| {name} | {scores[name]:.1f} |", flush=True)
    (RESULTS / "partial_labels.json").write_text(json.dumps({"preset": preset, "test_f1": scores}, indent=1) + "\n")


if __name__ == "__main__":
    main()
