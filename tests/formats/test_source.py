import gzip
import io
import os
import subprocess
import sys

import pytest

import segcrf
from segcrf import Document, SegcrfError
from segcrf.formats import source

CLEAN = [Document(["Zoë", "paid", "5", "€", "at", "the", "harbour", "café", "on", "Monday"], [(0, 1, "PER")])]
TEXT = "".join(map("{}\t{}\n".format, CLEAN[0].tokens, CLEAN[0].tags()))


@pytest.mark.parametrize(("encoding", "given"), [("utf-16", None), ("utf-16", "cp1252"), ("cp1252", "cp1252")])
def test_what_excel_saves_is_read_and_its_encoding_shown(read, caplog, encoding, given):
    assert read(TEXT.replace("\n", "\r\n").encode(encoding), encoding=given) == CLEAN
    assert f"in {encoding}" in caplog.text


def test_valid_utf8_is_never_taken_for_another_encoding(read):
    tokens = ["Clustering", "沉把秽攫", *["of", "the", "boats", "in", "a", "harbour"] * 20, "沉把秽攫"]
    assert read("".join(f"{token}\tO\n" for token in tokens)) == [Document(tokens)]


def test_another_encoding_can_be_given(read):
    assert read("米 B-PER\n拉 I-PER\n".encode("gb18030"), encoding="gb18030")[0].text == "米 拉"


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b"\x81\x8d\x90 O\n", None),
        (TEXT.encode("cp1252"), "utf-8"),
        (b"a O", "utf-9"),
        ("米 B-PER\n拉 I-PER\n".encode("gb18030"), None),
        ("Мира B-PER\nбежит O\n".encode("cp1251"), None),
        ("a O".encode("utf-16-le"), None),
    ],
)
def test_what_does_not_decode_names_the_option(read, content, encoding):
    with pytest.raises(SegcrfError, match="--encoding"):
        read(content, encoding=encoding)


def test_gzip_is_known_by_its_content(read):
    assert read(gzip.compress(TEXT.encode())) == CLEAN
    with pytest.raises(SegcrfError, match="gzip file is cut short"):
        read(gzip.compress(TEXT.encode())[:-9])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(source, "MAX_HELD_CHARACTERS", 2**20)
    with pytest.raises(SegcrfError, match="more than 1 MiB"):
        read(pack(b"a O\n" * 2**19))


def test_a_workbook_is_refused_with_a_remedy(read):
    with pytest.raises(SegcrfError, match="save the sheet as CSV"):
        read(b"PK\x03\x04\x14\x00")


def test_line_numbers_stay_right_in_a_long_file(read):
    with pytest.raises(SegcrfError, match="line 40001:"):
        read("Mira O\r\n\r\n" * 20_000 + "ran\r\n")


def test_a_folder_is_read_in_order_each_file_in_its_own_format(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.conll").write_text("a O\n")
    (tmp_path / "inner" / "b.jsonl").write_text('{"text": "b", "spans": []}')
    for name in ("README", "notes.md", ".hidden"):
        (tmp_path / name).write_text("Not a corpus at all.")
    assert [document.text for document in segcrf.read(tmp_path)] == ["a", "b"]
    assert [document.text for document in segcrf.read([tmp_path / "inner", str(tmp_path / "a.conll")])] == ["b", "a"]


def test_nothing_to_read_is_an_error(read, tmp_path):
    with pytest.raises(SegcrfError, match="holds no files to read"):
        segcrf.read(tmp_path)
    with pytest.raises(SegcrfError, match="no such file"):
        segcrf.read(tmp_path / "absent")
    for content in ("", "\n\n", "[]", "word,tag\n"):
        with pytest.raises(SegcrfError, match="no documents"):
            read(content)


def test_standard_input_in_the_c_locale_needs_no_heavy_import():
    script = "import sys, segcrf; print(ascii(next(segcrf.read('-')).text), {'numpy', 'pooch'} & set(sys.modules))"
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([sys.executable, "-c", script], input=TEXT.encode(), env=environment, capture_output=True)
    assert done.stdout.decode().strip() == f"{CLEAN[0].text!a} set()"


def test_standard_input_is_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(gzip.compress(TEXT.encode())))))
    assert list(segcrf.read("-")) == CLEAN
    assert sys.stdin.read() == ""


def test_one_stray_byte_is_found_by_its_line(read):
    with pytest.raises(SegcrfError, match="line 81: this is not UTF-8"):
        read("Zoë B-PER\nvon O\nMünchen B-LOC\n\n".encode() * 20 + b"caf\x81 O\n")
