import gzip

import pytest

from segcrf.errors import SegcrfError
from segcrf.features.knowledge.gazetteers import read_gazetteer

ENTRIES = ["Port Osk", "Zoë Voss", "#1 Café, Tarn"]
LIST = "\n".join(ENTRIES) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode(),
        gzip.compress(LIST.encode(), mtime=0),
        LIST.replace("\n", " \t\r\n\r\n").encode("utf-8-sig"),
        LIST.encode("utf-16"),
        LIST.encode("utf-8-sig") * 2,
        LIST.replace("#1 Café, Tarn", '"#1 Café, Tarn"').encode(),
    ],
    ids=["plain", "gzip", "windows", "utf-16", "joined", "spreadsheet"],
)
def test_every_form_gives_the_same_entries(saved, content):
    assert read_gazetteer(saved(content)) == ENTRIES


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        (b"2,4-D\n1,000 Isles\n", ["2,4-D", "1,000 Isles"]),
        (b"N,N-dimethylamine\naspirin\n", ["N,N-dimethylamine", "aspirin"]),
        (b'"Tarn,FR"\n"The ""Osk"""\n"Mira" Voss\n', ["Tarn,FR", 'The "Osk"', '"Mira" Voss']),
    ],
)
def test_names_keep_their_own_commas_and_quotes(saved, content, entries):
    assert read_gazetteer(saved(content)) == entries


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Tarn\n\nOsk\tLOC\n", "line 3: several columns"),
        (b'Tarn,FR\n"Osk, Port",12\n', "every line has several columns"),
        (b'"Tarn","FR"\n"Osk","NO"\n', "every line has several columns"),
        (b"Tarn;1\nOsk;2\n", "every line has several columns"),
        (b" \n", "no entries"),
        (b"\x81\x8d\x00", "not UTF-8.*Save it as UTF-8"),
        (LIST.encode("cp1252"), r"line \d: this is not UTF-8.*Save it as UTF-8"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(saved, content, message):
    with pytest.raises(SegcrfError, match=f"resource.*{message}"):
        read_gazetteer(saved(content))
