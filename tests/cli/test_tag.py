import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import segcrf
from segcrf import Document
from tests.corpora import people_and_places, write_columns

SENTENCE = "Mira Voss flew to Lisbon."


@pytest.fixture(scope="module")
def tagger(tiny_model):
    return segcrf.load(tiny_model)


@pytest.fixture
def tag(cli, tiny_model):
    def run(*arguments, stdin=""):
        outcome = cli("tag", tiny_model, *arguments, stdin=stdin)
        assert outcome.status == 0, outcome.err
        return [json.loads(line) for line in outcome.out.splitlines()]

    return run


def plain(spans):
    return [(span["start"], span["end"], span["label"]) for span in spans]


def test_standard_input_gives_the_spans_of_the_library(tag, tagger):
    first, empty = tag("--threads", 2, stdin=f"{SENTENCE}\n\n")
    assert plain(first["spans"]) == [span[:3] for span in tagger.tag(SENTENCE)] != []
    assert empty == {"text": "", "tokens": [], "spans": []}


def test_raw_text_and_its_tokens_give_the_same_spans(tagger):
    assert tagger.tag("Mira, hi", threshold=0.01)
    from_text, from_tokens = (
        [(span.token_span, span.label, span.probability) for span in tagger.tag(given, threshold=0.01)]
        for given in ("Mira, hi", Document(["Mira", ",", "hi"]))
    )
    assert from_text == from_tokens


def test_blank_inputs_keep_their_places(tagger):
    assert list(tagger.tag_many(["", " ", SENTENCE])) == [[], [], tagger.tag(SENTENCE)]
    with pytest.raises(TypeError):
        tagger.tag_many("Mira")


@pytest.mark.parametrize(
    "text",
    [
        "米拉去了塔恩 मीरा आई Zoe\u0308",
        "\ud800 Mira \u200b Voss 🙂 Lisbon",
        "<b>Mira [red]Mira",
        "v7." * 50_000,
        "a" * 10**6,
    ],
    ids=["scripts", "surrogate", "markup", "repeats", "long token"],
)
def test_spans_slice_back_from_any_text(tag, text):
    [record] = tag("--threshold", 0.01, stdin=json.dumps({"text": f"{text} {SENTENCE}"}))
    assert record["spans"]
    for span in record["spans"]:
        assert record["text"][span["start"] : span["end"]] == span["text"]
        assert "".join(record["tokens"][slice(*span["token_span"])]) == span["text"].replace(" ", "")


def test_a_full_stop_does_not_cut_a_span_and_any_run_of_chinese_can_be_one():
    cases = [("Visit St. Osk", 6, 13), ("米拉去了塔恩", 4, 6), ("मीरा आई", 0, 4)]
    documents = [Document.from_text(text, [(start, end, "LOC")]) for text, start, end in cases]
    tagger = segcrf.train(documents * 30, dev="none", preset="fast", epochs=10)
    assert [[span[:2] for span in tagger.tag(text)] for text, _, _ in cases] == [[case[1:]] for case in cases]


def test_threshold_and_n_best(tag, tagger):
    [record] = tag("--threshold", 0.01, "--n-best", 3, stdin=SENTENCE)
    assert plain(record["spans"]) == [span[:3] for span in tagger.tag(SENTENCE, threshold=0.01)]
    probabilities = [alternative["probability"] for alternative in record["alternatives"]]
    assert len(probabilities) == 3
    assert probabilities == sorted(probabilities, reverse=True)
    assert plain(record["alternatives"][0]["spans"]) == [span[:3] for span in tagger.tag(SENTENCE)]


@pytest.mark.parametrize(
    "path",
    ["wnut17/emerging.dev.conll", "formats/uner-ewt-dev.iob2", "formats/gmb.csv", "formats/doccano-setswana.jsonl"],
)
def test_score_takes_the_conll_output_as_it_is(cli, tiny_model, data, path):
    scores = json.loads(cli("eval", tiny_model, data / path, "--json").out)
    report = cli("score", stdin=cli("tag", tiny_model, data / path, "--to", "conll").out).out
    assert f"{scores['gold']} phrases; found: {scores['predicted']} phrases; correct: {scores['correct']}." in report


@pytest.mark.parametrize(
    ("flags", "content", "texts"),
    [
        (["--unit", "line"], "Mira\nran\n\nOsk", ["Mira", "ran", "", "Osk"]),
        (["--unit", "paragraph"], "Mira\nran\n\nOsk", ["Mira\nran", "Osk"]),
        (["--unit", "file"], "Mira\nran\n\nOsk", ["Mira\nran\n\nOsk"]),
        (["--text-field", "body"], '{"body": "Mira ran"}', ["Mira ran"]),
        (["--format", "text"], '{"text": "Mira"}', ['{"text": "Mira"}']),
        (["--format", "conll", "--columns", "_,token"], "a Mira\nb ran\n", ["Mira ran"]),
        (["--encoding", "cp1252"], b"Zo\xeb", ["Zoë"]),
    ],
)
def test_each_flag_for_the_input_takes_effect(tag, flags, content, texts):
    assert [record["text"] for record in tag(*flags, stdin=content)] == texts


def test_each_flag_for_an_annotation_tool_takes_effect(cli, tag, tiny_model):
    assert tag("--to", "doccano", stdin="🙂 Mira Voss ran") == [{"text": "🙂 Mira Voss ran", "label": [[3, 12, "PER"]]}]
    flags = "--to", "label-studio", "--from-name", "names", "--to-name", "body"
    (task,) = json.loads(cli("tag", tiny_model, *flags, stdin=SENTENCE).out)
    assert {(each["from_name"], each["to_name"]) for each in task["predictions"][0]["result"]} == {("names", "body")}


def test_a_failed_run_leaves_the_earlier_output(cli, tiny_model, tmp_path):
    output = tmp_path / "out.jsonl"
    assert cli("tag", tiny_model, "-o", output, stdin=SENTENCE)[:2] == (0, "")
    failed = cli("tag", tiny_model, "-o", output, stdin='{"text": "a"}\n{')
    assert failed.status == 2
    assert "standard input, line 2" in failed.err
    assert json.loads(output.read_text())["text"] == SENTENCE


def test_records_before_a_bad_one_are_written(cli, tiny_model):
    outcome = cli("tag", tiny_model, stdin='{"text": "a"}\n{\n{"text": "b"}\n')
    assert (outcome.status, json.loads(outcome.out)["text"]) == (2, "a")


def test_a_missing_file_is_a_plain_error(cli, tiny_model, tmp_path):
    outcome = cli("tag", tiny_model, tmp_path / "absent.txt")
    assert outcome.status == 2
    assert "absent.txt: there is no such file" in outcome.err


def test_a_terminal_is_not_sent_control_characters(cli, tiny_model, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True, raising=False)
    assert "\\x1b\t" in cli("tag", tiny_model, "--to", "conll", stdin="\x1b[2J").out


def test_each_line_is_answered_at_once_and_a_closed_pipe_ends_it_quietly(tiny_model):
    command = [sys.executable, "-m", "segcrf", "tag", tiny_model]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process, ThreadPoolExecutor(1) as pool:
        try:
            for line in (SENTENCE, "Osk"):
                process.stdin.write(f"{line}\n".encode())
                assert json.loads(pool.submit(process.stdout.readline).result(timeout=300))["text"] == line
            process.stdout.close()
            process.stdin.write(b"more\n")
            process.wait(timeout=60)
        finally:
            process.kill()
        assert process.stderr.read().decode() == "Reading standard input as plain text, one record a line.\n"


def test_a_model_with_columns_takes_untagged_rows_but_never_text_of_the_same_width(cli, tmp_path):
    corpus, model = write_columns(tmp_path / "corpus.conll", people_and_places(20), pos=True), tmp_path / "model"
    segcrf.train(corpus, dev="none", columns="token,pos,tag", preset="fast", epochs=1, output=model)
    assert json.loads(cli("tag", model, stdin="Mira NNP\nran XX\n").out)["tokens"] == ["Mira", "ran"]
    assert cli("tag", model, stdin="")[:2] == (0, "")
    for text in "Mira ran\n", "Mira in Tarn\nTomas left Kyoto\n", SENTENCE, "id,text\n7,Mira ran\n":
        refused = cli("tag", model, stdin=text)
        assert (refused.status, refused.out) == (2, "")
        assert "seems to be text alone, and the model needs token features: pos" in refused.err
    assert json.loads(cli("tag", model, "--format", "conll", stdin="Mira NEW\n").out)["features"] == [{"pos": "NEW"}]
