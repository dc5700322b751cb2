"""spaCy's and GLiNER's JSON. Their plainest records are among those of test_json_and_brat.py."""

import json

import pytest
import spacy

from segcrf import Document, SegcrfError

RAW = Document.from_text("🙂 Mira Voss ran", [(2, 11, "PER")])
PAIR = [RAW.text, {"entities": [[2, 11, "PER"]]}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([PAIR, PAIR]),
        json.dumps([PAIR, PAIR], indent=2),
        f"{json.dumps(PAIR)}\n{json.dumps(PAIR)}\n",
        json.dumps({"classes": ["PER"], "annotations": [None, PAIR, PAIR]}),
        json.dumps([[RAW.text, {"entities": [[2, 11, "PER", "Q1"]]}], [RAW.text, {"spans": {"sc": [[2, 11, "PER"]]}}]]),
    ],
)
def test_pairs_may_be_in_an_array_or_one_a_line(read, caplog, warnings, content):
    assert read(content) == [RAW, RAW]
    assert "as spaCy JSON" in caplog.text
    assert not warnings()


def test_a_span_group_that_adds_inner_spans_to_the_entities_is_read(read, warnings):
    bank, tarn, ran = [0, 9, "ORG"], [0, 4, "LOC"], [10, 13, "ACT"]
    (nested,) = read([["Tarn Bank ran", {"entities": [bank], "spans": {"segcrf": [bank, tarn]}}]])
    assert (nested.marks, warnings()) == ((tuple(bank), tuple(tarn)), "")
    (flat,) = read([["Tarn Bank ran", {"entities": [bank], "spans": {"sc": [bank, ran]}}]])
    assert flat.marks == (tuple(bank),)
    assert "span group" in warnings()


def test_a_pair_with_no_entities_was_not_annotated(read, warnings):
    documents = read([PAIR, ["Osk froze", {"cats": {"cold": 1}}], ["so", {"entities": []}]])
    assert [document.text for document in documents] == [RAW.text, "so"]
    assert "no annotation: 1 " in warnings()


def test_entities_may_be_tags_of_which_some_are_missing(read):
    words = ["Mira", "Voss", "ran"]
    whole, part = read([["Mira Voss ran", {"words": words, "entities": ["B-PER", "L-PER", tag]}] for tag in ("O", "-")])
    assert (whole, part) == (Document(words, [(0, 2, "PER")]), Document(words, [(0, 2, "PER")], annotated_labels=[]))
    with pytest.raises(SegcrfError, match="need 'words'"):
        read([["Mira", {"entities": ["U-PER"]}]])


def test_what_spacy_s_to_json_gives(read, records, warnings):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    tagged, untagged = nlp("🙂 Mira left.\n Osk froze."), nlp("Tarn froze")
    tagged.ents = [tagged.char_span(2, 6, "PER")]
    (document,) = read([untagged.to_json(), tagged.to_json()])
    assert document.tokens == ("🙂", "Mira", "left", ".", "Osk", "froze", ".")
    assert (document.text, document.marks, document.sentence_starts) == (tagged.text, ((2, 6, "PER"),), (0, 4))
    assert "no annotation: 1 " in warnings()
    assert [span.text for span in read(records(json.dumps(tagged.to_json())))[0].spans] == ["Mira", "Osk"]


@pytest.mark.parametrize(("text", "message"), [("<b>Mira left</b>", "Restore the text"), (None, "must be a string")])
def test_a_text_that_has_changed_under_its_tokens_is_refused(read, text, message):
    record = spacy.blank("en")("Mira left").to_json() | {"ents": [{"start": 0, "end": 4, "label": "PER"}]}
    with pytest.raises(SegcrfError, match=message):
        read([record | {"text": text}])


def test_gliner_s_ends_are_inclusive(read):
    record = {"tokenized_text": ["Mira", "Voss", "saw", "Osk"], "ner": [[0, 1, "person"], [3, 3, "place name"]]}
    assert read([record]) == [Document(record["tokenized_text"], [(0, 2, "person"), (3, 4, "place name")])]
    with pytest.raises(SegcrfError, match=r"line 1: .* the first token and the last"):
        read([{**record, "ner": [[3, 4, "place"]]}])


def test_gliner_may_give_the_text_and_the_labels_that_were_asked(read):
    record = {"text": "Osk\nfroze", "tokenized_text": ["Osk", "froze"], "ner": [[1, 1, "X"]], "ner_labels": ["X", "Y"]}
    (document,) = read([record])
    assert (document.text, document.marks, document.annotated_labels) == ("Osk\nfroze", ((4, 9, "X"),), {"X", "Y"})
