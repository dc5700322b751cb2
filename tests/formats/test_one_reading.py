"""Every command reads a file in the same way, and none guesses where the evidence is weak."""

import gzip
import io
import json
import zipfile
import zlib

import pytest

import segcrf
from segcrf import Document, SegcrfError


@pytest.fixture
def both(cli, tiny_model, tmp_path):
    """Run `convert` and `tag` on one file, check that they agree, and give the texts, or else the error."""

    def run(content, name="input.txt", *flags):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        outcomes = cli("convert", path, *flags), cli("tag", tiny_model, path, *flags)
        converted, tagged = (
            each.err.partition("error: ")[2].partition(" To pass bad")[0].strip()
            if each.status
            else [json.loads(line)["text"] for line in each.out.splitlines()]
            for each in outcomes
        )
        assert converted == tagged
        return tagged

    return run


def marked(documents):
    return [[f"{span.text} {span.label}" for span in document.spans] for document in documents]


def test_one_stray_byte_is_an_error_with_its_line(both):
    error = both("Müller\tB-PER\nran\tO\n".encode() + b"caf\xe9\tO\n")
    assert "line 3: " in error
    assert "--encoding" in error


def test_a_legacy_code_page_is_never_guessed_and_the_advice_works(both):
    content = "Łukasz\tB-PER\nran\tO\n".encode("cp1250")
    assert "--encoding, such as cp1252 for a file from Excel" in both(content)
    assert both(content, "input.txt", "--encoding", "cp1250") == ["Łukasz ran"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("Zoë\tB-PER\nran\tO\n".encode("utf-16"), ["Zoë ran"]),
        ("\ufeffZoë ran\n".encode("utf-16-be"), ["Zoë ran"]),
        ('[{"text": "Mira ran"}, {"text": "Osk"}]', ["Mira ran", "Osk"]),
        ('[\n {\n  "text": "Mira ran"\n }\n]', ["Mira ran"]),
        ("[]", []),
        ("", []),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_one_answer_from_every_command(both, content, texts, pack):
    assert both(pack(content.encode() if isinstance(content, str) else content)) == texts


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_may_be_longer_than_a_block(records, indent):
    rows = [{"text": f"Mira {number}", "meta": "x" * (300_000 if number == 3 else 100)} for number in range(3000)]
    assert [each["text"] for each in records(json.dumps(rows, indent=indent))] == [row["text"] for row in rows]


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
def test_between_tabs_a_quote_is_text(both, name):
    content = 'id\ttext\n1\t"Mira left\n2\tPeter ran\n3\tsize 15"\n'
    assert both(content, name) == ['"Mira left', "Peter ran", 'size 15"']
    assert both('id\ttext\n1\t"Hello"\n', name) == ['"Hello"']


def test_rows_that_a_spreadsheet_quoted_are_joined_aloud(both, caplog):
    content = 'id\ttext\n1\t"Mira said ""hi"""\n2\t"Dear Peter,\nthanks"\n'
    assert both(content, "a.tsv") == ['Mira said "hi"', "Dear Peter,\nthanks"]
    assert "run over several lines" in caplog.text


@pytest.mark.parametrize(
    "prose",
    [
        "We met Mira in Lisbon.\nShe gave us three ways to reach her.\nCall, text, email\nAnna, Bo, Cy\nTarn, Osk, Bay",
        "Notes\nYou may call, text, or write\nWe came, we saw, we left\nRain, sun, and wind\nTarn, Osk, and Kyoto",
        "Vitamin B-12\nHighway I-95\nBomber B-52",
        "Make a U-turn\nSend an E-mail\nWear a T-shirt",
        "Mira ran\nOsk froze",
        "Mira Voss flew to Lisbon .\nMira Voss flew to Lisbon .\nMira Voss flew to Lisbon .",
        "The word of this sentence\nis no heading at all\nand so is prose too",
    ],
)
def test_prose_is_never_taken_for_a_table(both, prose):
    assert both(prose) == prose.split("\n")


def test_text_is_converted_with_no_labels_and_never_learnt_from(cli, read):
    assert json.loads(cli("convert", stdin="Mira ran.\n").out) == {"text": "Mira ran.", "tokens": ["Mira", "ran", "."]}
    assert cli("convert", "--to", "conll", stdin="id,text\n7,Mira ran\n").out == "Mira\nran\n\n"
    with pytest.raises(SegcrfError, match="text with no labels"):
        read("id,text\n7,Mira ran\n")


def test_labels_with_no_prefix_and_no_outside_show_a_table_by_their_sentences(both):
    content = "".join(f"{number} number\nStreet{number} street\nTown{number} town\n\n" for number in range(4))
    assert both(content) == [f"{number} Street{number} Town{number}" for number in range(4)]


def test_a_folder_is_read_whole_and_what_it_skips_is_named(tmp_path, warnings):
    files = {
        "license_plates.conll": "AB12 B-PLATE\n",
        "license_17.txt": "Mira ran",
        "license_17.ann": "T1\tPER 0 4\tMira\n",
        "licence-numbers.txt": "X9 B-NUMBER\nexpired O\n",
        **dict.fromkeys(["LICENSE", "LICENSE-MIT.txt", "README.txt", "notes.md", ".hidden"], "Not a corpus."),
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "plates").mkdir()
    (tmp_path / "licence-numbers.txt").rename(tmp_path / "plates" / "licence-numbers.txt")
    assert marked(segcrf.read(tmp_path)) == [["Mira PER"], ["AB12 PLATE"], ["X9 NUMBER"]]
    for name in "LICENSE", "LICENSE-MIT.txt", "README.txt", "notes.md", ".hidden":
        assert name in warnings()


def test_tag_takes_several_files_and_folders_of_any_format(cli, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").mkdir()
    task = {"data": {"body": "Tarn froze"}, "annotations": []}
    files = {"notes/a.md": "Mira ran", "notes/b.txt": "Osk\nfroze", "notes/b.ann": "", "c.json": json.dumps([task])}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    found = map(json.loads, cli("tag", tiny_model, "notes", "c.json", "-", stdin="hi").out.splitlines())
    assert [(record.get("file"), record["text"]) for record in found] == [
        ("notes/a.md", "Mira ran"),
        ("notes/b.txt", "Osk\nfroze"),
        (None, "Tarn froze"),
        (None, "hi"),
    ]
    assert json.loads(cli("tag", tiny_model, "notes/a.md", "--unit", "file").out)["file"] == "notes/a.md"


@pytest.mark.parametrize(
    "content",
    [
        "Mira\tB-PER\n#London\tLOC\nran\tO\n",
        "Mira B-PER\n#London LOC\nran O\n",
        "word,tag\n#London,\nMira,B-PER\nran,O\n",
    ],
)
def test_a_faulty_row_is_not_deleted_as_a_comment(read, content):
    with pytest.raises(SegcrfError, match="line 2: "):
        read(content)


def test_an_empty_column_of_words_is_an_error(both):
    assert "is empty" in both("sentence,word,tag\ns1,,B-PER\ns1,,O\ns2,,O\n", "a.csv")


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_a_row_with_no_token_is_dropped_and_its_span_keeps_the_others(read, warnings, separator):
    rows = ["Osk B-LOC", " B-LOC", "Tarn I-LOC", " I-LOC", "Bay I-LOC", " O", "Kyoto I-LOC", " B-PER", "froze O"]
    documents = read("\n".join(["in O", "the O", "old O", *rows]).replace(" ", separator))
    assert marked(documents) == [["Osk LOC", "Tarn Bay LOC", "Kyoto LOC"]]
    assert documents[0].text == "in the old Osk Tarn Bay Kyoto froze"
    assert "no token: 4 " in warnings()


def test_label_studio_writes_labels_with_spaces_between_spaces(read, run):
    content = "-DOCSTART- -X- O\nAnna -X- _ B-First Name\nleft -X- _ O\n"
    assert marked(read(content)) == [["Anna First Name"]]
    assert run(content, to="conll").splitlines()[1] == "Anna -X- _ B-First Name O"


def test_a_label_that_may_stand_for_none_is_kept_with_a_warning(read, warnings):
    assert marked(read("old B-null\nboat O\n")) == [["old null"]]
    assert "'null' may stand for a missing one" in warnings()


def test_each_token_can_be_a_span_and_is_read_back(cli, read):
    content = "big\tADJ\nred\tADJ\n,\t,\n(\t-LRB-\n.\t.\n#\t#\n"
    expected = [["big ADJ", "red ADJ", ", ,", "( -LRB-", ". .", "# #"]]
    assert marked(read(content, each_token=True)) == expected
    assert marked(read(cli("convert", "--each-token", "--to", "conll", stdin=content).out)) == expected
    with pytest.raises(SegcrfError, match=r"line 3: .*--each-token"):
        read(content)


def test_a_tag_means_the_same_in_every_sentence(read, warnings):
    assert marked(read("m@osk\tE-MAIL\nis\tO\nmine\tO\n")) == [["m@osk E-MAIL"]]
    for beside in "O", "NAME":
        assert Document.from_tags(["m@osk", "Mira"], ["E-MAIL", beside]).spans[0].label == "E-MAIL"
    assert "scheme=" in warnings()
    assert Document.from_tags(["m@osk", "is"], ["E-MAIL", "O"], scheme="bioes").spans[0].label == "MAIL"
    assert Document.from_tags(["a", "b"], ["S-CLASS", "S-CLASS"], scheme="plain").ranges == [(0, 2, "S-CLASS")]
    assert len(Document.from_tags(["a", "b"], ["NN", "NN"], scheme="each-token").spans) == 2
    with pytest.raises(SegcrfError, match="Did you mean 'bioes'"):
        Document.from_tags(["a"], ["O"], scheme="bios")


def test_eval_reads_the_columns_that_the_model_was_trained_on(cli, tmp_path):
    corpus, model = tmp_path / "corpus.conll", tmp_path / "model.segcrf"
    corpus.write_text("1 Osk B-ORG B-LOC\n2 Bank I-ORG O\n3 in O O\n4 Tarn B-LOC O\n\n" * 20)
    segcrf.train(corpus, dev="none", preset="fast", columns="_,token,_,tag", epochs=5, output=model)
    scores = json.loads(cli("eval", model, corpus, "--json").out)
    assert (scores["gold"], scores["f1"]) == (20, 100)


def test_two_fields_of_spans_are_an_error_naming_both_and_the_advice_works(read):
    record = {"text": "Mira Voss", "spans": [[0, 4, "ORG"]], "entities": [[0, 9, "PER"]]}
    with pytest.raises(SegcrfError, match=r"both 'spans' and 'entities'.*--format jsonl"):
        read([record])
    assert marked(read([record], format="jsonl")) == [["Mira ORG"]]


@pytest.mark.parametrize("field", ["entities", "label"])
def test_what_tag_wrote_is_read_for_its_predictions(read, run, field):
    assert marked(read(run(json.dumps({"text": "Mira Voss", field: [[0, 9, "ORG"]]})))) == [["Mira PER"]]


def test_spans_that_are_only_words_give_way_to_tags(read):
    record = {"tokens": ["Mira", "ran"], "ner_tags": ["B-PER", "O"], "langs": ["en", "en"], "spans": ["PER: Mira"]}
    assert marked(read([record])) == [["Mira PER"]]


@pytest.mark.parametrize("line", ["T1\tPER 1 5\tMira", "T1\tPER 1 5", "T1\tPER 0 4\tMira"])
def test_brat_counts_a_byte_order_mark_unless_it_came_later(tmp_path, line):
    (tmp_path / "a.txt").write_text("Mira ran", encoding="utf-8-sig")
    (tmp_path / "a.ann").write_text(line)
    assert list(segcrf.read(tmp_path)) == [Document.from_text("Mira ran", [(0, 4, "PER")])]


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, "Mira B-PER\n")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "kind"),
    [
        (zipped("xl/workbook.xml"), "a.xlsx", "workbook"),
        (zipped("a.conll"), "a.zip", "zip file"),
        (zipped("segcrf.json"), "a", "segcrf model"),
        (zlib.compress(b"\x87\xa7version"), "a.spacy", "DocBin"),
        ('<?xml version="1.0"?>\n<a><b>Mira</b></a>', "a", "XML"),
        ("<Addresses><Street>Tarn Road</Street></Addresses>", "a.xml", "XML"),
        ("Mira".encode("utf-32"), "a", "UTF-32"),
    ],
)
def test_a_refusal_says_what_the_file_is(both, content, name, kind):
    error = both(content, name)
    assert kind in error
    assert "--encoding" not in error


def test_the_limits_hold_for_every_command(both, read):
    names = [f"column{number}" for number in range(1000)]
    assert "more than 1,000 columns" in both(",".join(["text", *names]) + "\nMira ran" + ",x" * 1000, "a.csv")
    assert "more than 1,000 columns" in both(("Mira" + " x" * 999 + " O\n") * 3, "a.conll")
    with pytest.raises(SegcrfError, match="over 200 characters"):
        read([{"text": "Mira", "spans": [[0, 4, "L" * 5000]]}])


def test_one_tagged_row_between_tabs_is_a_column_file(both):
    assert both("Mira\tB-PER\n", "one.tsv") == ["Mira"]


def test_a_column_that_is_headed_as_something_else_is_never_taken_for_the_tokens(both):
    content = "sentence_id,pos,tag\n1,NNP,B-PER\n1,VBD,O\n2,NNP,B-LOC\n"
    assert "no tokens" in both(content, "a.csv")
    assert both(content, "a.csv", "--columns", "sentence,token,tag") == ["NNP VBD", "NNP"]


@pytest.mark.parametrize("row", ["{}\t{}\n", "1\t{}\t{}\n"])
@pytest.mark.parametrize("words", ["_____", "-----", "____."])
def test_a_corpus_whose_words_were_blanked_is_refused(both, row, words):
    tags = ["B-PER", "O", "O", "B-LOC", "O"]
    assert "no tokens" in both("".join(map(row.format, words, tags)), "a.tsv")


def test_a_row_that_starts_with_a_hash_and_is_too_wide_is_no_comment(both):
    assert "line 2: the row '#saw NN O O' has 4 columns" in both(
        "Mira NNP B-PER\n#saw NN O O\nOsk NNP B-LOC\nnow RB O\n"
    )
