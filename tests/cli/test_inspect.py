import json
import tomllib

import pytest

import segcrf
from segcrf.training.config import load_preset

RECORDS = [
    {"text": "see Mira Voss now", "label": [[3, 14, "PER"]]},
    {"text": "Tarnbound bus", "label": [[0, 4, "LOC"]]},
    {"text": "Tarnbound bus", "label": []},
    *({"text": f"Osk {number}", "label": [[0, 3, "LOC"]]} for number in range(9)),
]
EXPORT = "\n".join(map(json.dumps, RECORDS))


def summary(cli, *arguments, **stdin):
    status, out, _ = cli("inspect", "--json", *arguments, **stdin)
    assert status == 0
    return json.loads(out)


def test_a_corpus_is_counted(cli):
    expected = {
        "formats": ["Doccano JSON Lines"],
        "documents": 12,
        "sentences": 12,
        "tokens": 27,
        "spans": 11,
        "labels": {"LOC": 10, "PER": 1},
        "rare_labels": ["PER"],
        "span_lengths": {"1": 10, "2": 1},
        "documents_without_spans": 1,
        "spans_cutting_tokens": 1,
        "duplicates": 1,
        "conflicts": [["standard input, line 2", "standard input, line 3"]],
        "repairs": {"trimmed_spans": 1},
    }
    found = summary(cli, stdin=EXPORT)
    assert {name: found[name] for name in expected} == expected
    assert summary(cli, "--tokenizer", "chars", stdin=EXPORT)["spans_cutting_tokens"] == 0


def test_the_table_shows_users_labels_as_text(cli):
    out = cli("inspect", stdin=EXPORT.replace("PER", "[red]my_\\u001b[2J")).out
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert {"[red]my_\\x1b[2J 1", "spans 11", "2 tokens 1", "spans cutting tokens 1"} <= set(rows)
    assert "standard input, line 2; standard input, line 3" in out


@pytest.mark.parametrize(
    ("tags", "bits"),
    [("O O O", (0, 0, 0)), ("O S-X O S-X O", (1, 0, 1)), ("O O S-X S-X O", (1, 1, 0)), ("O", (0, 0, 0))],
)
def test_label_information_of_sequences_worked_by_hand(cli, tags, bits):
    found = summary(cli, stdin="".join(f"a {tag}\n" for tag in tags.split()))
    assert (found["label_entropy"], found["conditional_entropy"], found["mutual_information"]) == pytest.approx(bits)


@pytest.mark.parametrize(
    ("name", "bits"), [("conll2000/train.txt", (3.36, 1.84, 1.52)), ("conll2003/eng.train", (1.24, 0.84, 0.40))]
)
def test_label_information_of_the_papers_corpora(cli, data, name, bits):
    found = summary(cli, data / name)
    measured = found["label_entropy"], found["conditional_entropy"], found["mutual_information"]
    assert measured == pytest.approx(bits, abs=0.005)


def test_the_known_faults_of_a_real_export_are_found(cli, data):
    found = summary(cli, data / "formats/doccano-setswana.jsonl")
    assert (found["repairs"], found["spans_cutting_tokens"], found["duplicates"]) == ({"trimmed_spans": 98}, 6, 19)


def test_a_model_is_described(cli, tiny_model):
    tagger = segcrf.load(tiny_model)
    assert summary(cli, tiny_model)["labels"] == list(tagger.labels)
    assert ", ".join(tagger.labels) in cli("inspect", tiny_model).out
    printed = tomllib.loads(cli("inspect", tiny_model, "--config").out)
    assert printed == load_preset("fast", with_base=True).override({"training": {"epochs": 8}}).model_dump(mode="json")


def test_a_truncated_model_is_not_taken_for_a_corpus(cli, tiny_model, tmp_path):
    (tmp_path / "model").write_bytes(tiny_model.read_bytes()[:500])
    status, _, err = cli("inspect", tmp_path / "model")
    assert status == 2
    assert "truncated" in err


def test_a_corpus_has_no_config(cli):
    status, _, err = cli("inspect", "--config", stdin=EXPORT)
    assert status == 2
    assert "Give a model" in err


def test_a_workbook_is_not_taken_for_a_model(cli, tmp_path):
    (tmp_path / "labels.xlsx").write_bytes(b"PK\x03\x04\x14\x00")
    assert "save the sheet as CSV" in cli("inspect", tmp_path / "labels.xlsx").err
