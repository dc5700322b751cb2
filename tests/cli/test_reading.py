import json

import pytest

DOCCANO = '{"text": "🙂 Tarn Bank", "label": %s}\n'


@pytest.mark.parametrize(
    ("flags", "content", "spans"),
    [
        (["--format", "doccano"], DOCCANO % '[[3, 7, "LOC"]]', [["Tarn LOC"]]),
        (["--offsets", "codepoints"], DOCCANO % '[[2, 6, "LOC"]]', [["Tarn LOC"]]),
        (["--overlaps", "longest"], DOCCANO % '[[3, 7, "LOC"], [3, 12, "ORG"]]', [["Tarn Bank ORG"]]),
        (["--empty", "skip"], "It O\n\nTarn B-LOC\n", [["Tarn LOC"]]),
        (["--encoding", "koi8-r"], "Мира B-PER\n".encode("koi8-r"), [["Мира PER"]]),
        (["--columns", "token,tag,_"], "Tarn B-LOC B-NP\n", [["Tarn LOC"]]),
        (["--labels", "LOC"], "Mira B-PER\nTarn B-LOC\n", [["Tarn LOC"]]),
        (["--label-names", "O,B-LOC"], '{"tokens": ["In", "Tarn"], "ner_tags": [0, 1]}', [["Tarn LOC"]]),
    ],
)
def test_each_flag_for_a_corpus_takes_effect(cli, flags, content, spans):
    outcome = cli("convert", *flags, stdin=content)
    records = map(json.loads, outcome.out.splitlines())
    assert [[f"{span['text']} {span['label']}" for span in each["spans"]] for each in records] == spans, outcome.err


@pytest.mark.parametrize(
    "command",
    [
        "train - -o model",
        "eval MODEL -",
        "inspect",
        "convert",
        "neighbours MODEL - Mira",
        "gazetteer - -o list --filter -",
    ],
)
def test_every_command_that_reads_a_corpus_takes_the_flags(cli, tiny_model, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    arguments = [tiny_model if word == "MODEL" else word for word in command.split()]
    outcome = cli(*arguments, "--format", "docano")
    assert outcome.status == 2
    assert "Did you mean 'doccano'?" in outcome.err
