"""The code that users copy: the Hugging Face example, and the blocks in the layers' manual."""

import re
import runpy
import string
from pathlib import Path

import torch
import transformers

ROOT = Path(__file__).parents[2]


def save_tiny_encoder(folder):
    """A random BERT whose subwords are single characters, so that most words have several."""
    characters = [*string.ascii_letters, "."]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{each}" for each in characters)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)


def test_the_hugging_face_example_learns_its_spans(tmp_path, capsys):
    save_tiny_encoder(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "hugging_face.py"))["main"](str(tmp_path))
    found = [line.split("\t")[:2] for line in capsys.readouterr().out.splitlines()]
    assert found == [["Mira Voss", "PER"], ["Lisbon", "LOC"], ["Port Osk", "LOC"], ["Ilan", "PER"]]


def test_the_manuals_code_runs_and_its_partial_loss_is_a_marginal():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "layers.md").read_text("utf-8"), re.S)), names)
    torch.testing.assert_close((-names["partial_loss"]).exp(), names["lattice"].marginals()[:, 0, 1, 2])
