import json

import pytest

import segcrf


def test_conll_keeps_each_line_and_appends_the_prediction(run):
    content = "-DOCSTART- -X- O\n\n# text = hi\nMira  NNP B-PER \n# SYM O\n\n\nOsk NNP O\n\n# the end\n"
    expected = "-DOCSTART- -X- O O\n\n# text = hi\nMira  NNP B-PER B-PER\n# SYM O O\n\n\nOsk NNP O B-LOC\n\n# the end\n"
    assert run(content, to="conll") == expected


def test_conll_repeats_a_gold_tag_that_is_not_last(run):
    content = "1\tMira\tB-PER\t-\n2\tPort Osk\tO\t-\n"
    assert run(content, "a.conll", to="conll") == "1\tMira\tB-PER\t-\tB-PER\tB-PER\n2\tPort Osk\tO\t-\tO\tO\n"


def test_a_csv_of_tokens_stays_one(run):
    content = 'Sentence,Word,Tag\n1,Mira,I-PER\n2,Osk,I-PER\n,",",O\n'
    assert run(content, "a.csv", to="conll") == (
        'Sentence,Word,Tag,gold,prediction\n1,Mira,I-PER,B-PER,B-PER\n2,Osk,I-PER,B-PER,B-LOC\n,",",O,O,O\n'
    )


def test_conll_from_text(run):
    assert run("Mira, hi\nOsk\n", to="conll") == "Mira\tB-PER\n,\tO\nhi\tO\n\nOsk\tB-LOC\n\n"


def test_conll_from_json_has_its_gold_even_inside_a_token(run):
    content = '{"text": "Mira", "label": []}\n{"text": "Tarnbound Mira", "label": [[0, 4, "LOC"]]}\n'
    assert run(content, to="conll") == "Mira\tO\tB-PER\n\nTarn\tB-LOC\tO\nbound\tO\tO\nMira\tO\tB-PER\n\n"


def test_conll_from_json_keeps_sentences_and_one_row_a_token(run):
    content = '{"tokens": ["Mira", "\\n", "a\\tb"], "sentence_starts": [0, 2]}'
    assert run(content, to="conll") == "-DOCSTART-\tO\n\nMira\tB-PER\n_\tO\n\na b\tO\n\n"


def test_conll_passes_a_bad_document_through(run):
    lines = run("Mira B-PER\nran O\n\nfast\nOsk O\n", "a.conll", to="conll", on_error="keep").splitlines()
    assert [line for line in lines if not line.startswith("# error = ")] == [
        *["Mira B-PER B-PER", "ran O O", "", "fast", "Osk O"]
    ]
    assert "line 4" in lines[2]


def test_doccano_counts_utf16_and_gets_no_empty_text(records, caplog):
    found = records('{"id": 1, "text": "🙂🙂 Mira ran"}\n{"text": ""}', to="doccano")
    assert found == [{"id": 1, "text": "🙂🙂 Mira ran", "label": [[5, 9, "PER"]]}]
    assert "no text" in caplog.text


def test_doccano_output_reads_back(run, tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text(run("🙂🙂 Mira ran\n", to="doccano"), encoding="utf-8")
    assert [span[:4] for document in segcrf.read(path) for span in document.spans] == [(3, 7, "PER", "Mira")]


def test_label_studio_gets_one_array_of_predictions(run):
    first, second = json.loads(run("id,text\n1,🙂 Mira\n2,hi\n", to="label-studio", from_name="ner", to_name="body"))
    assert first["data"] == {"id": "1", "text": "🙂 Mira"}
    [result] = first["predictions"][0]["result"]
    assert (result["from_name"], result["to_name"], result["type"]) == ("ner", "body", "labels")
    assert result["value"] == {"start": 2, "end": 6, "text": "Mira", "labels": ["PER"]}
    assert second["predictions"][0]["result"] == []
    assert json.loads(run("", to="label-studio")) == []


@pytest.mark.parametrize("to", ["doccano", "label-studio"])
def test_a_bad_record_can_still_be_imported(run, to):
    found = json.loads(run('{"text": oops}', to=to, on_error="keep"))
    fields = found[0]["data"] if to == "label-studio" else found
    assert fields["text"] == '{"text": oops}'
    assert "not valid JSON" in fields["error"]
