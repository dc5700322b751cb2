"""Layouts as a stream is tagged with them: from a few lines, and perhaps with no tags."""

import pytest

from segcrf.corpus.columns import split_sentences
from segcrf.corpus.layout import Mark
from segcrf.corpus.roles import detect_layout


@pytest.mark.parametrize(
    ("lines", "columns", "names"),
    [
        (["Mira", "ran"], None, ("token",)),
        (["Mira NNP", "ran VBD"], None, ("token", "_")),
        (["1\tMira", "2\tran"], None, ("_", "token")),
        (["Mira B-PER", "ran O"], None, ("token", "tag")),
        (["Mira NNP", "ran VBD"], "token,pos,tag", ("token", "pos")),
        (["Mira NNP B-PER", "ran VBD O"], "token,pos,tag", ("token", "pos", "tag")),
        (["sentence,word", "1,Mira", "1,ran"], None, ("sentence", "token")),
    ],
)
def test_the_tag_column_may_be_missing(lines, columns, names):
    assert detect_layout(lines, "input", columns=columns, need_tag=False).names == names


def test_without_tags_a_hash_line_is_a_token_if_it_has_the_width():
    layout = detect_layout(["Mira", "ran"], "input", need_tag=False)
    lines = ["#tarnfest", "# a remark", "# newdoc", " "]
    assert list(map(layout.parse, lines)) == [["#tarnfest"], Mark.COMMENT, Mark.DOCUMENT, Mark.BLANK]


def test_a_sentence_is_given_before_the_next_is_read():
    lines = iter(["-DOCSTART-", "", "Mira B-PER", "# remark", "ran O", "", "Osk B-LOC"])
    first = next(split_sentences(lines, detect_layout(["Mira B-PER"], "input"), "input"))
    assert first == ([["Mira", "B-PER"], ["ran", "O"]], [3, 5], True)
    assert list(lines) == ["Osk B-LOC"]
