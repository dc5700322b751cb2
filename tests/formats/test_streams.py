import gzip
import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.formats import decoding, source
from segcrf.formats.catalog import text
from tests.formats.name_finder import NameFinder

TEXT = "Mira, hi\n\n \nZoë left Osk\n"
TABLE = 'id,text\n7,"Mira said ""hi"",\nthen left"\n8,NA\n'
COLUMNS = "-DOCSTART- O\n\nMira B-PER\nran O\n\nOsk B-LOC\n\n-DOCSTART- O\n\nhi O\n"


def texts(records):
    return [record.get("text") for record in records]


def test_every_line_is_a_record(records):
    found = records(TEXT)
    assert texts(found) == ["Mira, hi", "", " ", "Zoë left Osk"]
    span = {"start": 0, "end": 4, "token_span": [0, 1], "label": "PER", "text": "Mira", "probability": 0.75}
    assert found[0] == {"text": "Mira, hi", "tokens": ["Mira", ",", "hi"], "spans": [span]}


def test_other_units(records):
    assert texts(records("\na\nb\n\n \nc", unit="paragraph")) == ["a\nb", "c"]
    assert texts(records("a\n\nb\n", unit="file")) == ["a\n\nb"]


def test_only_line_ends_end_a_line(records):
    assert texts(records("a\u2028b\x0cc\x85d\n")) == ["a\u2028b\x0cc\x85d"]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv", "a.conll"])
def test_an_empty_file_has_no_records(records, name):
    assert records("", name) == []


@pytest.mark.parametrize("content", [TEXT, TABLE, COLUMNS, '{"text": "Zoë"}\n{"text": "Mira"}\n'])
def test_however_a_file_was_saved(records, content):
    clean = records(content)
    assert records(content.replace("\n", "\r\n").encode("utf-8-sig")) == clean
    assert records(content.replace("\n", "\r").rstrip()) == clean
    assert records(gzip.compress(content.encode())) == clean
    assert records(content.encode("utf-16")) == records(content.encode("utf-16"), encoding="utf-16") == clean
    assert records(f"\ufeff{content}".encode("utf-16-le"), encoding="utf-16-le") == clean
    assert records(content.encode("cp1252"), encoding="cp1252") == clean


@pytest.mark.parametrize(("content", "name"), [(TEXT, "a.txt"), (TABLE, "a.csv"), (COLUMNS, "a.conll")])
@pytest.mark.parametrize("size", [1, 2, 7])
def test_however_the_bytes_arrive(records, monkeypatch, content, name, size):
    clean = records(content, name)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", size)
    assert records(content.replace("\n", "\r\n").encode("utf-8-sig"), name) == clean


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        ("Mira flew a B-52\n", "a", "plain text"),
        ("Mira flew a B-52\nOsk flew a B-17\n", "a", "plain text"),
        ("Hello, text, world\nhi\n", "a", "plain text"),
        ("Osk 1 Tarn 0\nBay 2 Voss 0\nOsk 3 Bay 0\n", "a", "plain text"),
        ("[red]Mira\n{Mira}\n", "a", "plain text"),
        ('\n{"text": "a"}\n', "a", "segcrf JSON Lines"),
        ("id;Text\n1;a\n", "a", "CSV (separated by semicolons)"),
        ("text,label\nMira ran,O\nOsk froze,O\nIt is so,B-1\n", "a", "CSV (separated by commas)"),
        ("name,text,grade\nAnn,Mira ran,O\nBob,Osk froze,O\nCy,It is so,O\n", "a.csv", "CSV (separated by commas)"),
        ("Please send the photo, text, and video\nMira saw Osk, Tarn, and more\n", "a", "plain text"),
        ("Mira ran\ncall,text\nOsk froze\n", "a", "plain text"),
        ("Mira B-PER\nran O", "a", "columns token,tag"),
        ("Mira CITY\nran O\nto O\nOsk O\n", "a", "columns token,tag"),
        ("Mira NNP\nran VBD\n. .\n\nOsk NNP\nfroze VBD\n", "a", "columns token,_"),
        ("Mira\nran\n", "a.conll", "columns token "),
        ("Sentence,Word,Tag\n1,Mira,B-PER\n,ran,O\n", "a.csv", "CSV sentence,token,tag"),
        ("sentence,word\n1,Mira\n1,ran\n", "a.csv", "CSV sentence,token "),
    ],
)
def test_the_format_is_detected_and_shown(records, caplog, content, name, kind):
    caplog.set_level(logging.INFO)
    assert records(content, name)
    assert f" as {kind}" in caplog.text


def test_the_format_can_be_given(records):
    assert texts(records('{"text": "a"}\n', "a.jsonl", format="text")) == ['{"text": "a"}']
    assert texts(records("Mira\nran\n", format="conll")) == ["Mira ran"]


def test_json_fields_are_kept(records):
    given = {"id": 2**70, "meta": {"a": [None]}, "body": "Mira", "text": "title", "spans": [[0, 1, "X"]]}
    [found] = records(json.dumps(given), text_field="body")
    assert (found["text"], found["spans"][0]["text"]) == ("Mira", "Mira")
    assert (found["id"], found["meta"], found["body"]) == (2**70, {"a": [None]}, "Mira")
    assert (found["input_text"], found["input_spans"]) == ("title", [[0, 1, "X"]])


def test_given_tokens_are_kept(records):
    [found] = records('{"tokens": ["Mira,", "Port Osk", "Osk"], "sentence_starts": [0, 1]}')
    assert found["tokens"] == ["Mira,", "Port Osk", "Osk"]
    assert [(span["start"], span["token_span"]) for span in found["spans"]] == [(15, [2, 3])]


def test_a_lone_surrogate_gives_valid_output(records):
    [found] = records('{"text": "\\ud800 Mira"}')
    assert (found["tokens"], found["spans"][0]["start"]) == (["\ud800", "Mira"], 2)


@pytest.mark.parametrize(
    "content",
    [TABLE, TABLE.replace(",text", ";text").replace("7,", "7;").replace("8,", "8;"), f"Survey,\n,\n{TABLE},\n\n"],
)
def test_csv_cells_are_kept_as_text(records, content):
    found = records(content, "a.csv")
    assert [(record["id"], record["text"]) for record in found] == [("7", 'Mira said "hi",\nthen left'), ("8", "NA")]


def test_tabs_need_no_quoting_and_a_cell_may_be_long(records):
    long = "a " * 100_000
    assert texts(records(f'id\ttext\n1\t"Hi" said Mira\n2\t{long}\n', "a.tsv")) == ['"Hi" said Mira', long]


def test_a_column_file_keeps_its_documents(records):
    first, second = records(COLUMNS)
    assert (first["tokens"], first["sentence_starts"]) == (["Mira", "ran", "Osk"], [0, 2])
    assert first["input_tags"] == ["B-PER", "O", "B-LOC"]
    assert second["tokens"] == ["hi"]
    assert texts(records("Mira B-PER\nran O\n\nOsk B-LOC\n")) == ["Mira ran", "Osk"]


def test_sentences_before_the_first_document_mark_are_one_document(records):
    content = "Mira B-PER\nran O\n\n" * 2000 + "-DOCSTART- O\n\nhi O\n"
    assert len(records(content)) == len(records(gzip.compress(content.encode()))) == 2


@pytest.mark.parametrize("content", ["Mira NNP\nran VBD\n", "Mira NNP B-PER\nran VBD O\n"])
def test_a_model_remembers_its_columns(records, content):
    [found] = records(content, tagger=NameFinder("token,pos,tag", ("pos",)))
    assert found["features"] == [{"pos": "NNP"}, {"pos": "VBD"}]


def test_remembered_columns_give_way_to_a_file_that_is_plainly_otherwise(records):
    assert texts(records("Mira B-PER\nran O\n", tagger=NameFinder("tag,token"))) == ["Mira ran"]
    assert texts(records("be Mira B-PER\ngo ran O\n", tagger=NameFinder("_,token,tag"))) == ["Mira ran"]


BAD_RECORDS = [
    (
        "a.txt",
        b"Mira\nZo\xeb\nOsk\n",
        "line 2: this is not UTF-8 text: the byte 0xeb does not decode. Give its --encoding",
    ),
    ("a.jsonl", '{"text": "Mira"}\n{"text": \n{"text": "Osk"}', "line 2: this is not valid JSON"),
    ("a.jsonl", '{"text": "Mira"}\n"hi"\n{"text": "Osk"}', "line 2: a record must be an object"),
    ("a.jsonl", '{"text": "Mira"}\n{"body": "a"}\n{"text": "Osk"}', "line 2: the record has no 'text'"),
    ("a.jsonl", '{"text": "Mira"}\n\n{"text": null}\n{"text": "Osk"}', "line 3: 'text' must be a string"),
    ("a.csv", "id,text\n1,Mira\n2,a, b\n3,Osk\n", "line 3: the header has 2 columns, and this row has 3"),
    ("a.csv", 'id,text\n1,Mira\n2,"a" b\n3,Osk\n', "line 3: a quote is not closed"),
    ("a.conll", "Mira B-PER\n\nran O\nfast\n\nOsk B-LOC\n", "line 4: the row 'fast' has 1 column"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_RECORDS)
def test_a_bad_record_stops_the_run_or_is_passed_through(records, name, content, message):
    with pytest.raises(SegcrfError, match=f"{name}, {message}"):
        records(content, name)
    before, bad, after = records(content, name, on_error="keep")
    assert (before["text"], after["text"]) == ("Mira", "Osk")
    assert message in bad.pop("error")
    assert bad
    assert "spans" not in bad


def test_a_record_that_the_model_refuses_fails_alone(records):
    content = '{"id": 1, "text": "Mira"}\n{"tokens": ["Mira"], "features": [{"pos": "N"}]}'
    bad, good = records(content, tagger=NameFinder(feature_names=("pos",)), on_error="keep")
    assert (bad["id"], len(good["spans"])) == (1, 1)
    assert "line 1: the model needs features" in bad["error"]


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("Mira".encode("utf-16-le"), "a.txt", {"on_error": "keep"}, "--encoding"),
        ("a", "a.txt", {"encoding": "hex"}, "--encoding hex is unknown"),
        (gzip.compress(b"Mira\n" * 100, mtime=0)[:-9], "a.gz", {}, "gzip file is cut short"),
        ('[\n {\n "text": "a"},', "a.json", {}, "cut short"),
        ("id,body\n1,a\n", "a.csv", {}, "--text-field"),
        ("id,id,text\n1,2,a\n", "a.csv", {}, "two columns are headed 'id'"),
        ('{"text": "a"}', "a", {"unit": "file"}, "--unit has no meaning"),
        ("a", "a", {"to": "json"}, "Did you mean 'jsonl'"),
        ("a", "a", {"to": "conll", "threshold": 0.2}, "overlap"),
        ("a", "a", {"threshold": 50}, "between 0.01 and 1"),
        ("a", "a", {"to": "doccano", "n_best": 2}, "--to jsonl"),
    ],
)
def test_mistakes_are_named(records, content, name, options, message):
    with pytest.raises(SegcrfError, match=message):
        records(content, name, **options)


def test_a_line_or_paragraph_past_the_limit_is_refused(records, monkeypatch):
    monkeypatch.setattr(source, "MAX_HELD_CHARACTERS", 2**20)
    monkeypatch.setattr(text, "MAX_CHARACTERS", 100)
    with pytest.raises(SegcrfError, match="line 1: it is over 1 MiB"):
        records("a" * 2**21)
    with pytest.raises(SegcrfError, match="line 3: the paragraph has over 100 characters"):
        records("a\n\n" + "a\n" * 60, unit="paragraph")


PIECES = [*b'\n\n\n ,;\t"#{}[]:\xff\0', b"text", b'"text"', b'"tokens"', b"Mira", b"B-PER", b"O", b"-DOCSTART-", b"1"]


@pytest.mark.parametrize("name", ["a", "a.jsonl", "a.csv", "a.conll"])
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["jsonl", "conll", "doccano", "label-studio"]))
def test_a_damaged_file_gives_records_or_a_plain_error(run, name, pieces, to):
    content = b"".join(bytes([piece]) if isinstance(piece, int) else piece for piece in pieces)
    try:
        output = run(content, name, to=to, on_error="keep")
    except SegcrfError:
        return
    if to != "conll":
        found = json.loads(output) if to == "label-studio" else map(json.loads, output.splitlines())
        assert all(record.keys() & {"text", "error", "data"} for record in found)


def test_fields_that_only_share_a_name_with_ours_are_kept(records):
    [found] = records('{"text": "Mira ran", "tokens": 2, "features": ["vip"]}')
    assert (found["tokens"], found["input_tokens"], found["features"]) == (["Mira", "ran"], 2, ["vip"])
