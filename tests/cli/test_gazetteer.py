import gzip
import json

import pytest

CORPUS = """\
Tarn B-LOC
is O
nice O

Nice O
work O
, O
Osk B-PER

New B-LOC
Voss I-LOC
Bay I-LOC
met O
Mira B-LOC
at O
Port B-LOC
Ell I-LOC

Mira O
and O
Nice B-LOC
, O
Nice O
"""
TWICE = f"{CORPUS}\n{CORPUS}"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def clean(cli, write, tmp_path):
    def clean(entries, *arguments):
        outcome = cli("gazetteer", write("raw.lst", "\n".join(entries)), *arguments, "-o", tmp_path / "clean.lst")
        assert (outcome.status, outcome.out) == (0, ""), outcome.err
        return (tmp_path / "clean.lst").read_text(encoding="utf-8").splitlines()

    return clean


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("Tarn (river)", "Tarn"),
        ("Tarn (town), Ohio", "Tarn, Ohio"),
        ("Tarn Express (TE) Company", "Tarn Express Company"),
        ("Interleukin (IL)-2", "Interleukin (IL)-2"),
        ("Voss &amp; Sons", "Voss & Sons"),
        ("Voss&notary", "Voss&notary"),
        ("Port \u00a0 Osk", "Port Osk"),
        ("Osk II: The Return", "Osk II: The Return"),
        ("塔恩", "塔恩"),
        ("Category:Rivers", None),
        ("Template talk:Rivers", None),
        ("List of rivers", None),
        ("1974", None),
    ],
)
def test_a_raw_line_becomes_a_name_or_nothing(clean, raw, expected):
    assert clean(["Mira", raw]) == ["Mira", *filter(None, [expected])]


def test_lists_are_joined_without_entries_that_match_the_same_text(clean, tmp_path):
    (tmp_path / "more.gz").write_bytes(gzip.compress("\ufeffTARN\r\nVoss 's\r\ntarn\r\nOsk\r\n".encode()))
    assert clean(["Tarn", "Tarn (river)", "Voss's"], tmp_path / "more.gz") == ["Tarn", "Voss's", "tarn", "Osk"]


def test_copies_with_a_full_stop_go_only_from_a_list_that_was_doubled(clean):
    names = [f"Tarn{letter}" for letter in "abcdefghijklmnop"]
    assert clean([*names, "U.S", "U.S.", *(f"{name}." for name in names)]) == [*names, "U.S", "U.S."]
    assert clean([*names, "Osk Inc", "Osk Inc."]) == [*names, "Osk Inc", "Osk Inc."]


def test_commas_are_cut_on_request(clean):
    assert clean(["Tarn (town), Ohio", "1,000 Isles"], "--cut-commas") == ["Tarn", "1,000 Isles"]


def test_entries_of_other_kinds_are_dropped(clean, write):
    others = ["--exclude", write("a", "PORT OSK (band)"), "--exclude", write("b", "Mira\nVoss")]
    assert clean(["Tarn", "Port Osk", "Mira"], *others) == ["Tarn"]


def test_one_wrong_match_drops_nothing(clean, write):
    assert clean(["Nice", "work"], "--filter", write("corpus.conll", CORPUS)) == ["Nice", "work"]


def test_entries_that_are_mostly_wrong_are_dropped(clean, write):
    corpus = write("corpus.conll", TWICE)
    right, unseen, inside, tied = ["Tarn", "PortEll"], ["Ohio", "Work"], ["Voss", "New Voss"], ["Mira"]
    kept = [*right, *unseen, *inside, *tied]
    wrong = ["Nice", "work", "Bay met", "at Port"]
    assert clean([*kept, *wrong, "Osk"], "--filter", corpus) == [*kept, "Osk"]
    assert clean([*kept, *wrong, "Osk"], "--filter", corpus, "--labels", "LOC") == kept


def test_a_match_inside_a_span_of_another_label_is_not_wrong(clean, write):
    assert clean(["Voss", "Tarn"], "--filter", write("corpus.conll", TWICE), "--labels", "PER") == ["Voss"]


def test_a_match_is_judged_by_any_layer_s_span_on_its_range(clean, write):
    spans = [[0, 14, "ORG"], [0, 4, "PER"], [5, 8, "LOC"], [5, 8, "PER"]]
    corpus = write("corpus.jsonl", f"{json.dumps({'text': 'Voss Osk Times now', 'spans': spans})}\n" * 2)
    assert clean(["Voss", "Osk", "Times", "now"], "--filter", corpus, "--labels", "LOC") == ["Osk", "Times"]


def test_a_label_that_was_not_looked_for_gives_no_evidence(clean, write):
    records = [
        {"text": "Tarn, then Osk", "spans": [{"start": 0, "end": 4, "label": "LOC"}]},
        {"text": "Mira in Voss", "spans": [{"start": 0, "end": 4, "label": "PER"}], "annotated_labels": ["PER"]},
    ]
    corpus = write("corpus.jsonl", "\n".join(map(json.dumps, records * 2)))
    assert clean(["Tarn", "Osk", "Voss"], "--filter", corpus, "--labels", "LOC") == ["Tarn", "Voss"]


def test_each_step_is_counted(cli, write, tmp_path):
    raw, corpus = write("raw", "Tarn\nTARN\nOsk\nNice\n"), write("corpus.conll", TWICE)
    err = cli("gazetteer", raw, "--exclude", write("other", "Osk"), "--filter", corpus, "-o", tmp_path / "out").err
    assert all(f"Dropped 1 of {before} entries" in err for before in (4, 3, 2))
    assert (tmp_path / "out").read_text() == "Tarn\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--exclude", "raw"], "No entry is left"),
        (["--exclude", "absent"], "Cannot read absent"),
        (["--labels", "LOC"], "apply to --filter"),
        (["--filter", "corpus.conll", "--labels", "LOCC"], "Did you mean 'LOC'"),
        (["--filter", "bare.conll"], "has no spans"),
    ],
)
def test_a_mistake_leaves_the_earlier_output(cli, write, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write("corpus.conll", CORPUS)
    write("bare.conll", "Tarn O\nis O\n")
    output = write("clean", "earlier")
    outcome = cli("gazetteer", write("raw", "Tarn"), "-o", output, *arguments)
    assert (outcome.status, output.read_text()) == (2, "earlier")
    assert message in outcome.err
