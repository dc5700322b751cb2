import gzip

import pytest

from segcrf.errors import SegcrfError
from segcrf.features.knowledge.clusters import read_clusters

PATHS = "0010\ttarn\t7\n0\tZoë\t2\n110\t#\t1\n"


@pytest.mark.parametrize(
    "content",
    [
        PATHS.encode(),
        gzip.compress(PATHS.encode(), mtime=0),
        PATHS.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        PATHS.replace("\t", "  ").rstrip().encode(),
        "0010\ttarn\n0\tZoë\t\n110\t#\n".encode(),
        (PATHS + "111\ttarn\t1\n").encode(),
    ],
    ids=["plain", "gzip", "windows", "spaces", "no counts", "a repeated word"],
)
def test_bits_stay_strings_of_their_own_length(saved, content):
    assert read_clusters(saved(content)) == {"tarn": "0010", "Zoë": "0", "#": "110"}


def test_only_tabs_separate_where_there_are_tabs(saved):
    assert read_clusters(saved("01\tPort Osk\t3\n10 a\u00a0b 2\n".encode())) == {"Port Osk": "01", "a\u00a0b": "10"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"01\ttarn\t3\n\nosk\t01\t3\n", "line 3: expected bits"),
        (b"01\ttarn\t3\n01\n", "line 2: expected bits"),
        (b"01\t3\ttarn\n", "line 1: expected bits"),
        (b"01\t\t3\n", "line 1: expected bits"),
        (b"1E+11\ttarn\t3\n", "line 1: expected bits"),
        (PATHS.encode("cp1252"), "line 2: this is not UTF-8"),
        (PATHS.encode("utf-16-le"), "line 1: this is not UTF-8"),
        (b"\n", "no clusters"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(saved, content, message):
    with pytest.raises(SegcrfError, match=f"resource.*{message}"):
        read_clusters(saved(content))


def test_published_clusters(data):
    clusters = read_clusters(data / "clusters" / "bllip-1000.paths.gz")
    assert (len(clusters), len(set(clusters.values()))) == (316_710, 1000)
