import gzip

import pytest

from segcrf.features.knowledge.clusters import read_clusters

FIRST = "the heron swims\na otter dives\n\nthe otter swims\n"
SECOND = "a heron dives\nthe heron dives\na otter swims\n"


@pytest.fixture
def induce(cli, tmp_path):
    def induce(*arguments, stdin=""):
        outcome = cli("clusters", *arguments, "-o", tmp_path / "paths", stdin=stdin)
        assert (outcome.status, outcome.out) == (0, ""), outcome.err
        return [line.split("\t") for line in (tmp_path / "paths").read_text(encoding="utf-8").splitlines()], outcome.err

    return induce


def test_the_paths_file_groups_words_by_role(induce, tmp_path):
    rows, _ = induce("-", "-k", 3, stdin=FIRST + SECOND)
    groups = {frozenset(word for bits, word, _ in rows if bits == path) for path, _, _ in rows}
    assert groups == {frozenset(pair.split()) for pair in ("the a", "heron otter", "swims dives")}
    assert {count for _, _, count in rows} == {"3"}
    assert read_clusters(tmp_path / "paths") == {word: bits for bits, word, _ in rows}


def test_a_folder_of_plain_and_gzipped_files_is_one_text(induce, tmp_path):
    (folder := tmp_path / "texts").mkdir()
    (folder / "1.txt").write_bytes(FIRST.replace("\n", "\r\n").encode("utf-8-sig"))
    (folder / "1.ann").write_text("T1\tBIRD 4 9\theron\n")
    (folder / "2.txt.gz").write_bytes(gzip.compress(SECOND.encode()))
    (folder / ".DS_Store").write_bytes(b"\0\0")
    assert induce(folder, "-k", 3)[0] == induce("-", "-k", 3, stdin=FIRST + SECOND)[0]


def test_rare_words_can_be_left_out(induce):
    rows, _ = induce("-", "-k", 2, "--min-count", 2, stdin=FIRST)
    assert sorted(word for _, word, _ in rows) == ["otter", "swims", "the"]


def test_more_clusters_than_words_is_a_warning(induce):
    rows, err = induce("-", stdin=FIRST)
    assert len({bits for bits, _, _ in rows}) == 6
    assert "fewer words than clusters" in err


@pytest.mark.parametrize(
    ("line", "options", "words"),
    [
        ("Mira, hello", [], [",", "Mira", "hello"]),
        ("Mira left.", [], [".", "Mira", "left"]),
        ('{"text": "Mira (left)"}', [], ["(", ")", "Mira", "left"]),
        ("co-op , hello", [], [",", "co-op", "hello"]),
        ("Mira, hello", ["--tokenizer", "whitespace"], ["Mira,", "hello"]),
        ("co-op , hello", ["--tokenizer", "words"], [",", "-", "co", "hello", "op"]),
    ],
)
def test_raw_text_is_cut_into_words_and_tokenised_text_is_left(induce, line, options, words):
    rows, err = induce("-", "-k", 2, *options, stdin=f"{line}\n" * 200)
    assert sorted(word for _, word, _ in rows) == words
    assert "warning" not in err


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (["-", "-k", 1], FIRST, "-k from 2 to 10,000"),
        (["-", "-k", 10**6], FIRST, "-k from 2 to 10,000"),
        (["-"], "", "fewer than two distinct words"),
        (["-"], b"a b\nZo\xeb\n", "line 2: this is not UTF-8"),
        (["-", "--tokenizer", "word"], FIRST, "Did you mean 'words'"),
        (["absent"], "", "no such file"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, arguments, text, message):
    outcome = cli("clusters", *arguments, "-o", tmp_path / "paths", stdin=text)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert message in outcome.err
