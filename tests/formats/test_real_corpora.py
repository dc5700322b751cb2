"""Public corpora read with no flag, give their published counts, and survive conversion."""

import csv
import io
import json
from itertools import accumulate

import pytest

import segcrf

COUNTS = {
    "conll2000/train.txt": (8936, 211727, 106978),
    "conll2000/test.txt": (2012, 47377, 23852),
    "conll2003/eng.train": (14041, 203621, 23499),
    "conll2003/eng.testa": (3250, 51362, 5942),
    "conll2003/eng.testb": (3453, 46435, 5648),
    "wnut17/wnut17train.conll": (3394, 62730, 1975),
    "wnut17/emerging.dev.conll": (1009, 15733, 836),
    "wnut17/emerging.test.annotated": (1287, 23394, 1079),
    "resume-zh/train.char.bmes": (3821, 124099, 13440),
    "resume-zh/dev.char.bmes": (463, 13890, 1497),
    "resume-zh/test.char.bmes": (477, 15100, 1630),
    "ncbi-disease/train.tsv": (5432, 136086, 5145),
    "ncbi-disease/devel.tsv": (923, 23969, 787),
    "ncbi-disease/test.tsv": (940, 24497, 960),
    "ncbi-disease/brat": (10, None, 89),
    "formats/germeval-dev.tsv": (2200, 41653, 2886),
    "formats/uner-ewt-dev.iob2": (2001, 25149, 966),
    "formats/gmb.csv": (1000, 22077, 2292),
    "formats/doccano-setswana.jsonl": (454, None, 444),
    "formats/prodigy-fashion.jsonl": (200, 9330, 85),
}
TABLES = {
    "conll2000/test.txt": " ",
    "conll2003/eng.testb": " ",
    "wnut17/wnut17train.conll": "\t",
    "resume-zh/dev.char.bmes": " ",
    "ncbi-disease/test.tsv": "\t",
    "formats/germeval-dev.tsv": "\t",
    "formats/uner-ewt-dev.iob2": "\t",
}


def contents(documents):
    return [(document.tokens, document.sentence_starts, document.ranges) for document in documents]


@pytest.mark.parametrize("name", COUNTS)
def test_counts(data, name):
    documents = list(segcrf.read(data / name))
    sentences, tokens, spans = COUNTS[name]
    assert sum(len(document.sentence_starts) for document in documents) == sentences
    assert tokens in (None, sum(map(len, documents)))
    assert sum(len(document.ranges) for document in documents) == spans


@pytest.mark.parametrize(
    ("name", "overlaps", "spans", "inner"),
    [("genia", "nest", 5474, 591), ("litbank", "nest", 1448, 159), ("germeval", "uncross", 6693 - 2, 513)],
)
def test_nested_corpora_are_counted_and_their_layers_are_found_in_columns(
    data, cli, read, name, overlaps, spans, inner
):
    """Two pairs of GermEval's spans cross."""
    path = data / f"nested/{name}.test.jsonl.gz"
    summary = json.loads(cli("inspect", "--json", path, "--overlaps", overlaps).out)
    assert (summary["spans"], summary["inner_spans"]) == (spans, inner)
    _, _, undeclared = cli("convert", path, "--to", "conll", "--overlaps", overlaps).out.partition("\n")
    assert contents(read(undeclared)) == contents(segcrf.read(path, overlaps=overlaps))


# The training files are left out only for speed: each has the layout of its dev and test files.
@pytest.mark.parametrize("name", [name for name in COUNTS if "train" not in name])
def test_conversion_to_each_format_and_back(data, cli, tmp_path, name):
    assert cli("convert", data / name, "--to", "jsonl", "-o", tmp_path / "records").status == 0
    assert cli("convert", tmp_path / "records", "--to", "conll", "-o", tmp_path / "columns").status == 0
    assert contents(segcrf.read(tmp_path / "columns")) == contents(segcrf.read(data / name))


def as_spreadsheet(rows, separator, **options):
    """Save rows as a spreadsheet does: padded to one width, with CRLF, and quoted where need be."""
    width, saved = max(map(len, rows)), io.StringIO()
    csv.writer(saved, delimiter=separator, **options).writerows(row + [""] * (width - len(row)) for row in rows)
    return saved.getvalue()


@pytest.mark.parametrize("name", TABLES)
def test_column_files_as_people_save_them(data, read, name):
    lines = (data / name).read_text(encoding="utf-8").split("\n")[:1200]
    clean = read("\n".join(lines))
    rows = [line.split(TABLES[name]) for line in lines]
    for saved in (
        "\r\n".join(lines).encode("utf-16"),
        "\n".join("\t".join(row) for row in rows),
        "\n".join("   ".join(row) for row in rows),
        "\n".join(["Second batch, as it was checked in May", "", *lines]),
        as_spreadsheet(rows, ",").encode("utf-8-sig"),
        as_spreadsheet([["Second batch"], [], *rows], ";"),
        as_spreadsheet(rows, "\t").encode("utf-16"),
        as_spreadsheet(rows, "\t", quoting=csv.QUOTE_ALL),
    ):
        assert read(saved) == clean


def test_a_csv_file_as_people_save_it(data, read):
    with (data / "formats/gmb.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = list(csv.reader(file))[:1500]
    clean = read(as_spreadsheet([header, *rows], ","))
    filled = list(accumulate(rows, lambda above, row: [row[0] or above[0], *row[1:]]))
    for saved in (
        as_spreadsheet([["Second batch"], [], header, *rows[:5], [], *rows[5:], []], ";").encode("utf-8-sig"),
        as_spreadsheet([[name.upper() for name in header], *filled], "\t").encode("utf-16"),
        as_spreadsheet([row[::-1] for row in (header, *rows)], ","),
        as_spreadsheet([["", *header], *([str(index), *row] for index, row in enumerate(filled))], ","),
        as_spreadsheet(filled, ",", quoting=csv.QUOTE_ALL),
    ):
        assert read(saved) == clean


@pytest.mark.parametrize("name", ["doccano-setswana.jsonl", "prodigy-fashion.jsonl"])
def test_exports_as_people_save_them(data, read, name):
    lines = (data / "formats" / name).read_text(encoding="utf-8").strip().split("\n")
    clean = read("\n".join(lines))
    assert read("\r\n\r\n".join(lines).encode("utf-16")) == clean
    assert read(("[" + ",\n".join(lines) + "]").encode("utf-8-sig")) == clean


def test_brat_files_that_git_gave_crlf(data, tmp_path):
    for path in (data / "ncbi-disease/brat").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert contents(segcrf.read(tmp_path)) == contents(segcrf.read(data / "ncbi-disease/brat"))
