import gzip
import re

import pytest

ROWS = "Mira B-PER B-PER\nVoss I-PER I-PER\nsaw O O\nTarn B-LOC O\n\nOsk B-LOC B-PER\nfroze O O\n"
REPORT = """\
processed 6 tokens with 3 phrases; found: 2 phrases; correct: 1.
accuracy:  66.67%; precision:  50.00%; recall:  33.33%; FB1:  40.00
              LOC: precision:   0.00%; recall:   0.00%; FB1:   0.00  0
              PER: precision:  50.00%; recall: 100.00%; FB1:  66.67  2
"""


def counts(outcome):
    """Tokens, and gold, predicted and correct spans."""
    assert outcome.status == 0, outcome.err
    return [int(word) for word in outcome.out.split(".")[0].split() if word.isdigit()]


@pytest.mark.parametrize(
    ("name", "flags", "suffix"),
    [
        ("conll2000-example", [], ""),
        ("conll2000-example", ["-l"], "-latex"),
        ("conll2000-example", ["-r"], "-raw"),
        ("wnut17-arcada", [], ""),
        ("wnut17-drexel_cci", [], ""),
        ("wnut17-mic-cis", [], ""),
    ],
)
def test_prints_what_conlleval_prints(cli, data, name, flags, suffix):
    expected = (data / "scorer" / f"{name}.expected{suffix}").read_bytes().decode()
    assert cli("score", *flags, data / "scorer" / f"{name}.txt") == (0, expected, "")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(ROWS, id="clean"),
        pytest.param(ROWS.rstrip(), id="no final newline"),
        pytest.param(ROWS.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(ROWS.replace("\n", " \n"), id="trailing spaces"),
        pytest.param(ROWS.replace("\n\n", "\n\n \t\n\n"), id="several blank lines"),
        pytest.param(ROWS.replace("\n\n", "\n-X- B-LOC B-LOC\n"), id="-X- as a break"),
        pytest.param(ROWS.replace(" ", "   "), id="aligned"),
        pytest.param(ROWS.replace(" ", "\t").replace("Osk", "Port Osk"), id="tabs"),
        pytest.param("\n".join("\t".join(row.rsplit(" ", 1)) for row in ROWS.split("\n")), id="pasted"),
        pytest.param(ROWS.replace("Osk", "Port\xa0Osk"), id="no-break space"),
        pytest.param(ROWS.replace("Mira", "#mira").replace("saw", "#"), id="hash tokens"),
        pytest.param("# newdoc\n# a comment\n# text = vitamin O\n" + ROWS.replace("saw", "#\nsaw"), id="comments"),
        pytest.param(re.sub(r"\S+", r'"\g<0>"', ROWS), id="quoted"),
        pytest.param(ROWS.replace("saw", '"'), id="a quote as a token"),
        pytest.param(ROWS.replace(" ", ",").replace("saw", '","').replace("Osk", "Port Osk"), id="CSV"),
        pytest.param(ROWS.replace(" ", "; ").replace("\n\n", "\n;;\n"), id="semicolons"),
        pytest.param(ROWS.encode("utf-8-sig"), id="BOM"),
        pytest.param(ROWS.encode("utf-16"), id="UTF-16"),
        pytest.param(gzip.compress(ROWS.encode(), mtime=0), id="gzip"),
    ],
)
def test_a_file_as_people_save_it_scores_as_the_clean_one(cli, content):
    assert cli("score", stdin=content) == (0, REPORT, "")


def test_a_title_and_a_header_are_skipped_aloud(cli):
    outcome = cli("score", stdin="My corpus\n\ntoken tag\n" + ROWS)
    assert outcome.out == REPORT
    assert "line 1:" in outcome.err
    assert "line 3:" in outcome.err


def test_sloppy_tags_are_read_as_meant_aloud(cli):
    outcome = cli("score", stdin=ROWS.replace("Mira B-PER", "Mira b-per").replace("saw O", "saw 0"))
    assert outcome.out == REPORT
    assert "'b-per' as 'B-PER'" in outcome.err


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("S-LOC S-LOC", "B-LOC E-LOC", [2, 1, 0]),
        ("B-PER I-PER", "I-PER I-PER", [1, 1, 1]),
        ("I-LOC B-LOC I-LOC", "B-LOC B-LOC I-LOC", [2, 2, 2]),
        ("B-ORG M-ORG E-ORG S-ORG", "B-ORG I-ORG I-ORG B-ORG", [2, 2, 2]),
        ("B-ORG L-ORG U-ORG", "B-ORG I-ORG I-ORG", [2, 1, 0]),
        ("CITY CITY E-MAIL", "B-CITY I-CITY B-E-MAIL", [2, 2, 2]),
        ("B-per I-per", "B-PER I-PER", [1, 1, 0]),
        ("B-PER I-PER", "B-PER I-LOC", [1, 2, 0]),
    ],
)
def test_spans_are_compared_whatever_the_schemes(cli, gold, predicted, expected):
    rows = "".join(f"word\t{left}\t{right}\n" for left, right in zip(gold.split(), predicted.split(), strict=True))
    assert counts(cli("score", stdin=rows))[1:] == expected


@pytest.mark.parametrize("line", ["-DOCSTART- O O", "-DOCSTART- -X- -X- O O", "-DOCSTART- -X- O", "-DOCSTART-"])
def test_a_document_start_ends_a_span_and_counts_as_a_token(cli, line):
    outcome = cli("score", stdin=f"{line}\nTarn I-LOC B-LOC\n{line}\nOsk I-LOC B-LOC\n")
    assert counts(outcome) == [4, 2, 2, 2]
    assert "accuracy:  50.00%" in outcome.out


@pytest.mark.parametrize(("line", "spans"), [("", 2), ("# newdoc id = 2", 2), ("# a comment", 1)])
def test_what_ends_a_span(cli, line, spans):
    assert counts(cli("score", stdin=f"Tarn I-LOC I-LOC\n{line}\nOsk I-LOC I-LOC\n")) == [2, spans, spans, spans]


@pytest.mark.parametrize(("delimiter", "between"), [("/", "/"), (r"\t", "\t"), ("\t", "\t"), (r"\|", "|")])
def test_delimiter(cli, delimiter, between):
    rows = ROWS.replace(" ", between).replace("\n\n", f"\n{between * 2}\n")
    assert cli("score", "-d", delimiter, stdin=rows) == (0, REPORT, "")


def test_raw_tags_are_spans_of_one_token(cli):
    rows = "# # #\na NN NN\nb NN NN\n, , NONE\nc NONE NONE\n"
    assert counts(cli("score", "-r", stdin=rows)) == [5, 5, 5, 4]
    assert counts(cli("score", "-r", "-o", "NONE", stdin=rows)) == [5, 4, 3, 3]


def test_raw_tags_make_any_line_of_the_right_width_a_token(cli):
    rows = "word NN POS\n# SYM SYM\n# sent_id = 2\nran VBD VBD\n"
    assert counts(cli("score", "-r", stdin=rows)) == [3, 3, 3, 2]


def test_another_outside_tag_beside_prefixes(cli):
    assert cli("score", "-o", "-", stdin=ROWS.replace(" O\n", " -\n").replace(" O ", " - ")) == (0, REPORT, "")


def test_latex(cli):
    assert cli("score", "-l", stdin=ROWS).out.splitlines()[2:] == [
        r"PER     &   50.00\% & 100.00\% &  66.67 \\\hline",
        r"Overall &   50.00\% &  33.33\% &  40.00 \\\hline",
    ]


def test_encoding(cli):
    outcome = cli("score", "--encoding", "gb18030", stdin="米 B-人名 B-人名\n".encode("gb18030"))
    assert outcome.out.splitlines()[2].startswith(" " * 11 + "人名: precision: 100.00%")


def test_several_files_are_scored_together_and_no_span_joins_them(cli, tmp_path):
    (tmp_path / "a.txt").write_text("Tarn I-LOC I-LOC")
    (tmp_path / "b.txt").write_text("Osk,I-LOC,I-LOC")
    assert counts(cli("score", tmp_path)) == [2, 2, 2, 2]


def test_no_tokens(cli):
    outcome = cli("score")
    assert outcome.out == "processed 0 tokens with 0 phrases; found: 0 phrases; correct: 0.\n"
    assert "no tokens" in outcome.err


def test_a_file_without_gold_tags_is_warned_of(cli):
    assert "no label in common" in cli("score", stdin="Mira NNP B-PER\nran VBD O\n").err


def test_a_label_cannot_command_the_terminal(cli):
    assert r"\x1b[2J: precision" in cli("score", stdin="a B-\x1b[2J O\n").out


@pytest.mark.parametrize(
    ("flags", "rows", "message"),
    [
        ([], ROWS.replace("saw O O", "saw O"), "standard input, line 3: 2 columns, but line 1 has 3"),
        ([], ROWS.replace("saw O O", "#saw NN O O"), "line 3: 4 columns"),
        ([], ROWS.replace("saw O O", "saw O PER"), "line 3: cannot read 'PER'"),
        ([], "Mira B-PER - B-PER\n", "line 1: cannot read '-'"),
        ([], "Mira 1 1\n", "Use -r"),
        ([], ROWS.replace(" ", "/"), "give the delimiter with -d"),
        (["-r"], "Mira\t\tNN\n", "line 1: a tag is missing"),
        (["-d", "|"], ROWS, "matches everywhere"),
        (["-d", "("], ROWS, "regular expression"),
        ([], ROWS.replace("Mira", "Zoé").encode("latin-1"), "line 1: this is not UTF-8"),
        (["absent.txt"], "", "absent.txt"),
    ],
)
def test_mistakes_are_named(cli, flags, rows, message):
    outcome = cli("score", *flags, stdin=rows)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
