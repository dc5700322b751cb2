"""Whether `audit` finds wrong labels, foretells a model's score, and is quick."""

import random
import time
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from statistics import mean

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Run, Runner, table
from benchmarks.harness.data import CONLL_2003, FEW, data_path
from benchmarks.harness.product import f1
from benchmarks.harness.runner import names_from
from benchmarks.peers.systems import DEFAULT
from segcrf import Document

_CORPORA, _SEEDS = ("conll2003", "ncbi"), range(3)
_SENTENCES, _FURTHER, _SPOILT = 1000, 4000, 0.05


def corrected() -> Record:
    """Rank the test set's sentences by their likeliest fault. One is faulty if CoNLL++ has changed a label in it."""
    others, test = [*CONLL_2003.read("train"), *CONLL_2003.read("dev")], CONLL_2003.read("test")
    mended = iter(_sentences(segcrf.read(data_path("conll2003/eng.testb.corrected.gz"))))
    is_faulty = {
        (number, index): sentence.ranges != next(mended).ranges
        for number, document in enumerate(test, len(others) + 1)
        for index, sentence in enumerate(document.sentences())
    }
    documents, ranked = [*others, *test], {}
    for fault in segcrf.audit(documents, threads=1).faults:
        document, start = documents[fault["document"] - 1], _range(fault)[0]
        index = sum(document.offsets[2 * first] <= start for first in document.sentence_starts) - 1
        if (sentence := (fault["document"], index)) in is_faulty:
            ranked.setdefault(sentence, is_faulty[sentence])
    hits, faulty = list(ranked.values()), sum(is_faulty.values())
    # The sentences with no disagreement tie for the last place.
    found = sum(hit * count / rank for rank, (hit, count) in enumerate(zip(hits, accumulate(hits), strict=True), 1))
    precision = (found + (faulty - sum(hits)) * faulty / len(is_faulty)) / faulty
    return {"average_precision": precision, "faulty": faulty, "of_first_hundred": sum(hits[:100])}


def planted(name: str, seed: int) -> Record:
    documents, faults = _spoil(_draw(name, seed)[:_SENTENCES], random.Random(seed))
    first = segcrf.audit(documents, threads=1, seed=seed).faults[: len(faults)]
    places = [(fault["document"] - 1, *_range(fault)) for fault in first]
    hits = [
        any(own == index and start < last and first < end for own, first, last in faults)
        for index, start, end in places
    ]
    return {"planted": len(faults), "share": sum(hits) / len(faults)}


def foretold(name: str, seed: int) -> Record:
    """Both times are the processor's, on one thread, in this run."""
    drawn = _draw(name, seed)
    documents, further = drawn[:_SENTENCES], drawn[_SENTENCES : _SENTENCES + _FURTHER]
    segcrf.train(documents[:20], epochs=1, threads=1).tag("This loads the kernels.")
    start = time.process_time()
    audit = segcrf.audit(documents, threads=1, seed=seed)
    middle = time.process_time()
    tagger = segcrf.train(documents, threads=1, seed=seed)
    cost = (middle - start) / (time.process_time() - middle)
    return {"f1": audit.f1, "interval": audit.interval, "further_f1": f1(tagger, further), "trainings": cost}


def _sentences(documents) -> list[Document]:
    return [sentence for document in documents for sentence in document.sentences()]


def _draw(name: str, seed: int) -> list[Document]:
    sentences = _sentences(FEW[name].read("train"))
    return random.Random(seed).sample(sentences, len(sentences))


def _range(fault: Record) -> tuple[int, int]:
    spans = fault["gold"] + fault["predicted"]
    return min(span["start"] for span in spans), max(span["end"] for span in spans)


def _spoil(sentences: list[Document], draw: random.Random) -> tuple[list[Document], list[tuple[int, int, int]]]:
    """Drop a span, relabel it or move one edge by a token, each as often where it can be. Also give where they were."""
    labels = sorted({span.label for sentence in sentences for span in sentence.spans})
    ranges = [dict(enumerate(sentence.ranges)) for sentence in sentences]
    places, faults = [(index, number) for index, own in enumerate(ranges) for number in own], []
    for index, number in draw.sample(places, round(_SPOILT * len(places))):
        start, end, label = ranges[index].pop(number)
        free = set(range(len(sentences[index]))).difference(*(range(*other[:2]) for other in ranges[index].values()))
        edges = (start - 1, end), (start + 1, end), (start, end - 1), (start, end + 1)
        shifted = [(*pair, label) for pair in edges if pair[0] < pair[1] and free.issuperset(range(*pair))]
        relabelled = [(start, end, other) for other in labels if other != label]
        if spoilt := draw.choice(draw.choice([way for way in ([None], relabelled, shifted) if way])):
            ranges[index][number] = spoilt
        faults.append((index, *sentences[index].spans[number][:2]))
    return [Document(each.tokens, own.values()) for each, own in zip(sentences, ranges, strict=True)], faults


def runs(runner: Runner) -> Iterator[Run]:
    if "corrected" in runner.options.studies:
        yield Run("audit", {"study": "corrected"}, corrected, DEFAULT.fingerprint)
    for study in (each for each in (planted, foretold) if each.__name__ in runner.options.studies):
        for seed in _SEEDS:
            for name in _CORPORA:
                key = {"study": study.__name__, "corpus": name, "seed": seed}
                yield Run("audit", key, partial(study, name, seed), DEFAULT.fingerprint)


def tables(results: Results) -> dict[str, str]:
    def cell(name: str, study: str, figure: str, form: str) -> str:
        records = results.runs("audit", by=("seed",), study=study, corpus=name)
        return format(mean(record[figure] for record in records), form) if records else "Not measured"

    columns = {
        "`audit`'s F1": ("foretold", "f1", ".1f"),
        "The model's, on further sentences": ("foretold", "further_f1", ".1f"),
        "Cost, in trainings": ("foretold", "trainings", ".1f"),
        "Planted faults among as many first": ("planted", "share", ".0%"),
    }
    rows = ([FEW[name].title, *(cell(name, *column) for column in columns.values())] for name in _CORPORA)
    sentence = (
        "Of the first 100 sentences, {of_first_hundred} are among the {faulty} that CoNLL++ corrects. "
        "The average precision is {average_precision:.2f}."
    )
    record = results.run("audit", study="corrected")
    return {
        "audited": table(["1,000 sentences of", *columns], rows),
        "audited-corrections": sentence.format(**record) if record else "Not measured.",
    }


BENCHMARK = Benchmark(__doc__, runs, tables, {"--studies": names_from(("corrected", "planted", "foretold"))})

if __name__ == "__main__":
    BENCHMARK.main()
