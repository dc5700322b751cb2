"""Spans given by quote, in the shapes that language models write."""

import json

import pytest

from segcrf import SegcrfError

TEXT = "Mira saw Osk, and Osk saw Miranda."
OBJECTS = [{"text": "Mira", "label": "PER"}, {"text": "Osk", "label": "LOC"}]


def marked(documents):
    return [[f"{span.text} {span.label}" for span in document.spans] for document in documents]


def keyed(quote, label):
    return [{quote: each["text"], label: each["label"]} for each in OBJECTS]


@pytest.mark.parametrize(
    "fields",
    [
        {"spans": OBJECTS},
        {"entities": OBJECTS + OBJECTS},
        {"entities": keyed("entity", "type")},
        {"entities": keyed("text", "entity")},
        {"Entities": keyed("Name", "Category")},
        {"extractions": keyed("extraction_text", "extraction_class")},
        {"entities": [{**each, "start": None, "end": None} for each in OBJECTS]},
        {"entities": [["Mira", "PER"], ["Osk", "LOC"]]},
        {"entities": [["PER", "Mira"], ["LOC", "Osk"]]},
        {"entities": [{"PER": "Mira"}, {"LOC": "Osk"}]},
        {"entities": {"PER": ["Mira"], "LOC": ["Osk"], "ORG": []}},
        {"entities": {"PER": "Mira", "LOC": [{"text": "Osk"}], "ORG": None}},
        {"entities": {"Mira": "PER", "Osk": "LOC"}},
        {"entities": {"text": ["Mira", "Osk"], "label": ["PER", "LOC"]}},
        {"output": {"entities": {"PER": ["Mira"], "LOC": ["Osk"]}}},
        {"response": json.dumps(OBJECTS)},
        {"response": f"Here they are:\n```json\n{json.dumps({'entities': OBJECTS})}\n```"},
    ],
)
def test_each_whole_word_occurrence_is_marked(read, warnings, fields):
    (document,) = read([{"text": TEXT, **fields}])
    assert document.marks == ((0, 4, "PER"), (9, 12, "LOC"), (18, 21, "LOC"))
    assert not warnings()


@pytest.mark.parametrize(
    ("text", "quote", "found"),
    [
        ("Mira's and d'Mira, not Mirage or Admira", "Mira", ["Mira", "Mira"]),
        ("5 mg, not 0.5 mg, 1,5 mg or 25 mg", "5 mg", ["5 mg"]),
        ("take 3, not 3.5", "3", ["3"]),
        ("C++, not C++x's ABC++", "C++", ["C++", "C++"]),
        ("in  New\r\n  York now", " New York ", ["New\r\n  York"]),
        ("O’Hara", "O'Hara", ["O’Hara"]),
        ("Zoe\u0308, not Zoe", "Zoë", ["Zoe\u0308"]),
        ("Zoe\u0308, not Zoe", "Zoe", ["Zoe"]),
        ("我在塔恩住", "塔恩", ["塔恩"]),
        ("US told us", "US", ["US"]),
        ("ha ha ha", "ha ha", ["ha ha"]),
    ],
)
def test_what_counts_as_an_occurrence(read, text, quote, found):
    (document,) = read([{"text": text, "spans": [{"text": quote, "label": "X"}]}])
    assert [span.text for span in document.spans] == found


def test_quotes_that_are_not_in_the_text_are_counted(cli):
    record = {"text": "İyi, mira voss saw Osk", "entities": {"PER": ["Mira Voss", "Tomas", "Vos"], "LOC": ["Osk"]}}
    summary = json.loads(cli("inspect", "--json", stdin=json.dumps(record)).out)
    assert (summary["labels"], summary["repairs"]) == ({"PER": 1, "LOC": 1}, {"unfound_quotes": 2, "recased_quotes": 1})
    assert (
        "not in their text as whole words: 2 (standard input, line 1)" in cli("convert", stdin=json.dumps(record)).err
    )


def test_a_quote_inside_a_longer_one_is_part_of_that(read):
    record = {"text": "The Osk Times left Osk", "entities": {"LOC": ["Osk"], "ORG": ["Osk Times"]}}
    assert marked(read([record])) == [["Osk Times ORG", "Osk LOC"]]
    assert read([record], labels="LOC")[0].marks == ((19, 22, "LOC"),)


def test_a_quote_that_is_only_inside_another_nests_if_its_label_differs(read):
    entities = {"PER": ["Mira Voss", "Voss"], "LOC": ["Osk", "Times Square"], "ORG": ["The Osk Times"]}
    record = {"text": "Mira Voss of The Osk Times Square", "entities": entities}
    assert marked(read([record])) == [["Mira Voss PER", "The Osk Times ORG", "Osk LOC"]]


def test_a_quote_with_two_labels_is_not_guessed(read, warnings):
    record = {"text": "Tarn left Tarn for Osk", "entities": {"PER": ["Tarn"], "LOC": ["Tarn", "Osk"]}}
    (document,) = read([record])
    assert (marked([document]), document.annotated_labels) == ([["Osk LOC"]], set())
    assert "two labels" in warnings()
    assert marked(read([record], map="PER=LOC")) == [["Tarn LOC", "Tarn LOC", "Osk LOC"]]


def test_offsets_count_only_where_they_cover_the_quote(read):
    spans = [
        {"text": "Tarn", "label": "PER", "start": 0, "end": 4},
        {"text": "Tarn", "label": "LOC", "start": 9, "end": 13},
    ]
    record = {"text": "Tarn left Tarn", "entities": spans}
    with pytest.raises(SegcrfError, match="--format quotes"):
        read([record])
    assert marked(read([record], format="quotes")) == [["Tarn PER", "Tarn LOC"]]


def test_a_missing_answer_is_not_an_empty_one(read, warnings):
    answers = [json.dumps(OBJECTS), "[]", None, "Sorry, I cannot help.", '[{"text": "Mi']
    documents = read([{"input": TEXT, "output": answer} for answer in answers])
    assert [len(document.spans) for document in documents] == [3, 0]
    assert "no annotation: 3 " in warnings()


def test_the_first_quote_may_come_late(read):
    assert len(read([{"text": "so", "entities": []}] * 200 + [{"text": TEXT, "entities": OBJECTS}])[-1].spans) == 3


def test_quotes_beside_empty_spans_are_pointed_out(read, warnings):
    read([{"text": TEXT, "spans": [], "entities": OBJECTS}])
    assert "seems to hold some" in warnings()


def test_another_object_is_not_taken_for_quotes(cli):
    assert "segcrf JSON Lines" in cli("convert", stdin=json.dumps({"text": TEXT, "response": {"status": "fine"}})).err


@pytest.mark.parametrize("answer", [["Mira"], [{"text": "Mira"}], [{"type": "PER"}], {"PER": [7]}, 7])
def test_an_item_that_cannot_be_read_is_an_error_with_its_line(read, answer):
    with pytest.raises(SegcrfError, match="line 2: the "):
        read([{"text": TEXT, "entities": OBJECTS}, {"text": TEXT, "entities": answer}])
