"""Nested spans in columns of tags, and in what `tag` writes."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

import segcrf
from segcrf import Document, SegcrfError
from segcrf.formats import Place, Record, WriteOptions
from segcrf.formats.parts import make_writer, writers
from segcrf.tagging.streams import TagOptions, tag_stream
from tests.formats.drawn import marked
from tests.formats.name_finder import NestingFinder

ROWS = [("Osk", "B-ORG", "B-LOC"), ("Bank", "I-ORG", "O"), ("in", "O", "O"), ("Tarn", "B-LOC", "O")]
NESTED = Document(["Osk", "Bank", "in", "Tarn"], [(0, 2, "ORG"), (0, 1, "LOC"), (3, 4, "LOC")])


def table(row, above=""):
    return above + "".join(row.format(token=token, outer=outer, inner=inner) + "\n" for token, outer, inner in ROWS)


LAYERS = table("{token} {outer} {inner}")


@pytest.mark.parametrize(
    "content",
    [
        LAYERS,
        table("{token} {inner} {outer}"),
        table("{token} NN B-NP {outer} {inner} O"),
        table("{token},{outer},{inner}", above="word,tag,inner\n"),
        table("{inner},{outer},{token}", above="inner,tag,word\n"),
        table("{token}\t{outer}\t{inner}").replace("\tO\n", "\t_\n"),
        LAYERS.replace("B-LOC\n", "S-LOC\n"),
    ],
)
def test_tag_columns_that_share_their_labels_are_layers(read, warnings, content):
    assert read(content) == [NESTED]
    assert not warnings()


def test_a_layer_may_label_the_same_range_or_have_more_spans(read):
    assert marked(read("Osk B-ORG B-LOC\nbeat O O\nTarn B-LOC O\n")) == [["Osk LOC", "Osk ORG", "Tarn LOC"]]
    content = "Osk B-ORG B-LOC\nTarn I-ORG B-LOC\nLyn I-ORG B-LOC\nin O O\nVik B-LOC O\n"
    assert marked(read(content)) == [["Osk Tarn Lyn ORG", "Osk LOC", "Tarn LOC", "Lyn LOC", "Vik LOC"]]


def test_words_are_no_layer_though_they_spell_a_label(read):
    assert marked(read("B-person Mira\nO is\nO a\nO person\nO too\n")) == [["Mira person"]]


def test_a_layer_may_be_empty_for_longer_than_the_sample(read):
    assert read(f"{'x' * 1000} B-LOC O\nfroze O O\n\n" * 140 + LAYERS)[-1] == NESTED


@pytest.mark.parametrize("empty", ["_", "-", "0", "o"])
def test_a_column_with_no_tag_in_the_sample_is_not_ignored_once_it_has_one(read, empty):
    early = f"{'x' * 1000} B-LOC {empty}\nfroze O {empty}\n\n" * 140
    with pytest.raises(SegcrfError, match=r"column 3 .* on line 421.* --columns token,tag,tag\. .* token,tag,_\."):
        read(early + LAYERS)
    assert read(early + LAYERS, columns="token,tag,tag")[-1] == NESTED
    assert marked(read(early + LAYERS, columns="token,tag,_")[-1:]) == [["Osk Bank ORG", "Tarn LOC"]]
    assert marked(read(early + "Tarn B-LOC SpaceAfter=No\n")[-1:]) == [["Tarn LOC"]]


def test_nor_is_an_earlier_layer_that_is_all_o_there(read):
    with pytest.raises(SegcrfError, match=r"column 2 .* --columns token,tag,tag\."):
        read(f"{'x' * 1000} O B-LOC\nfroze O O\n\n" * 140 + table("{token} {inner} {outer}"))


def test_layers_with_labels_of_their_own_must_be_named(read):
    content = "Osk B-ADDRESS B-CITY\n7 I-ADDRESS B-ZIP\n"
    assert marked(read(content)) == [["Osk CITY", "7 ZIP"]]
    assert marked(read(content, columns="token,tag,tag")) == [["Osk 7 ADDRESS", "Osk CITY", "7 ZIP"]]
    assert read(f"# columns = token tag tag\n{content}") == read(content, columns="token,tag,tag")


@pytest.mark.parametrize("options", [{"columns": "token,tag,_"}, {"overlaps": "longest"}])
def test_the_outer_layer_can_be_read_alone(read, options):
    assert marked(read(LAYERS, **options)) == [["Osk Bank ORG", "Tarn LOC"]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a B-X O\nb I-X B-Y\nc O I-Y\n", r"line 6: .*cross.*--overlaps longest"), ("a O O\nb B-X B-\n", "line 7: ")],
)
def test_a_fault_in_a_layer_has_its_line(read, rows, message):
    with pytest.raises(SegcrfError, match=message):
        read(f"{LAYERS}\n{rows}", columns="token,tag,tag")


def test_hugging_face_s_second_layer_is_read(read):
    record = {"tokens": NESTED.tokens, "ner_tags": [1, 2, 0, 3], "nested_ner_tags": [3, 0, 0, 0]}
    assert read([record], label_names="O,B-ORG,I-ORG,B-LOC") == [NESTED]


def test_a_corpus_gets_a_column_for_each_layer(cli):
    expected = table("{token}\t{outer}\t{inner}", above="# columns = token tag tag\n") + "\n"
    assert cli("convert", "--to", "conll", stdin=LAYERS).out == expected


def test_tag_keeps_the_input_s_layers(run, records, warnings):
    (record,) = records(LAYERS)
    assert (record["input_tags"], record["input_inner_tags"]) == (
        ["B-ORG", "I-ORG", "O", "B-LOC"],
        [["B-LOC", "O", "O", "O"]],
    )
    assert not warnings()
    assert run(LAYERS, to="conll").splitlines()[0] == "Osk B-ORG B-LOC B-ORG B-LOC"
    assert "lacks 1 inner span" in warnings()


def test_beside_a_prediction_inner_spans_are_left_out_with_a_warning(run, warnings):
    content = json.dumps({"text": NESTED.text, "spans": NESTED.marks})
    assert run(content, to="conll").splitlines()[:2] == ["Osk\tB-ORG\tB-LOC", "Bank\tI-ORG\tO"]
    assert "lacks 1 inner span" in warnings()


@pytest.mark.parametrize("content", [LAYERS, table("{token} {outer} {inner} {outer}")])
def test_score_warns_that_it_does_not_score_layers(cli, content):
    assert "layers of nested spans" in cli("score", stdin=content).err


@pytest.mark.parametrize("to", writers())
@pytest.mark.parametrize("content", ["Osk Bank\n", "Osk O\nBank O\nin O\n"])
def test_every_output_keeps_a_nested_model_s_spans_or_refuses(tmp_path, to, content):
    (source := tmp_path / "input").write_text(content)
    pieces, options = [], TagOptions(writing=WriteOptions(to))
    if to == "conll":
        with pytest.raises(SegcrfError, match=r"cannot hold nested spans.*--to jsonl"):
            tag_stream(NestingFinder(), [source], pieces.append, options)
        assert not any(pieces)
        return
    tag_stream(NestingFinder(), [source], pieces.append, options)
    assert labels_in(tmp_path / "output", b"".join(pieces), to) == ["ORG", "LOC"]


@pytest.mark.parametrize("to", writers())
def test_every_output_keeps_a_corpus_s_spans(tmp_path, to):
    writer = make_writer(WriteOptions(to))
    content = b"".join([*writer.encode([Record(Place("corpus"), NESTED, gold=NESTED.marks)]), *writer.finish()])
    assert labels_in(tmp_path / "output", content, to)[:2] == ["ORG", "LOC"]


def labels_in(path, content, to):
    if to == "csv":
        return [row["label"] for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))]
    if to == "html":
        outer = ElementTree.fromstring(re.search(rb"<mark.*?</mark>.*?</mark>", content)[0])
        return [mark.findtext("small/bdi") for mark in outer.iter("mark")]
    path.write_bytes(content.replace(b'"predictions":[{', b'"annotations":[{'))
    return [span.label for document in segcrf.read(path) for span in document.spans]


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("Bank B-ORG O\nof I-ORG O\nOsk I-ORG B-LOC\nfell O O\n", "--columns token,tag,tag"),
        ("The B-NP O\nold I-NP O\nOsk I-NP B-LOC\nfell B-VP O\n", None),
        ("Mira B-PER B-PER\nVoss I-PER I-PER\nran O O\n", None),
    ],
)
def test_an_ignored_column_that_may_be_a_layer_is_named(tmp_path, caplog, content, advice):
    (path := tmp_path / "own.conll").write_text(content)
    assert len(next(iter(segcrf.read(path))).spans) == 1
    assert advice in caplog.text if advice else "is ignored" not in caplog.text
