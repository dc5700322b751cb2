"""Fine-tune a Hugging Face encoder with a SpanCRF on top.

python examples/hugging_face.py bert-base-cased
"""

import sys

import torch
from transformers import AutoModel, AutoTokenizer

from segcrf.crf import SpanCRF, pool_words

SENTENCES = [["Mira", "Voss", "flew", "to", "Lisbon", "."], ["Port", "Osk", "welcomed", "Ilan", "."], ["It", "rained"]]
SPANS = [[(0, 2, "PER"), (4, 5, "LOC")], [(0, 2, "LOC"), (3, 4, "PER")], []]  # Half-open, in words.


class SpanTagger(torch.nn.Module):
    def __init__(self, name: str, labels: list[str]) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        self.encoder = AutoModel.from_pretrained(name)
        self.crf = SpanCRF(self.encoder.config.hidden_size, labels, head="pyramid")

    def forward(self, sentences: list[list[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        batch = self.tokenizer(sentences, is_split_into_words=True, padding=True, return_tensors="pt")
        hidden = self.encoder(**batch.to(self.encoder.device)).last_hidden_state
        return pool_words(hidden, [batch.word_ids(item) for item in range(len(sentences))])


def main(name: str) -> None:
    torch.manual_seed(0)
    model = SpanTagger(name, ["PER", "LOC"]).train()
    groups = [{"params": model.encoder.parameters(), "lr": 3e-5}, {"params": model.crf.parameters(), "lr": 3e-3}]
    optimiser = torch.optim.AdamW(groups)
    for _ in range(40):
        optimiser.zero_grad()
        model.crf.loss(*model(SENTENCES), SPANS).backward()
        optimiser.step()
    with torch.inference_mode():
        found = model.crf.decode(*model.eval()(SENTENCES))
    for words, spans in zip(SENTENCES, found, strict=True):
        for start, end, label, probability in spans:
            print(f"{' '.join(words[start:end])}\t{label}\t{probability:.2f}")


if __name__ == "__main__":
    main(sys.argv[1])
