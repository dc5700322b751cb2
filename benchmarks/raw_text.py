"""What raw text costs: the tokens that are recovered from naturally spaced text, and the F1 that is lost on it."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import segcrf
from benchmarks.harness import Benchmark, Record, Results, Run, Runner, dress, product, table
from benchmarks.harness.data import CONLL_2003, CORPORA, Corpus
from benchmarks.harness.product import f1
from benchmarks.harness.text import Spacer, group_sentences
from segcrf.document import Tokenizer

_TITLES = {
    "conll2003": "CoNLL-2003, trained on the column file",
    "ncbi-disease": "NCBI disease, trained on the form that it is scored on",
}


def recovery(corpus: Corpus, split: str) -> Record:
    """Give the percentage of tokens that are cut exactly, and of gold spans whose edges are token edges."""
    train = corpus.read("train")
    spacer = Spacer(train)
    texts = [spacer.join(sentences) for sentences in group_sentences(corpus.read(split))]
    fitted = Tokenizer.fit("words", (sentence.tokens for document in train for sentence in document.sentences()))
    figures = {}
    for name, tokenizer in (("default", Tokenizer()), ("fitted", fitted)):
        tokens, spans = [], []
        for document, places in texts:
            offsets = document.cut(tokenizer, keep_spans=False).offsets
            found = set(zip(offsets[::2], offsets[1::2], strict=True))
            starts, ends = set(offsets[::2]), set(offsets[1::2])
            tokens += [place in found for place in places]
            spans += [span.start in starts and span.end in ends for span in document.spans]
        figures[name] = {"tokens": round(100 * mean(tokens), 2), "spans": round(100 * mean(spans), 2)}
    return figures


def trained_on_columns(options: Namespace, seed: int) -> Record:
    """Score one CoNLL-2003 model on the column file, on its text, plain and dressed, and on lists of its names."""
    train, dev, scored = map(CONLL_2003.read, ("train", "dev", options.split))
    model = options.conll_model
    tagger = segcrf.load(model) if model else product.train(train, dev, preset=options.preset, seed=seed)
    texts = Spacer(train).texts(scored)
    forms = {
        "columns_f1": scored,
        "text_f1": texts,
        **{name: [dress.apply(text, changes(text)) for text in texts] for name, changes in dress.DRESSES.items()},
        **{name: list(dress.lists_of_names(texts, separator)) for name, separator in dress.SEPARATORS.items()},
    }
    return {name: f1(tagger, documents) for name, documents in forms.items()}


def trained_on_text(options: Namespace, seed: int) -> Record:
    """Train and score on NCBI's column files, and then on their text."""
    columns = list(map(CORPORA["ncbi-disease"].read, ("train", "dev", options.split)))
    forms = {"columns_f1": columns, "text_f1": list(map(Spacer(columns[0]).texts, columns))}
    train = partial(product.train, preset=options.preset, seed=seed)
    return {name: f1(train(*data), scored) for name, (*data, scored) in forms.items()}


def measure(options: Namespace) -> Record:
    def by_form(scores: list[Record]) -> Record:
        return {name: [each[name] for each in scores] for name in scores[0]}

    seeds = range(1, options.seeds + 1)
    conll_seeds = seeds[:1] if options.conll_model else seeds
    return {
        "recovered": {name: recovery(corpus, options.split) for name, corpus in CORPORA.items() if corpus.dev},
        "conll2003": by_form([trained_on_columns(options, seed) for seed in conll_seeds]),
        "ncbi-disease": by_form([trained_on_text(options, seed) for seed in seeds]),
    }


def runs(runner: Runner) -> Iterator[Run]:
    options = runner.options
    model = options.conll_model and options.conll_model.name
    key = {"split": options.split, "preset": options.preset, "conll_model": model}
    yield Run("raw_text", key, partial(measure, options), product.fingerprint(options.preset, options.seeds))


def tables(results: Results) -> dict[str, str]:
    """Show the last run on the test sets, or failing that on the dev sets."""
    if not (record := results.run("raw_text", split="test") or results.run("raw_text")):
        return {"raw-text": "", "dressed-text": ""}
    recovered = [
        [CORPORA[name].title, *(f"{value:g}" for value in (cut["default"]["tokens"], *cut["fitted"].values()))]
        for name, cut in record["recovered"].items()
    ]
    scores = []
    for name, title in _TITLES.items():
        columns, text = mean(record[name]["columns_f1"]), mean(record[name]["text_f1"])
        figures = (f"{each:.2f}" for each in (columns, text, columns - text))
        scores.append([title, str(len(record[name]["text_f1"])), *figures])
    split, preset = record["split"], record["preset"]
    parts = (
        f"The percentage of {split} tokens that `words` cuts exactly, and of gold spans whose edges are token edges:",
        table(["Corpus", "Tokens, default", "Tokens, learnt", "Spans, learnt"], recovered),
        f"{split.title()} F1 with the preset `{preset}`:",
        table(["Corpus", "Seeds", "On the column file", "On text", "Lost"], scores),
    )
    return {"raw-text": "\n\n".join(parts), "dressed-text": dressed_table(record)}


def dressed_table(record: Record) -> str:
    scores = record["conll2003"]
    titles = {
        "text_f1": "Plain",
        **{name: name for name in dress.DRESSES},
        **{name: f"Only the names, five to a text, between {name}" for name in dress.SEPARATORS},
    }
    rows = [[title, f"{mean(scores[name]):.2f}"] for name, title in titles.items() if name in scores]
    return table(["CoNLL-2003 as text", f"{record['split'].title()} F1 of `{record['preset']}`"], rows)


FLAGS = {
    "--test": {"dest": "split", "action": "store_const", "const": "test", "default": "dev", "help": "not the dev sets"},
    "--preset": {"default": "fast"},
    "--seeds": {"type": int, "default": 3},
    "--conll-model": {"type": Path, "help": "a model of CoNLL-2003's training file, instead of new ones"},
}
BENCHMARK = Benchmark(__doc__, runs, tables, FLAGS)

if __name__ == "__main__":
    BENCHMARK.main()
