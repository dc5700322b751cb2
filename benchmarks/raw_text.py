"""What raw text costs: the tokens that are recovered from naturally spaced text, and the F1 that is lost on it.

python -m benchmarks.raw_text [--test] [--preset NAME] [--seeds N] [--conll-model FILE]
"""

import argparse
import json
from pathlib import Path
from statistics import mean

import segcrf
from benchmarks.corpora import CORPORA, RESULTS
from benchmarks.natural_text import Spacer, group_sentences
from segcrf import Document, Tagger
from segcrf.document import Tokenizer


def read(corpus: str, test: bool) -> tuple[list[Document], list[Document], list[Document]]:
    """Give the training set, the dev set, and the one to score on."""
    paths = CORPORA[corpus]
    train, dev = list(segcrf.read(paths.train)), list(segcrf.read(paths.dev))
    return train, dev, list(segcrf.read(paths.test)) if test else dev


def recovery(corpus: str, test: bool) -> dict[str, dict[str, float]]:
    """Give the percentage of tokens that are cut exactly, and of gold spans whose edges are token edges."""
    train, _, scored = read(corpus, test)
    spacer = Spacer(train)
    texts = [spacer.join(sentences) for sentences in group_sentences(scored)]
    fitted = Tokenizer.fit("words", (sentence.tokens for document in train for sentence in document.sentences()))
    results = {}
    for name, tokenizer in (("default", Tokenizer()), ("fitted", fitted)):
        tokens, spans = [], []
        for document, places in texts:
            offsets = tokenizer.offsets(document.text)
            found = set(zip(offsets[::2], offsets[1::2], strict=True))
            starts, ends = set(offsets[::2]), set(offsets[1::2])
            tokens += [place in found for place in places]
            spans += [span.start in starts and span.end in ends for span in document.spans]
        results[name] = {"tokens": round(100 * mean(tokens), 2), "spans": round(100 * mean(spans), 2)}
    return results


def f1(tagger: Tagger, documents: list[Document]) -> float:
    return segcrf.evaluate(documents, list(tagger.tag_many(documents))).f1


def trained_on_columns(arguments: argparse.Namespace, seed: int) -> tuple[float, float]:
    """Score one CoNLL-2003 model on the column file and on its text."""
    train, dev, scored = read("conll2003", arguments.test)
    if arguments.conll_model:
        tagger = segcrf.load(arguments.conll_model)
    else:
        tagger = segcrf.train(train, dev=dev, preset=arguments.preset, seed=seed, threads=1)
    return f1(tagger, scored), f1(tagger, Spacer(train).texts(scored))


def trained_on_text(arguments: argparse.Namespace, seed: int) -> tuple[float, float]:
    """Train and score on NCBI's column files, and then on their text."""
    columns = read("ncbi-disease", arguments.test)
    texts = tuple(map(Spacer(columns[0]).texts, columns))
    on_columns, on_text = (
        f1(segcrf.train(train, dev=dev, preset=arguments.preset, seed=seed, threads=1), scored)
        for train, dev, scored in (columns, texts)
    )
    return on_columns, on_text


def summarise(runs: list[tuple[float, float]]) -> dict[str, object]:
    return {
        "columns_f1": [round(columns, 2) for columns, _ in runs],
        "text_f1": [round(text, 2) for _, text in runs],
        "mean_loss": round(mean(columns - text for columns, text in runs), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true", help="score on the test sets, not the dev sets")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--conll-model", type=Path, help="a model of CoNLL-2003's training file, instead of new ones")
    parser.add_argument("--output", type=Path, default=RESULTS / "raw_text.json")
    arguments = parser.parse_args()

    seeds = range(1, arguments.seeds + 1)
    conll_seeds = seeds[:1] if arguments.conll_model else seeds
    results = {
        "split": "test" if arguments.test else "dev",
        "preset": arguments.preset,
        "conll_model": arguments.conll_model and arguments.conll_model.name,
        "recovered": {corpus: recovery(corpus, arguments.test) for corpus, paths in CORPORA.items() if paths.dev},
        "conll2003": summarise([trained_on_columns(arguments, seed) for seed in conll_seeds]),
        "ncbi-disease": summarise([trained_on_text(arguments, seed) for seed in seeds]),
    }
    arguments.output.parent.mkdir(exist_ok=True)
    arguments.output.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
