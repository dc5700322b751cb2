"""`dslim/bert-base-NER`, which its author fine-tuned on CoNLL-2003, in PyTorch at float32."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from benchmarks.harness.data import Corpus

_NAME = "dslim/bert-base-NER"
_BATCH_SENTENCES = 32


def train(corpus: Corpus, seed: int, model: Path) -> None:
    """It comes trained, so this only fetches it."""
    for kind in AutoTokenizer, AutoModelForTokenClassification:
        kind.from_pretrained(_NAME).save_pretrained(model)


def load(model: Path) -> Callable[[Sequence[Sequence[str]]], list[list[str]]]:
    tokenizer, network = AutoTokenizer.from_pretrained(model), AutoModelForTokenClassification.from_pretrained(model)
    names = network.config.id2label

    @torch.inference_mode()
    def tag(sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """A word has the tag of its first piece. Sentences are batched by length, to spare padding."""
        words, tags = list(map(list, sentences)), [[] for _ in sentences]
        lengths = list(map(len, tokenizer(words, is_split_into_words=True).input_ids))
        order = sorted(range(len(words)), key=lengths.__getitem__)
        for first in range(0, len(order), _BATCH_SENTENCES):
            chosen = order[first : first + _BATCH_SENTENCES]
            batch = [words[index] for index in chosen]
            inputs = tokenizer(batch, is_split_into_words=True, padding=True, return_tensors="pt")
            for row, (index, best) in enumerate(zip(chosen, network(**inputs).logits.argmax(2).tolist(), strict=True)):
                by_word = dict(zip(reversed(inputs.word_ids(row)), reversed(best), strict=True))
                tags[index] = [names[by_word[word]] for word in range(len(words[index]))]
        return tags

    return tag
