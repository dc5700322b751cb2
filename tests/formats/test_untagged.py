"""Column files as a stream is tagged with them: from a few lines, and perhaps with no tags."""

import logging
from pathlib import Path

import pytest

from segcrf.formats import Reading, ReadOptions, Source, decoding
from segcrf.formats.detection import detect


@pytest.mark.parametrize(
    ("lines", "columns", "names"),
    [
        (["Mira", "ran"], None, "token"),
        (["Mira NNP", "ran VBD"], None, "token,_"),
        (["1\tMira", "2\tran"], None, "_,token"),
        (["Mira B-PER", "ran O"], None, "token,tag"),
        (["Mira NNP", "ran VBD"], "token,pos,tag", "token,pos"),
        (["Mira NNP B-PER", "ran VBD O"], "token,pos,tag", "token,pos,tag"),
        (["sentence,word", "1,Mira", "1,ran"], None, "sentence,token"),
    ],
)
def test_the_tag_column_may_be_missing(records, caplog, lines, columns, names):
    caplog.set_level(logging.INFO)
    assert records("\n".join(lines), "input.conll", columns=columns)[0]["tokens"] == ["Mira", "ran"]
    assert f" {names} (" in caplog.text


def test_without_tags_a_hash_line_is_a_token_if_it_has_the_width(records):
    found = records("Mira\n#tarnfest\n# a remark\nran\n \nhi\n# newdoc\nOsk\n", "input.conll")
    assert [record["tokens"] for record in found] == [["Mira", "#tarnfest", "ran", "hi"], ["Osk"]]


@pytest.mark.parametrize(
    ("format", "arriving"),
    [
        ("conll", [b"Mira B-PER\n", b"# remark\n", b"ran O\n", b"\n"]),
        ("csv", [b"id,text\n", b"1,Mira ran\n"]),
        (None, [b'{"text": "Mira ran"}\n']),
        (None, [b'{\n  "text":\n', b'  "Mira ran"\n}\n']),
        (None, [b"Mira", b" ran\n"]),
    ],
)
def test_a_record_is_given_before_more_of_a_pipe_is_read(monkeypatch, format, arriving):
    blocks = iter([*arriving, b"Osk B-LOC\n"])
    monkeypatch.setattr(decoding, "read_blocks", lambda path: blocks)
    source = Source(Path("-"), Reading(ReadOptions(format=format), before_waiting=lambda: None))
    assert next(detect(source).read()).text == "Mira ran"
    assert list(blocks) == [b"Osk B-LOC\n"]


def test_a_first_line_shorter_than_a_byte_order_mark_is_answered_too(monkeypatch):
    blocks = iter([b"a\n", b"b\n"])
    monkeypatch.setattr(decoding, "read_blocks", lambda path: blocks)
    assert next(detect(Source(Path("-"), Reading(before_waiting=lambda: None))).read()).text == "a"
    assert list(blocks) == [b"b\n"]
