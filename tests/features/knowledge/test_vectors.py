import gzip
import pickle

import numpy as np
import pytest

from segcrf.errors import SegcrfError
from segcrf.features.knowledge.vector_files import read_vectors

WORDS = ["tarn", "Zoë", "7"]
TABLE = np.array([[0.5, -1.25, 2], [0.1, 0.2, 0.3], [1e-3, 4, -5]], np.float32)
GLOVE = "tarn 0.5 -1.25 2\nZoë 0.1 0.2 0.3\n7 1e-3 4 -5\n".encode()


def binary(words=WORDS, table=TABLE, after=b"\n"):
    encoded = [word if isinstance(word, bytes) else word.encode() for word in words]
    rows = (word + b" " + row.astype("<f4").tobytes() + after for word, row in zip(encoded, table, strict=True))
    return b"%d %d\n" % table.shape + b"".join(rows)


FORMS = {
    "glove": GLOVE,
    "header and trailing spaces": b"3 3\n" + GLOVE.replace(b"\n", b" \n"),
    "windows": b"\xef\xbb\xbf3 3\r\n" + GLOVE.replace(b"\n", b"\r\n"),
    "blank lines, no final newline": b"\n" + GLOVE.replace(b"\n", b"\n \n").rstrip(),
    "tabs": GLOVE.replace(b" ", b"\t"),
    "aligned": GLOVE.replace(b" ", b"   "),
    "a repeated word": GLOVE + b"tarn 9 9 9\n",
    "a blank word": GLOVE + b"  9 9 9\n",
    "a blank word among tabs": GLOVE.replace(b" ", b"\t") + b"  9 9 9\n",
    "binary": binary(),
    "binary without newlines": binary(after=b""),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(saved, form, pack):
    words, table = read_vectors(saved(pack(FORMS[form])))
    assert words == WORDS
    np.testing.assert_array_equal(table, TABLE, strict=True)


def test_the_last_fields_are_the_vector_of_a_word_with_spaces(saved):
    words, table = read_vectors(saved("Route 66 1 2\nPort Osk 3 4\n. . . 5 6\na\u00a0b 7 8\nweb 2.0 9 10\n".encode()))
    assert words == ["Route 66", "Port Osk", ". . .", "a\u00a0b", "web 2.0"]
    assert table.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8], [9, 10]]


@pytest.mark.parametrize("form", ["text", "binary", "binary without newlines"])
def test_a_table_of_many_blocks(saved, form):
    table = np.random.default_rng(0).normal(size=(3000, 100)).astype(np.float32)
    words = [f"w{index}" for index in range(len(table))]
    if form == "text":
        content = "".join(f"{w} {' '.join(map(str, row))}\n" for w, row in zip(words, table, strict=True)).encode()
    else:
        content = binary(words, table, after=b"\n" if form == "binary" else b"")
    found_words, found_table = read_vectors(saved(content))
    assert found_words == words
    np.testing.assert_array_equal(found_table, table)


def test_binary_floats_may_look_like_separators(saved):
    table = np.frombuffer(b"1\n \n" * 4, "<f4").reshape(2, 2).copy()
    table[1, 1] = 1
    np.testing.assert_array_equal(read_vectors(saved(binary(["a", "b"], table, after=b"")))[1], table)


@pytest.mark.parametrize("content", [binary(["tarn", b"Zo\xc3", "7"]), b"3 3\n" + GLOVE.replace(b"\xab", b"")])
def test_a_word_cut_in_a_character_is_skipped_and_counted(saved, caplog, content):
    words, table = read_vectors(saved(content))
    assert words == ["tarn", "7"]
    np.testing.assert_array_equal(table, TABLE[[0, 2]])
    assert "skipped 1 word" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + b"osk 1 2\n", "line 4: expected a word and 3 finite numbers"),
        (GLOVE + b"osk\n", "line 4: expected"),
        (GLOVE + b"osk 0.125 1 2 3\n", "line 4: more than 3 numbers"),
        (b"3 2\n" + GLOVE, "line 2: more than 2 numbers"),
        (GLOVE + b"osk 1 x 3\n", "line 4: expected"),
        (GLOVE + b"osk 1 nan 3\n", "line 4: expected"),
        (GLOVE + b"osk 1 1e99 3\n", "line 4: expected"),
        (b"4 3\nosk 1 2\n" + GLOVE, "line 2: expected"),
        (b"4 3\n" + GLOVE, "promises 4 vectors, but the file has 3"),
        (b"3 0\n" + GLOVE, "line 1: a width of 0"),
        pytest.param(b"tarn" + b" 1" * 100_001, "line 1: a vector of 100,001 numbers", id="too wide"),
        (b"tarn,1,2\nosk,3,4\n", "line 1: expected a word and then its numbers"),
        (b"", "no vectors"),
        (GLOVE.replace(b"\n", b"\r"), "bare carriage return"),
        (binary()[:-5], "cut short"),
        (binary()[:-15], "promises 3 vectors, but the file has 2"),
        (binary(table=TABLE * [[1], [np.nan], [1]]), "'Zoë' holds NaN"),
        (gzip.compress(GLOVE, mtime=0)[:-9], "gzip file is cut short"),
        ((793712314).to_bytes(4, "little") + bytes(60), r"fastText's \.bin"),
        (pickle.dumps(TABLE), "pickle"),
        (GLOVE.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_named_with_the_cause(saved, content, message):
    with pytest.raises(SegcrfError, match=f"resource.*{message}"):
        read_vectors(saved(content))


def test_a_missing_file_is_a_users_mistake(tmp_path):
    with pytest.raises(SegcrfError, match=r"Cannot read .*absent"):
        read_vectors(tmp_path / "absent")
