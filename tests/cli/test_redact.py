"""`segcrf redact`: every format keeps its layout, and carries nothing out that was hidden."""

import csv
import gzip
import io
import json
import re
import zlib
from html import escape

import pyarrow
import pyarrow.parquet
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

import segcrf
from segcrf import Document
from segcrf.formats.parts import format_names
from tests.corpora import people_and_places
from tests.document.strategies import nested_ranges

NAMES = ["Mira Voss", "Zoë Ångström", "Quill", "王小明"]
SECRETS = re.compile(r"(?i)mira|voss|zoë|zo\\u00eb|ngstr|quill|王|\\u738b")
WORDS = ["met", "in", "the", "rain", "🙂", "&", "é", '"', ",", "Osk"]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.toml"
    path.write_text(f"[PER]\nterms = {json.dumps(NAMES)}\n[PHONE]\npatterns = ['\\d{{7}}']", encoding="utf-8")
    return path


@pytest.fixture
def redact(cli, rules, tmp_path):
    """Give a file's content after redaction, and the messages."""

    def run(name, content, *options, model=rules):
        (source := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status, _, messages = cli("redact", model, source, "-o", tmp_path / f"new-{name}", *options)
        assert status == 0, messages
        written = (tmp_path / f"new-{name}").read_bytes()
        return written if isinstance(content, bytes) else written.decode(), messages

    return run


def document_of(phrases):
    tokens, ranges = [], []
    for phrase in phrases:
        if label := "PER" if phrase in NAMES else "LOC" if phrase == "Osk" else None:
            ranges.append((len(tokens), len(tokens) + len(phrase.split()), label))
        tokens += phrase.split()
    return Document(tokens, ranges)


DOCUMENTS = st.lists(
    st.lists(st.sampled_from(NAMES + WORDS), max_size=6).map(lambda some: document_of(["We", "Osk", "saw", *some])),
    min_size=1,
    max_size=3,
)


def json_lines(make):
    return lambda documents: "".join(json.dumps(make(each)) + "\n" for each in documents)


def table(header, make):
    def write(documents):
        csv.writer(output := io.StringIO()).writerows([header, *map(make, documents)])
        return output.getvalue()

    return write


def paragraphs(make, head=""):
    return lambda documents: "".join(head + "\n".join(make(each)) + "\n\n" for each in documents)


def rows_of(document):
    return zip(range(1, len(document) + 1), document.tokens, document.tags(), strict=True)


def treebank(document):
    yield f"# text = {document.text}"
    yield f"# text_en = {document.text.lower()}"
    for number, token, tag in rows_of(document):
        yield f"{number}\t{token}\t{token.lower()}\tX\t_\t_\t0\tdep\t_\tNER={tag}|Translit={token.upper()}"


def webanno(document):
    yield f"#Text={document.text}"
    edges = [len(document.text[:edge].encode("utf-16-le")) // 2 for edge in document.offsets]
    for at, token in enumerate(document.tokens):
        labels = [f"{label}[{id}]" for id, (start, end, label) in enumerate(document.ranges, 1) if start <= at < end]
        yield f"1-{at + 1}\t{edges[2 * at]}-{edges[2 * at + 1]}\t{token}\t{'|'.join(labels) or '_'}\t{token.lower()}"


def pubtator(document):
    yield f"7|t|{document.text[:6]}"
    yield f"7|a|{document.text[7:]}"
    for span in document.spans:
        yield f"7\t{span.start}\t{span.end}\t{span.text}\t{span.label}\twiki:{span.text.replace(' ', '')}"
    yield from (f"7\tMET\twiki:Osk\twiki:{span.text.replace(' ', '')}" for span in document.spans)


def inline(document):
    pieces = [*map(escape, document.text), ""]
    for start, end, label, text, *_ in reversed(document.spans):
        pieces[start] = f'<{label} key="{escape(text)}">{pieces[start]}'
        pieces[end - 1] += f"</{label}>"
    return f"  <s>{''.join(pieces)}</s><!-- {document.text} -->\n"


def studio_cell(document):
    return json.dumps([{"start": s.start, "end": s.end, "text": s.text, "labels": [s.label]} for s in document.spans])


WEBANNO_HEAD = (
    "#FORMAT=WebAnno TSV 3.3\n#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value\n"
    "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.segmentation.type.Lemma|value\n\n\n"
)
# For each format's name, and then any remark: a file's name, and how to write it.
WRITTEN = {
    "text": ("a.txt", lambda documents: "\n".join(each.text for each in documents)),
    "csv": ("a.csv", table(["title", "text"], lambda each: [each.text.upper(), each.text])),
    "label-studio csv": (
        "a.csv",
        table(["annotation_id", "lead_time", "text", "label"], lambda each: [1, 2, each.text, studio_cell(each)]),
    ),
    "conll with lemmas": (
        "a.conll",
        paragraphs(lambda each: [f"# text = {each.text}", *(f"{t} {t.lower()} {tag}" for _, t, tag in rows_of(each))]),
    ),
    "conllu": ("a.conllu", paragraphs(treebank)),
    "webanno": ("a.tsv", paragraphs(webanno, WEBANNO_HEAD)),
    "pubtator": ("a.pubtator", paragraphs(pubtator)),
    "xml": ("a.xml", lambda documents: f"<corpus>\n{''.join(map(inline, documents))}</corpus>\n"),
    "huggingface": (
        "a.jsonl",
        json_lines(lambda each: {"tokens": each.tokens, "ner_tags": each.tags(), "low": each.text.lower().split()}),
    ),
    "gliner": (
        "a.jsonl",
        json_lines(lambda each: {"tokenized_text": each.tokens, "ner": [[a, b - 1, c] for a, b, c in each.ranges]}),
    ),
    "spacy pairs": ("a.jsonl", json_lines(lambda each: [each.text, {"entities": each.marks}])),
    "quotes": (
        "a.jsonl",
        json_lines(lambda each: {"input": each.text, "output": json.dumps({s.text: s.label for s in each.spans})}),
    ),
    "jsonl by columns": (
        "a.jsonl",
        json_lines(
            lambda each: {
                "text": each.text,
                "spans": {name: [getattr(s, name) for s in each.spans] for name in ("start", "end", "label", "text")},
            }
        ),
    ),
}
CONVERTED = {"jsonl": ".jsonl", "conll": ".conll", "doccano": ".jsonl", "label-studio": ".json", "prodigy": ".jsonl"}
CONVERTED |= {"spacy": ".spacy", "parquet": ".parquet"}


def write_as(format, documents, folder, cli):
    if format in WRITTEN:
        name, write = WRITTEN[format]
        (folder / name).write_bytes(write(documents).encode())
    elif format == "brat":
        for number, each in enumerate(documents):
            lines = (f"T{at}\t{s.label} {s.start} {s.end}\t{s.text}\n" for at, s in enumerate(each.spans))
            notes = (f"#{at}\tAnnotatorNotes T{at}\t{s.text}?\n" for at, s in enumerate(each.spans))
            links = (f"N{at}\tReference T{at} Wiki:{s.text[:4]}\t{s.text}\n" for at, s in enumerate(each.spans))
            (folder / f"{number}.txt").write_bytes(each.text.encode())
            (folder / f"{number}.ann").write_bytes("".join([*lines, *notes, *links]).encode())
    else:
        records = json_lines(lambda each: {"text": each.text, "spans": each.marks, "meta": {"about": each.text}})
        target = folder / f"a{CONVERTED[format]}"
        assert cli("convert", "--to", format, "-o", target, stdin=records(documents)).status == 0


def content_of(path):
    if path.suffix == ".parquet":
        return str(pyarrow.parquet.read_table(path).to_pylist())
    return zlib.decompress(path.read_bytes()).decode(errors="ignore") if path.suffix == ".spacy" else path.read_text()


FORMATS = [*WRITTEN, *CONVERTED, "brat"]


def test_every_format_is_tried():
    assert {format.split()[0] for format in FORMATS} == set(format_names())


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=12)
@given(documents=DOCUMENTS, style=st.sampled_from(["label", "mask", "numbered"]))
def test_no_format_carries_hidden_text_out_or_loses_the_rest(cli, rules, tmp_path_factory, format, documents, style):
    folder, target = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("out")
    write_as(format, documents, folder, cli)
    status, out, messages = cli("redact", rules, folder, "-o", target, "--with", style)
    assert (status, out) == (0, ""), messages
    assert sorted(path.name for path in target.iterdir()) == sorted(path.name for path in folder.iterdir())
    assert not SECRETS.search(messages + "".join(map(content_of, target.iterdir())))

    def texts(where):
        found = (json.loads(line)["text"] for line in cli("convert", where).out.splitlines())
        return [re.sub(rf"{'|'.join(NAMES)}|[█王小明]|\[PER[^]]*\]|\s", "", text) for text in found]

    assert texts(target) == texts(folder) != []
    if format not in ("text", "csv", "quotes"):
        for old, new in zip(documents, segcrf.read(target), strict=True):
            assert [span.label for span in new.spans] == [span.label for span in old.spans]
            for span in new.spans:
                assert re.fullmatch(r"Osk" if span.label == "LOC" else r"(\[PER[^]]*\]|[█ ])+", span.text)
    if not SECRETS.search(" ".join(each.text for each in documents)) and format not in ("spacy", "parquet"):
        assert all((target / path.name).read_bytes() == path.read_bytes() for path in folder.iterdir())


ONE_TAG_A_TOKEN = ("conll with lemmas", "conllu", "huggingface")


@pytest.mark.parametrize("format", [each for each in FORMATS if each not in ONE_TAG_A_TOKEN])
@settings(max_examples=8)
@given(ranges=nested_ranges(6, st.sampled_from(["ORG", "PER", "name"])))
def test_nested_spans_leak_nothing_and_stay_nested(cli, rules, tmp_path_factory, format, ranges):
    folder, target = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("out")
    tokens = ["We", "Osk", "saw", "Mira", "Voss", "Bank", "of", "Quill", "🙂"]
    old = Document(tokens, [(1, 2, "LOC"), (2, 9, "ORG"), *((start + 3, end + 3, name) for start, end, name in ranges)])
    write_as(format, [old], folder, cli)
    status, _, messages = cli("redact", rules, folder, "-o", target)
    assert status == 0, messages
    assert not SECRETS.search(messages + "".join(map(content_of, target.iterdir())))
    if format not in ("text", "csv", "quotes"):
        (new,) = segcrf.read(target)
        shown = [(span.label, re.sub(r"(Mira |Voss |Quill )+", "[PER] ", f"{span.text} ")) for span in old.spans]
        assert [(span.label, re.sub(r"(\[PER\] )+", "[PER] ", f"{span.text} ")) for span in new.spans] == shown


@pytest.mark.parametrize("format", [each for each in WRITTEN if each != "text"] + ["jsonl", "label-studio", "brat"])
@settings(max_examples=10)
@given(st.data())
def test_a_damaged_file_leaks_nothing_in_its_output_or_its_error(cli, rules, tmp_path_factory, format, data):
    folder, target = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("out")
    write_as(format, [document_of(["Quill", "saw", "Osk", "Quill", "&", "Quill"])] * 2, folder, cli)
    path = min(folder.iterdir())
    text = path.read_text()
    at = data.draw(st.sampled_from([mark.start() for mark in re.finditer(r"[^\w ]", text)]))
    path.write_text(text[:at] + data.draw(st.sampled_from([" ", "\n", '"', "\t", ","])) + text[at + 1 :])
    status, _, messages = cli("redact", rules, folder, "-o", target)
    assert status in (0, 2)
    assert not re.search(r"(?i)\bquill\b", messages + "".join(map(content_of, target.iterdir())))


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.txt", "Mira Voss left.\r\n\r\n  Voss\tcame\rback", "[PER] left.\r\n\r\n  [PER]\tcame\rback"),
        ("a.txt", "\ufeffMira Voss\nVoss rang 5550123\n\n", "\ufeff[PER]\n[PER] rang [PHONE]\n\n"),
        ("a.txt", "", ""),
        (
            "a.conll",
            "# columns = token tag tag\nQuill\tfirm\tname\nBank\tfirm\tO\n",
            "# columns = token tag tag\n[PER]\tfirm\tname\nBank\tfirm\tO\n",
        ),
        (
            "a.jsonl",
            '{"tokens": ["Quill", "Bank"], "ner_tags": ["firm", "firm"], "nested_ner_tags": ["name", "O"]}',
            '{"tokens": ["[PER]", "Bank"], "ner_tags": ["firm", "firm"], "nested_ner_tags": ["name", "O"]}',
        ),
        (
            "a.csv",
            'Calls of Quill,,\r\nid,text,by\r\n1,"Quill said ""no""\nto me", "Mira Voss"\r\n,,\r\n2,Osk,\r\n',
            'Calls of [PER],,\r\nid,text,by\r\n1,"[PER] said ""no""\nto me", "[PER]"\r\n,,\r\n2,Osk,\r\n',
        ),
        ("a.csv", "id,text\n", "id,text\n"),
        ("a.tsv", 'text\tnote\n"Quill" ran\t5550123\n', 'text\tnote\n"[PER]" ran\t[PHONE]\n'),
        (
            "a.csv",
            'Sentence #,Word,Tag\nSentence: 1,"Quill",B-PER\n,",",O\nSentence: 2,Osk,O\n',
            'Sentence #,Word,Tag\nSentence: 1,"[PER]",B-PER\n,",",O\nSentence: 2,Osk,O\n',
        ),
        (
            "a.conll",
            "-DOCSTART- -X- O\n\nMira  NNP  B-PER\nVoss  NNP  I-PER\n\nVoss  NNP  O\n\n# by Quill\n",
            "-DOCSTART- -X- O\n\n[PER]  NNP  B-PER\n[PER]  NNP  I-PER\n\n[PER]  NNP  O\n\n# by [PER]\n",
        ),
        (
            "a.json",
            '[\n  {"text": "Zo\\u00eb \\u00c5ngstr\\u00f6m \\u00e9",\n   "n": 1.50}, {"text":"Quill"}\n]',
            '[\n  {"text": "[PER] \\u00e9",\n   "n": 1.50}, {"text":"[PER]"}\n]',
        ),
        (
            "a.jsonl",
            '{"text": "Mira Voss ran", "spans": [[0, 4, "FIRST"], [5, 9, "LAST"]], "pieces": ["Mi", "##ra"]}\n',
            '{"text": "[PER] [PER] ran", "spans": [[0, 5, "FIRST"], [6, 11, "LAST"]], "pieces": ["█", "█"]}\n',
        ),
        (
            "a.jsonl",
            '{"text": "Quill ran", "entities": [{"label": "Quill"}], "id": "quill-1", "clip": {"start": 0, "end": 9}}',
            '{"text": "[PER] ran", "entities": [{"label": "[PER]"}], "id": "[PER]-1", "clip": {"start": 0, "end": 9}}',
        ),
        (
            "a.conllu",
            "1-2\tQuill's" + "\t_" * 8 + "\n1\tQuill\tpen\tX\t_\t_\t0\troot\t_\t_\n2\t's\tbe\tX\t_\t_\t1\tcop\t_\t_\n",
            "1-2\t[PER]'s"
            + "\t_" * 8
            + "\n1\t[PER]\t[PER]\tX\t_\t_\t0\troot\t_\t_\n2\t's\tbe\tX\t_\t_\t1\tcop\t_\t_\n",
        ),
        (
            "a.xml",
            '<?xml version="1.0"?>\n<c><head>Of Quill</head><s>Hi <PER>Mira</PER> <![CDATA[Voss]]>&#33;</s></c>',
            '<?xml version="1.0"?>\n<c><head>Of [PER]</head><s>Hi <PER>[PER]</PER> <![CDATA[[PER]]]>&#33;</s></c>',
        ),
    ],
)
def test_the_layout_stays_to_the_byte(redact, name, before, after):
    assert redact(name, before)[0] == after


def test_the_encoding_and_the_packing_stay(redact):
    assert redact("a.txt", "é Quill\r\n".encode("utf-16"))[0] == "é [PER]\r\n".encode("utf-16")
    assert redact("a.txt", "é Quill".encode("cp1252"), "--encoding", "cp1252")[0] == "é [PER]".encode("cp1252")
    assert gzip.decompress(redact("a.txt.gz", gzip.compress(b"Quill ran"))[0]) == b"[PER] ran"


def test_a_file_of_plain_text_is_one_document_unless_told_otherwise(cli, rules):
    text = "Voss rang.\nMira Voss, Quill\n"
    assert cli("redact", rules, "--with", "numbered", stdin=text).out == "[PER 1] rang.\n[PER 2], [PER 3]\n"
    assert cli("redact", rules, "--unit", "line", stdin=text).out == "Voss rang.\n[PER], [PER]\n"
    assert cli("redact", rules, "--labels", "PHONE", stdin=text).out == text


def test_other_fields_are_redacted_or_named_or_kept(redact):
    record = {"text": "Voss rang", "by": {"name": "Mira Voss"}, "user_id": "u17", "phone": 5550123, "desk": "Quill"}
    written, messages = redact("a.jsonl", json.dumps(record), "--keep", "desk")
    assert json.loads(written) == record | {"text": "[PER] rang", "by": {"name": "[PER]"}}
    assert "also hidden in the field 'by'." in messages
    assert "in the fields 'phone', 'user_id'." in messages


def test_a_model_hides_what_its_tagger_would_and_the_rules_too(cli, rules, tiny_model, tmp_path):
    text = "Jonas Berg flew to Lisbon on 5550123."
    outcome = cli("redact", tiny_model, "--rules", rules, stdin=text)
    assert outcome.out == segcrf.load(tiny_model, rules=rules).redact(text) == "[PER] flew to [LOC] on [PHONE]."
    assert "promises no recall" in outcome.err
    sample = people_and_places(60, seed=1)
    segcrf.calibrate(segcrf.load(tiny_model), sample, recall=0.9, labels="PER").save(
        promised := tmp_path / "promised.segcrf"
    )
    outcome = cli("redact", promised, "--rules", rules, stdin="Quill flew to Lisbon on 5550123.")
    assert outcome.out == "[PER] flew to Lisbon on [PHONE]."
    assert "promises no recall" not in outcome.err


@pytest.mark.parametrize(
    "bad",
    ['{"text": "Quill", "text": "x"}', '{"text": "Quill" "x"}', '{"text": ["Quill"]}', '"Quill"'],
)
def test_a_bad_record_stops_it_and_is_not_passed_through_or_quoted(cli, rules, tmp_path, bad):
    (source := tmp_path / "a.jsonl").write_text(f'{{"text": "Quill ran"}}\n{bad}\n{{"text": "Osk"}}\n')
    status, out, messages = cli("redact", rules, source)
    assert (status, out) == (2, '{"text": "[PER] ran"}')
    assert "a.jsonl, line 2" in messages
    assert not SECRETS.search(messages)
    assert cli("redact", rules, source, "-o", tmp_path / "b.jsonl").status == 2
    assert [*tmp_path.iterdir()] == [source]


def test_a_folder_is_copied_with_its_layout_and_no_input_is_replaced(cli, rules, tmp_path):
    for name in "notes/a.txt", "notes/may/a.txt", "more/a.txt":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Quill ran")
    assert cli("redact", rules, tmp_path / "notes", "-o", tmp_path / "clean").status == 0
    assert [(tmp_path / name).read_text() for name in ("clean/a.txt", "clean/may/a.txt")] == ["[PER] ran"] * 2
    assert "overwrite its input" in cli("redact", rules, tmp_path / "notes", "-o", tmp_path / "notes").err
    assert "the same copy" in cli("redact", rules, tmp_path / "notes", tmp_path / "more", "-o", tmp_path / "both").err
    assert (tmp_path / "notes/a.txt").read_text() == "Quill ran"


def test_parquet_keeps_its_schema(redact):
    columns = {"text": ["Quill ran"], "when": pyarrow.array([5], "timestamp[ms]"), "n": pyarrow.array([None], "int8")}
    columns["by"] = pyarrow.array([[("name", "Quill")]], pyarrow.map_(pyarrow.string(), pyarrow.string()))
    pyarrow.parquet.write_table(old := pyarrow.table(columns, metadata={"a": "b"}), packed := io.BytesIO())
    written, messages = redact("a.parquet", packed.getvalue())
    new = pyarrow.parquet.read_table(io.BytesIO(written))
    assert (new.schema, new.schema.metadata) == (old.schema, {b"a": b"b"})
    assert new.to_pylist() == [old.to_pylist()[0] | {"text": "[PER] ran", "by": [("name", "[PER]")]}]
    assert "'when'" in messages


def test_a_docbin_keeps_its_annotation(redact):
    doc = spacy.tokens.Doc(spacy.vocab.Vocab(), ["Quill", "\n", "ran"], lemmas=["pen", "\n", "run"], pos=["X"] * 3)
    doc.set_ents([spacy.tokens.Span(doc, 0, 1, "PER", kb_id="Q7")], default="missing")
    written = redact("a.spacy", spacy.tokens.DocBin(docs=[doc]).to_bytes())[0]
    (new,) = spacy.tokens.DocBin().from_bytes(written).get_docs(spacy.vocab.Vocab())
    assert [(each.text, each.lemma_, each.pos_, each.ent_iob_, each.ent_kb_id_) for each in new] == [
        ("[PER]", "[PER]", "X", "B", ""),
        ("\n", "\n", "X", "", ""),
        ("ran", "run", "X", "", ""),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", '<doc><s label="Mira Voss" by_id="Zoë Ångström">We met <PER>Mira Voss</PER>.</s></doc>'),
        ("a.conll", "# speaker: Mira Voss id=3\n# speaker_id = Zoë Ångström\nWe O\nran O\n"),
        ("a.csv", "Speaker,Word,Tag\nMIRA VOSS,We,O\nMIRA VOSS,ran,O\n"),
        ("a.jsonl", '{"text": "Mira Voss", "by": {"text": "a note", "Mira Voss": 1, "Zoë Ångström": 2}}'),
        ("a.jsonl", '{"text": "Mira Voss", "Mira Voss": 7, "classes": ["MIRA VOSS"]}'),
        ("a.jsonl", '{"messages": [{"role": "user", "content": "I am Quill."}]}\n{"text": null, "by": "Quill"}'),
    ],
)
def test_no_name_hides_behind_a_label_an_id_or_a_key(redact, name, content):
    assert not SECRETS.search("".join(redact(name, content)))


def test_a_real_model_leaves_codes_and_numbers_and_names_them(redact):
    content = "text,role,price,day,by\nHi,user,12.50,2024-06-03,Daniel Okafor\n"
    written, messages = redact("a.csv", content, "--labels", "PER", "--keep", "nothing", model="english")
    assert written.endswith(",user,12.50,2024-06-03,[PER]\n")
    assert "in the fields 'day', 'price', 'role'." in messages
    assert "No record has the field 'nothing'" in messages


def test_an_attribute_can_be_kept(redact):
    content = '<c><s at="Quill" by="Quill">Hi <PER>Quill</PER></s></c>'
    assert redact("a.xml", content, "--keep", "at")[0] == '<c><s at="Quill" by="[PER]">Hi <PER>[PER]</PER></s></c>'
