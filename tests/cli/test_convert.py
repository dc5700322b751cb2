import json
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import segcrf
from segcrf import Document
from segcrf.formats import Writer

FULL = {
    "id": 7,
    "text": "Mira ran. So",
    "tokens": ["Mira", "ran", ".", "So"],
    "spans": [{"start": 0, "end": 4, "token_span": [0, 1], "label": "PER", "text": "Mira"}],
    "sentence_starts": [0, 3],
    "features": [{"pos": "NNP", "title": True}, {"pos": "VBD"}, {"pos": "."}, {"pos": "RB"}],
    "annotated_labels": ["LOC", "PER"],
}
TARNBOUND = '{"text": "Tarnbound bus", "label": [[0, 4, "LOC"]]}'


def test_json_lines_keep_everything(cli):
    status, out, err = cli("convert", "--to", "jsonl", stdin=json.dumps(FULL))
    assert (status, json.loads(out)) == (0, FULL)
    assert err == "Reading standard input as segcrf JSON Lines.\n"


def test_a_column_file_keeps_what_it_can_and_warns_of_the_rest(cli):
    _, out, err = cli("convert", "-", "--to", "conll", stdin=json.dumps(FULL) + '{"text": "", "spans": []}')
    assert out == "-DOCSTART-\t-X-\t-X-\tO\n\nMira\tNNP\tTrue\tB-PER\nran\tVBD\t_\tO\n.\t.\t_\tO\n\nSo\tRB\t_\tO\n\n"
    for words in ("annotated_labels", "booleans", "no token", "id and meta", "--columns token,pos,title,tag"):
        assert words in err
    back = json.loads(cli("convert", "--columns", "token,pos,_,tag", stdin=out).out)
    assert (back["sentence_starts"], back["features"][0]) == ([0, 3], {"pos": "NNP"})


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [("iob1", "I I B"), ("iob2", "B I B"), ("bioes", "B E S"), ("bilou", "B L U"), ("bmes", "B E S")],
)
def test_schemes(cli, scheme, tags):
    out = cli("convert", "--to", "conll", "--scheme", scheme, stdin="a B-X\nb I-X\nc B-X\n").out
    assert out.split()[1::2] == [f"{prefix}-X" for prefix in tags.split()]


def test_a_token_is_split_so_that_no_span_becomes_outside(cli):
    _, out, err = cli("convert", "--to", "conll", stdin=TARNBOUND)
    assert out == "Tarn\tB-LOC\nbound\tO\nbus\tO\n\n"
    assert "split for 1 span" in err
    assert json.loads(cli("convert", stdin=TARNBOUND).out)["tokens"] == ["Tarn", "bound", "bus"]
    assert len(json.loads(cli("convert", "--tokenizer", "chars", stdin=TARNBOUND).out)["tokens"]) == 12


def test_the_tokens_of_a_split_s_test_part_give_no_span_away(cli, tmp_path):
    records = "".join(
        json.dumps({"text": f"Tarnbound {n}", "spans": [[0, 4 + n % 2 * 5, "LOC"]]}) + "\n" for n in range(40)
    )
    assert cli("convert", "--split", "50,50", "-o", tmp_path, stdin=records).status == 0
    firsts = [
        {json.loads(line).get("tokens", [None])[0] for line in (tmp_path / name).read_text().splitlines()}
        for name in ("train.jsonl", "test.jsonl")
    ]
    assert firsts == [{"Tarn", "Tarnbound"}, {None, "Tarnbound"}]


def test_raw_text_can_stay_raw(cli):
    assert json.loads(cli("convert", "--tokenizer", "none", stdin=TARNBOUND).out) == {
        "text": "Tarnbound bus",
        "spans": [{"start": 0, "end": 4, "label": "LOC", "text": "Tarn"}],
    }


AWKWARD = [
    "a",
    "O",
    "#",
    "# a = 0",
    "# newdoc",
    '"',
    ",",
    "Port Osk",
    "\n",
    "a\tb",
    "-DOCSTART-",
    "{",
    "1",
    "\ud83d",
    "🙂",
]


@given(st.lists(st.tuples(st.sampled_from(AWKWARD), st.sampled_from(["O", "B-X", "I-X", "B-a b"])), min_size=1))
def test_awkward_tokens_keep_their_spans(cli, tmp_path, rows):
    document = Document.from_tags(*zip(("Mira", "B-X"), *rows, strict=True))
    (tmp_path / "in").write_text(
        json.dumps({"tokens": document.tokens, "spans": document.marks, "text": document.text})
    )
    assert cli("convert", tmp_path / "in", "-o", tmp_path / "out").status == 0
    assert list(segcrf.read(tmp_path / "out")) == [document]
    err = cli("convert", tmp_path / "in", "--to", "conll", "-o", tmp_path / "out").err
    [back] = segcrf.read(tmp_path / "out")
    assert (len(back), back.ranges) == (len(document), document.ranges)
    assert (back.tokens != document.tokens) == ("Changed" in err)


@pytest.fixture
def corpus(tmp_path):
    """A hundred documents of two sentences; the last ten repeat the first ten."""
    path = tmp_path / "train.conll"
    path.write_text("".join(f"-DOCSTART-\nname{number % 90} B-PER\n\nran O\n" for number in range(100)))
    return path


@pytest.mark.parametrize("to", ["jsonl", "conll"])
def test_a_split_keeps_documents_and_duplicates_together(cli, corpus, tmp_path, to):
    def split(*arguments):
        assert (
            cli("convert", corpus, "--to", to, "--split", "80,10,10", "-o", tmp_path / "parts", *arguments).status == 0
        )
        return [list(segcrf.read(tmp_path / "parts" / f"{name}.{to}")) for name in ("train", "dev", "test")]

    parts = split()
    assert [len(part) for part in parts] == pytest.approx([80, 10, 10], abs=2)
    assert sorted(document.text for part in parts for document in part) == sorted(d.text for d in segcrf.read(corpus))
    assert sum(len(set(part)) for part in parts) == 90
    assert all(document.sentence_starts == (0, 1) for part in parts for document in part)
    assert split() == parts != split("--seed", 1)


def test_two_shares_give_train_and_test_and_neither_is_empty(cli, tmp_path):
    cli("convert", "--split", "0.99,0.01", "-o", tmp_path, stdin="a O\n\nb O\n")
    assert {path.name: path.read_text().count("\n") for path in tmp_path.iterdir()} == {
        "train.jsonl": 1,
        "test.jsonl": 1,
    }


@pytest.mark.parametrize("to", ["jsonl", "conll"])
def test_a_split_is_refused_beside_a_part_that_it_would_not_replace(cli, corpus, tmp_path, to):
    parts = tmp_path / "parts"
    assert cli("convert", corpus, "--split", "80,10,10", "-o", parts).status == 0
    before = {path: path.read_bytes() for path in parts.iterdir()}
    status, _, err = cli("convert", corpus, "--split", "80,20", "--to", to, "-o", parts)
    assert (status, {path: path.read_bytes() for path in parts.iterdir()}) == (2, before)
    assert "dev.jsonl is no part of this split" in err


def test_a_split_that_fails_replaces_no_part_of_an_earlier_one(cli, corpus, tmp_path, monkeypatch):
    arguments = "convert", corpus, "--split", "80,10,10", "-o", tmp_path / "parts"
    assert cli(*arguments).status == 0
    before = {path: path.read_bytes() for path in (tmp_path / "parts").iterdir()}
    monkeypatch.setattr(Writer, "finish", Mock(side_effect=[[], [], OSError("No space left on device")]))
    assert cli(*arguments, "--seed", 1).status == 2
    assert {path: path.read_bytes() for path in (tmp_path / "parts").iterdir()} == before


def test_a_split_never_overwrites_its_input(cli, corpus):
    before = corpus.read_bytes()
    status, _, err = cli("convert", corpus, "--to", "conll", "--split", "80,20", "-o", corpus.parent)
    assert (status, corpus.read_bytes()) == (2, before)
    assert "overwrite its input" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--to xml", "--to cannot be 'xml'"),
        ("--to conll --scheme iob3", "--scheme cannot be"),
        ("--scheme bioes", "Add --to conll"),
        ("--to conll --tokenizer none", "needs tokens"),
        ("--split 80,10,10", "with -o"),
        ("--split 80,10 -o parts", "add up to 100"),
        ("--split 110,-10 -o parts", "add up to 100"),
        ("--split most,rest -o parts", "add up to 100"),
        ("--split 80,20 -o parts", "too few"),
        ("--overlaps first", "--overlaps cannot be"),
        ("--columns token,pos,tag", "standard input: --columns"),
    ],
)
def test_mistakes_are_one_message_and_no_output(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, err = cli("convert", *arguments.split(), stdin="Mira B-PER\n")
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err
