import json

import pytest

import segcrf
from segcrf import Document

SENTENCES = ["Mira Voss flew to Lisbon .", "Anna met Jonas in Oslo .", "It rained all day ."]


@pytest.fixture(scope="module")
def agreed(tiny_model):
    """Sentences whose gold spans are the model's own."""
    tagger = segcrf.load(tiny_model)
    documents = [Document(line.split(), tagger.tag(Document(line.split()))) for line in SENTENCES]
    assert {span.label for span in documents[0].spans} == {"PER", "LOC"}
    return documents


@pytest.fixture
def columns(agreed):
    rows = (zip(document.tokens, document.tags(), strict=True) for document in agreed)
    return "\n".join("".join(f"{token} {tag}\n" for token, tag in sentence) for sentence in rows)


@pytest.fixture
def scored(cli, tiny_model):
    def run(content, *flags):
        outcome = cli("eval", tiny_model, "-", "--json", *flags, stdin=content)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def record(text, spans, **fields):
    spans = [{"start": start, "end": end, "label": label} for start, end, label in spans]
    return json.dumps({"text": text, "spans": spans} | fields) + "\n"


def test_a_flat_model_is_scored_on_every_layer_unless_the_longest_are_chosen(scored):
    content = record("Mira Voss flew to Lisbon.", [(0, 9, "PER"), (5, 9, "LOC"), (18, 24, "LOC")])
    scores = scored(content)
    assert (scores["gold"], scores["outer"]["f1"], scores["inner"]["gold"], scores["inner"]["f1"]) == (3, 100, 1, 0)
    scores = scored(content, "--overlaps", "longest")
    assert (scores["f1"], "inner" in scores) == (100, False)


def test_json(scored, agreed, columns):
    total = sum(len(document.spans) for document in agreed)
    scores = scored(columns.replace("rained O", "rained B-LOC"), "--threads", 2)
    assert (scores["gold"], scores["predicted"], scores["correct"]) == (total + 1, total, total)
    assert (scores["precision"], scores["recall"]) == pytest.approx((100, 100 * total / (total + 1)))
    assert scores["labels"]["PER"]["f1"] == 100 > scores["f1"] > scores["labels"]["LOC"]["f1"]
    assert scores["seen"]["gold"] + scores["unseen"]["gold"] == total + 1
    assert scores["seen"]["recall"] == 100 > scores["unseen"]["recall"]
    assert sum(group["spans"] for group in scores["calibration"]["bins"]) == total


def test_table(cli, tiny_model, columns):
    outcome = cli("eval", tiny_model, "-", stdin=columns)
    assert [line.split()[:4] for line in outcome.out.splitlines()[1:4]] == [
        [name, "100.00", "100.00", "100.00"] for name in ("LOC", "PER", "overall")
    ]
    assert "expected calibration error" in outcome.out
    assert "warning" not in outcome.err


def test_errors_name_the_line_to_mend(cli, tiny_model, columns, tmp_path):
    test, errors = tmp_path / "test.conll", tmp_path / "errors.jsonl"
    faulty = columns.replace("rained O", "rained B-LOC").replace("Lisbon B-LOC", "Lisbon B-PER")
    test.write_text(f"-DOCSTART- O\n\n{faulty}")
    assert cli("eval", tiny_model, test, "--errors", errors).status == 0
    found = [json.loads(line) for line in errors.read_text().splitlines()]
    lines = test.read_text().splitlines()
    assert {(error["kind"], lines[error["line"] - 1], error["file"]) for error in found} == {
        ("wrong label", "Lisbon B-PER", str(test)),
        ("missed", "rained B-LOC", str(test)),
    }
    assert found[0]["confidence"] >= found[1]["confidence"]


def test_errors_hold_any_text(scored, tmp_path):
    text = "\ud83d 米 it rained"
    scored(record(text, [(7, 13, "WEATHER")]), "--errors", tmp_path / "errors.jsonl")
    lines = (tmp_path / "errors.jsonl").read_text(encoding="utf-8").splitlines()
    assert {json.loads(line)["context"] for line in lines} == {text}


def test_the_report_is_the_same_each_time(scored, columns, tmp_path):
    for name in ("first.html", "second.html"):
        scored("\n".join([columns.replace("rained O", "rained B-LOC")] * 7), "--report", tmp_path / name)
    page = (tmp_path / "first.html").read_text(encoding="utf-8")
    assert page == (tmp_path / "second.html").read_text(encoding="utf-8")
    assert "bootstrap resamples of the documents" in page
    assert page.count('data-kind="missed"') == 7


def test_raw_text_is_cut_without_seeing_gold(scored, tiny_model, tmp_path):
    text = "Mira Voss flew to Lisbonne."
    scores = scored(record(text, [(18, 24, "LOC")]))
    assert (scores["gold"], scores["correct"]) == (1, 0)
    assert scores["predicted"] == len(segcrf.load(tiny_model).tag(text))


def test_gold_spans_that_the_model_cannot_produce_are_missed(cli, tiny_model, columns):
    outcome = cli("eval", tiny_model, "-", stdin=columns.replace("day O", "day B-[red]\x1bDATE"))
    assert r"[red]\x1bDATE 0.00 0.00 0.00 1 0 0" in " ".join(outcome.out.split())
    assert "labels that the model lacks" in outcome.err


def test_labels_that_were_not_looked_for_are_left_out(scored, agreed, columns):
    people = [span[:3] for span in agreed[0].spans if span.label == "PER"]
    assert scored(record(agreed[0].text, people))["precision"] < 100
    assert scored(record(agreed[0].text, people, annotated_labels=["PER"]))["f1"] == 100
    chosen = scored(columns, "--labels", "PER")
    assert (list(chosen["labels"]), chosen["f1"]) == (["PER"], 100)


@pytest.mark.parametrize(
    "reshape",
    [
        pytest.param(lambda rows: rows, id="plain"),
        pytest.param(lambda rows: ["# sent_id = 0", *rows], id="comments"),
        pytest.param(lambda rows: ["-DOCSTART- -X- O", "", *(row.replace(" B-", " I-") for row in rows)], id="IOB1"),
        pytest.param(lambda rows: [row and "\t".join([*row.split(), "-"]) for row in rows], id="gold not last"),
        pytest.param(lambda rows: [" ".join(row.split()[::-1]) for row in rows], id="tag first"),
        pytest.param(lambda rows: ["word,tag", *(row.replace(" ", ",") for row in rows)], id="CSV"),
    ],
)
def test_score_of_tagged_columns_agrees(cli, scored, tiny_model, columns, tmp_path, reshape):
    content = "\n".join(reshape(columns.replace("rained O", "rained B-LOC").splitlines()))
    (tmp_path / "test.conll").write_text(content)
    tagged = cli("tag", tiny_model, tmp_path / "test.conll", "--to", "conll").out
    expected = "with {gold} phrases; found: {predicted} phrases; correct: {correct}.".format_map(scored(content))
    assert expected in cli("score", stdin=tagged).out


def test_a_model_that_needs_extra_columns_remembers_them(cli, tmp_path):
    # Only the second column tells the spans.
    corpus, model = tmp_path / "corpus.conll", tmp_path / "model.segcrf"
    corpus.write_text("a yes B-X\na no O\n\na no O\na yes B-X\n\n" * 30)
    segcrf.train(corpus, dev="none", preset="fast", columns="token,hint,tag", epochs=10).save(model)
    assert json.loads(cli("eval", model, corpus, "--json").out)["f1"] == 100


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--errors", "test.conll"], "would overwrite its input"),
        (["--errors", "-"], "Give a file name"),
        (["--errors", "out", "--report", "./out"], "uses it for something else"),
        (["--report", "absent/report.html"], "Cannot write absent/report.html"),
        (["absent.conll"], "absent.conll"),
        (["--threads", "0"], "--threads"),
    ],
)
def test_mistakes_are_named_and_nothing_is_lost(cli, tiny_model, columns, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "test.conll").write_text(columns)
    outcome = cli("eval", tiny_model, "test.conll", *flags)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == [columns]
