import pytest
from hypothesis import given
from hypothesis import strategies as st

from segcrf import SegcrfError
from segcrf.formats.offsets import COUNTINGS, GRAPHEMES, to_code_points, to_utf16


def record(text, *spans, **fields):
    return {
        "text": text,
        "spans": [dict(zip(("start", "end", "label", "text"), s, strict=False)) for s in spans],
    } | fields


def marks(document):
    return [span[:3] for span in document.spans]


def test_a_span_is_trimmed_and_the_repair_counted(read, warnings):
    assert marks(read([record("see Mira now", (3, 9, "PER"))])[0]) == [(4, 8, "PER")]
    assert "trimmed of white space at an edge: 1 " in warnings()


def test_a_span_inside_a_word_is_kept(read):
    [document] = read([record("Tarnbound bus", (0, 4, "LOC"))])
    assert (marks(document), document.has_tokens) == ([(0, 4, "LOC")], False)


def test_a_given_token_is_split_at_a_span_with_its_features_and_sentences(read, warnings):
    given = {"tokens": ["Tarnbound", "bus"], "features": [{"n": 1}, {"n": 2}], "sentence_starts": [0, 1]}
    [document] = read([record("Tarnbound bus", (0, 4, "LOC"), **given)])
    assert document.tokens == ("Tarn", "bound", "bus")
    assert (document.features, document.sentence_starts) == (({"n": 1}, {"n": 1}, {"n": 2}), (0, 2))
    assert "Given tokens split" in warnings()


BANK = [record("ok"), record("Tarn Bank", (0, 9, "ORG"), (0, 4, "LOC"))]


def test_spans_nest_unless_any_overlap_is_an_error(read):
    assert marks(read(BANK)[1]) == [(0, 9, "ORG"), (0, 4, "LOC")]
    assert marks(read([record("Tarn", (0, 4, "ORG"), (0, 4, "LOC"))])[0]) == [(0, 4, "LOC"), (0, 4, "ORG")]
    with pytest.raises(SegcrfError, match=r"line 2: .*LOC 0-4 'Tarn' and ORG 0-9 'Tarn Bank'.*--overlaps longest"):
        read(BANK, overlaps="error")


def test_a_crossing_names_the_record_both_spans_and_the_remedy(read):
    crossed = record("Tarn Bank Road", (0, 9, "ORG"), (0, 4, "LOC"), (5, 14, "LOC"))
    with pytest.raises(SegcrfError, match=r"line 3: .*ORG 0-9 'Tarn Bank' and LOC 5-14 .* cross.*--overlaps longest"):
        read([*BANK, crossed])


def test_the_shorter_of_two_that_cross_can_be_dropped_alone(read, warnings):
    crossed = record("Tarn Bank Rd", (5, 12, "LOC"), (0, 4, "LOC"), (0, 9, "ORG"), (10, 12, "X"))
    assert marks(read([crossed], overlaps="uncross")[0]) == [(0, 9, "ORG"), (0, 4, "LOC"), (10, 12, "X")]
    assert "overlap a longer one: 1 " in warnings()


def test_spans_that_cross_only_in_white_space_nest(read):
    assert marks(read([record("Tarn Bank now", (0, 9, "ORG"), (5, 10, "X"))])[0]) == [(0, 9, "ORG"), (5, 9, "X")]


def test_overlaps_go_to_the_longest_or_to_the_chosen_labels(read, warnings):
    assert marks(read(BANK, labels="LOC")[1]) == [(0, 4, "LOC")]
    chain = record("a b c d e f", (0, 3, "X"), (2, 7, "Y"), (4, 5, "X"), (6, 9, "X"), (8, 11, "Z"))
    assert marks(read([chain], overlaps="longest")[0]) == [(2, 7, "Y"), (8, 11, "Z")]
    assert "overlap a longer one: 3 " in warnings()


def test_duplicates_collapse_also_after_trimming(read):
    assert marks(read([record("Mira ran", (0, 4, "PER"), (0, 4, "PER"), (0, 5, "PER"))])[0]) == [(0, 4, "PER")]


@pytest.mark.parametrize(
    ("text", "start"), [("🙂🙂 Mira ran", 5), ("a\nb\nMira ran", 6), ("a\r\nb\r\nMira ran", 4), ("🙂\nMira ran", 4)]
)
def test_offsets_are_recounted_where_the_quote_proves_it(read, warnings, text, start):
    [document] = read([record(text, (start, start + 4, "PER", "Mira"))])
    assert [span.text for span in document.spans] == ["Mira"]
    assert "moved to their quoted text" in warnings()


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ((1, 5, "PER", "Mira"), "quotes 'Mira', but its offsets give 'ira '"),
        ((0, 3, "PER", "Mira"), "quotes"),
        ((2, 2, "PER"), "empty"),
        ((4, 0, "PER"), "reversed"),
        ((5, 9, "PER"), "outside"),
        ((5, 90, "PER", "ran"), "outside"),
        ((-3, 8, "PER", "ran"), "outside"),
        ((4, 5, "PER"), "only white space"),
        ((0.5, 4, "PER"), "whole number"),
        ((False, 4, "PER"), "whole number"),
        ((0, 4, 7), "no label"),
        ((0, 4, " "), "no label"),
    ],
)
def test_a_faulty_span_is_an_error_naming_the_record(read, span, message):
    with pytest.raises(SegcrfError, match=f"corpus, line 2: .*{message}"):
        read([record("ok"), record("Mira ran", span)])


def test_numbers_and_labels_as_a_spreadsheet_leaves_them(read):
    assert marks(read([record("Mira ran", ("0", 4.0, " PER "))])[0]) == [(0, 4, "PER")]


def test_offsets_can_be_declared_utf16(read, warnings):
    assert marks(read([record("🙂🙂 Mira ran", (5, 9, "PER"))], offsets="utf16")[0]) == [(3, 7, "PER")]
    assert not warnings()


def test_a_long_run_of_empty_records_is_a_warning_with_its_lines(read, warnings):
    first = record("Mira ran", (0, 4, "PER"))
    read([first, *(record(f"line {number}") for number in range(19))])
    assert not warnings()
    records = [first, *(record(f"line {number}") for number in range(30))]
    assert len(read(records)) == 31
    assert "line 2 to line 31" in warnings()
    assert "--empty skip" in warnings()
    assert len(read(records, empty="skip")) == 1


def test_a_record_is_not_empty_because_its_labels_were_left_out(read):
    records = [record("Mira", (0, 4, "PER")), record("Osk", (0, 3, "LOC")), record("so")]
    assert [marks(document) for document in read(records, labels="LOC", empty="skip")] == [[], [(0, 3, "LOC")]]


def test_a_text_labelled_in_two_ways_is_a_warning_with_its_lines(read, warnings):
    read([record("Osk", (0, 3, "LOC")), record("Osk", (0, 3, "LOC")), record("Osk", annotated_labels=["PER"])])
    assert not warnings()
    read([record("Osk", (0, 3, "LOC")), record("so"), record("Osk", (0, 3, "PER"))])
    assert "two ways: 1 " in warnings()
    assert "line 1, line 3" in warnings()


def test_labels_that_are_absent_or_look_alike_are_pointed_out(read, warnings):
    records = [record("Mira", (0, 4, "PER"), annotated_labels=["PER", "LOC"]), record("Jon", (0, 3, "Per"))]
    assert read(records, labels="PER,ORG")[0].annotated_labels == {"PER"}
    assert "'PER' and 'Per' look alike" in warnings()
    assert "No span has the label 'ORG'" in warnings()
    with pytest.raises(SegcrfError, match="Did you mean 'PER'"):
        read(records, labels="PERS")


@given(st.lists(st.sampled_from(["a", "é", "🙂", "\n", "\r\n"]), max_size=12), st.sampled_from(COUNTINGS))
def test_every_way_of_counting_is_undone(pieces, counting):
    def length(piece):
        if piece.endswith("\n"):
            return {"as they are": len(piece), "lf": 1, "crlf": 2}[counting.line_ends]
        return len(piece.encode("utf-16-le")) // 2 if counting.unit == "utf16" else 1

    text, edges = "".join(pieces), range(len(pieces) + 1)
    exact = [len("".join(pieces[:edge])) for edge in edges]
    assert to_code_points(text, [sum(map(length, pieces[:edge])) for edge in edges], counting) == exact
    assert to_utf16(text, exact) == [len(text[:offset].encode("utf-16-le")) // 2 for offset in exact]


def test_counting_graphemes_is_undone():
    pieces = ["a", "e\u0301", "\r\n", "👩\u200d👩\u200d👧", "🇵🇹", "b"]
    exact = [len("".join(pieces[:edge])) for edge in range(len(pieces) + 1)]
    assert to_code_points("".join(pieces), range(len(pieces) + 1), GRAPHEMES) == exact


@pytest.mark.parametrize(("start", "end"), [(0, -1), (1, 1), (1, 0), (0, 0)])
def test_offsets_that_are_off_by_one_are_a_warning(read, warnings, start, end):
    read([{"text": "Mira saw Tarn freeze", "spans": [[start, 4 + end, "PER"], [9 + start, 13 + end, "LOC"]]}])
    assert ("2 of 2 spans start or end inside a word" in warnings()) == bool(start or end)
