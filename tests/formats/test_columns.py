import pytest

from segcrf import Document, SegcrfError
from segcrf.document.schemes import SCHEMES

ROWS = [
    [("Mira", "NNP", "B-PER"), ("Voss", "NNP", "I-PER"), ("ran", "VBD", "O"), (".", ".", "O")],
    [("To", "TO", "O"), ("Osk", "NNP", "B-LOC"), ("now", "RB", "O")],
]
CLEAN = [Document(["Mira", "Voss", "ran", "."], [(0, 2, "PER")]), Document(["To", "Osk", "now"], [(1, 2, "LOC")])]


def table(row, between="\n", above=""):
    """Write the sentences, each row as a format string of its sentence, index, token, pos and tag."""
    return above + between.join(
        "".join(
            row.format(s=s, i=i, token=token, pos=pos, tag=tag, first=f"Sentence: {s}" * (i == 1)) + "\n"
            for i, (token, pos, tag) in enumerate(sentence, 1)
        )
        for s, sentence in enumerate(ROWS, 1)
    )


PLAIN = table("{token} {tag}")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.rstrip("\n"),
        table("{token} {tag}", between="\n \n\t\n\u00a0\n", above="\n\n"),
        table("{token}\t{tag}", between="\t\n"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN,
        table("  {token}  {tag} "),
        table("{token} \t {tag}\t"),
        table("{token}\t{tag}").replace("Osk\t", "Osk ").replace("ran\t", "ran\t\t"),
        PLAIN.replace("Osk ", "Osk\t"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, warnings, content):
    assert read(content) == CLEAN
    assert not warnings()


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (table("{tag} {token}"), "tag,token (separated by spaces)"),
        (table("{i}\t{token}\t{tag}"), "_,token,tag (separated by tabs)"),
        (table("{i}\t{token}\t{tag}\t-\t-"), "_,token,tag,_,_"),
        (table("{token:<9}{pos:<6}{tag}"), "token,_,tag"),
        (table("{token}\t{tag}\t{pos}"), "token,tag,_"),
        (table("{token}\t{tag}", above="token\ttag\n"), "under a title or header"),
        (table("{pos}\t{tag}\t{token}", above="POS\tLabel\tWORD\n"), "_,tag,token"),
        (table("{token} {pos} {tag}", above="word tag ner\n"), "token,_,tag"),
        (table("{token} {tag}", above="Harbour news, first batch\n\nword label\n"), "token,tag"),
        (table("{token} {tag}", between="\nword label\n", above="word label\n"), "token,tag"),
        (table("{token}, {tag}"), "CSV token,tag (separated by commas)"),
        (table("{token}|{tag}"), "separated by bars"),
        (table("{token};{tag}", between=";\n", above="sep=;\nToken;Tag\n"), "separated by semicolons"),
        (table('"{i}"\t"{token}"\t"{tag}"'), "CSV _,token,tag (separated by tabs)"),
        (table("{first},{token},{pos},{tag}", "", "Sentence #,Word,POS,Tag\n"), "CSV sentence,token,_,tag"),
        (table("{first},{token},{pos},{tag}", ""), "CSV sentence,token,_,tag"),
        (table("Sentence: {s},{token},{tag}", ""), "CSV sentence,token,tag"),
        (table("{s};{token};{tag}", "", "Report;;\n;;\nid;word;tag\n"), "CSV sentence,token,tag"),
        (table("{token},{tag},{s}", "", "words,labels,sentence_id\n"), "CSV token,tag,sentence"),
        (table("{s}\t{i}\t{token}\t{tag}", ""), "sentence,_,token,tag"),
        (table("{s},{token},{tag}\n,,", "", "sentence,word,tag\n"), "CSV sentence,token,tag"),
        (table("doc1 {token} {tag}"), "_,token,tag"),
    ],
)
def test_the_layout_is_detected_and_shown(read, caplog, warnings, content, shown):
    assert read(content) == CLEAN
    assert shown in caplog.text
    assert not warnings()


@pytest.mark.parametrize("above", ["Wort\tEtikett\n", "Harbour news\n\n", "News from the harbour\n", "News\t\n# x\n"])
def test_a_line_that_is_only_guessed_to_be_a_title_is_a_warning(read, warnings, above):
    assert read(table("{token}\t{tag}", above=above)) == CLEAN
    assert "as a title or header" in warnings()


@pytest.mark.parametrize(
    "content",
    ["CITY Tarn\nCITY Osk\nNAME Mira\n", "".join(f"NN word{letter} O\n" for letter in "abcde")],
)
def test_an_ambiguous_layout_asks_for_columns(read, content):
    with pytest.raises(SegcrfError, match="--columns"):
        read(content)


def test_columns_settle_the_layout(read):
    assert read("CITY Tarn\nCITY Osk\n", columns="tag,token") == [Document(["Tarn", "Osk"], [(0, 2, "CITY")])]


def test_only_named_columns_become_features(read):
    content = table("{token} {pos} x {tag}")
    assert read(content)[1].features is None
    assert read(content, columns="token,pos,_,tag")[1].features == ({"pos": "TO"}, {"pos": "NNP"}, {"pos": "RB"})


def test_sentence_ids_are_followed_when_columns_do_not_name_them(read):
    assert read(table("{s},{token},{tag}", ""), columns=["_", "token", "tag"]) == CLEAN


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("token,pos,tag", "names 3 columns, and the rows have 2"),
        ("word,tag", "no 'token'"),
        ("token,label", "no 'tag'"),
        ("token,token,tag", "twice"),
        ("token,,tag", "empty name"),
    ],
)
def test_wrong_columns_are_refused(read, columns, message):
    with pytest.raises(SegcrfError, match=message):
        read(PLAIN, columns=columns)


def test_a_hash_line_is_a_token_only_if_it_has_a_tag(read):
    content = "# sent_id = 4\n# a remark\n# remark\n#\n#tarnfest B-EVT\n# O\nrocks O\n"
    assert read(content) == [Document(["#tarnfest", "#", "rocks"], [(0, 1, "EVT")])]
    assert read("# sent_id = 0\n# text = O\nMira NNP I-NP B-PER\n") == [Document(["Mira"], [(0, 1, "PER")])]
    assert read("# remark\n#tarnfest EVT\nin O\nOsk LOC\n")[0].ranges == [(0, 1, "EVT"), (2, 3, "LOC")]


@pytest.mark.parametrize("token", ["Port Osk", "Port\u00a0Osk", '"Port', '"', '"Osk"', "a,b", "a\u2028b", "\x85", " "])
def test_between_tabs_anything_is_a_token(read, token):
    assert read(f"{token}\tB-LOC\nfroze\tO\nover\tO\n") == [Document([token, "froze", "over"], [(0, 1, "LOC")])]


@pytest.mark.parametrize("token", ["Port\u00a0Osk", "\u3000", '"', "[", "{", ",", "1,000", "O", "B-52", "12"])
def test_between_spaces_anything_else_is_a_token(read, token):
    assert read(f"{token} B-LOC\nfroze O\n") == [Document([token, "froze"], [(0, 1, "LOC")])]
    assert read(f"{token} O\n") == [Document([token])]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("quote", ['""""', '"'])
def test_csv_keeps_every_token_as_text(read, separator, quote):
    cells = ["NA", "null", quote, "None", "007", quote]
    content = "".join(f"{separator.join(row)}\n" for row in [("sent", "word", "tag"), *(("1", c, "O") for c in cells)])
    assert read(content) == [Document(["NA", "null", '"', "None", "007", '"'])]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Mira B-PER\nVoss\nran O\n", 2),
        ("Mira\nVoss I-PER\nran O\n", 1),
        ("Mira B-PER\nVoss NNP I-PER\nran VBD O\n", 1),
        ("Mira PER\nVoss I-PER\nran O\n", 1),
        ("Mira NNP B-PER\n\nran O\nfar RB O", 3),
        ("Mira NNP B-PER\n#ran O\nfar RB O", 2),
        ("to\tO\nPort Osk\nnow\tO\n", 2),
        ("to O\nPort Osk B-LOC\nnow O\n", 2),
        ("word,tag\nMira,B-PER\nran,\n", 3),
        ("Mira B-PER\nran O\nOsk LOC\n", 3),
        ("Mira B-PER\nran O\nOsk B-\n", 3),
        ("Mira B-PER\nran O\nOsk B-" + "L" * 199, 3),
        ("Mira\tB-PER\nran\tO\nto Osk\tO B-LOC\n", 3),
        ("Mira B-PER\nran O\nOsk B-LOC|B-ORG\n", 3),
    ],
)
def test_a_malformed_row_is_an_error_with_file_and_line(read, content, line):
    with pytest.raises(SegcrfError, match=f"corpus, line {line}: "):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        "Mira\nran\n",
        "Mira ran to Osk on Monday.\nIt was cold.\nShe came back the next day, by bus.\n",
        "".join(f"{index}\tO\tO\n" for index in range(9)),
        "O " * 5000,
        "text,label\ngreat film,good\nawful,bad\n",
        "text,labels\nMira Voss ran,B-PER I-PER O\nto Osk now,O B-LOC O\n",
        "text,label\nThe boat was late,complaint\nWhat a fine harbour,praise\n",
        """tokens,tags\n"['Mira', 'ran']","['B-PER', 'O']"\n""",
    ],
)
def test_a_file_without_tokens_and_tags_is_refused(read, content):
    with pytest.raises(SegcrfError, match="corpus"):
        read(content)


@pytest.mark.parametrize(
    "marker", ["-DOCSTART-\n", "-DOCSTART- -X- -X- O\n\n", "-DOCSTART-\tO\n", "# newdoc id = 7\n", "#newdoc\n\n"]
)
@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_markers_group_sentences_into_documents(read, marker, separator):
    rows = table(f"{{token}}{separator}{{tag}}")
    whole = Document([*CLEAN[0].tokens, *CLEAN[1].tokens], [(0, 2, "PER"), (5, 6, "LOC")], sentence_starts=[0, 4])
    assert read(marker + rows + marker + marker + rows) == [whole, whole]
    assert read(rows + marker + rows) == [whole, whole]


def test_a_column_of_document_ids_groups_sentences(read):
    documents = read("doc_id,sent_id,word,tag\na,1,Mira,B-PER\na,2,Ran,O\nb,2,Osk,B-LOC\n")
    assert [(document.tokens, document.sentence_starts) for document in documents] == [
        (("Mira", "Ran"), (0, 1)),
        (("Osk",), (0,)),
    ]


def test_a_file_with_no_sentence_breaks_is_a_warning(read, warnings):
    read("Mira B-PER\nran O\n" * 300)
    assert "all one sentence" in warnings()


@pytest.mark.parametrize(
    ("content", "shown", "ranges"),
    [
        ("Mira B-NP B-PER\nran B-VP O\n", "token,_,tag", [(0, 1, "PER")]),
        ("It B-NP O\nran B-VP O\n", "token,_,tag", []),
        ("Osk B-LOC B-PER\nran O O\n", "token,_,tag", [(0, 1, "PER")]),
        ("Osk B-LOC B-PER\nTarn B-PER B-LOC\n", "token,_,tag", [(0, 1, "PER"), (1, 2, "LOC")]),
        ("Osk B-LOC B-LOC\nran O O\nTarn B-LOC O\n", "token,tag,_", [(0, 1, "LOC"), (2, 3, "LOC")]),
    ],
)
def test_of_two_tag_columns_that_are_no_layers_the_last_is_taken_unless_it_is_sparser(
    read, caplog, content, shown, ranges
):
    assert read(content)[0].ranges == ranges
    assert shown in caplog.text


def test_iob1_starts_a_span_at_b(read):
    assert read("Tarn I-LOC\nOsk B-LOC\nBay I-LOC\n")[0].ranges == [(0, 1, "LOC"), (1, 3, "LOC")]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_gives_the_same_spans(read, scheme):
    document = Document(list("abcdefgh"), [(0, 1, "X"), (1, 4, "X"), (4, 6, "Y"), (7, 8, "Y")])
    assert read("".join(map("{} {}\n".format, document.tokens, document.tags(scheme)))) == [document]


@pytest.mark.parametrize(("clean", "typed"), [("B-PER", "b-per"), ("B-PER", "B_PER"), (" O", " o"), (" O", " 0")])
def test_a_mistyped_tag_is_read_as_meant_with_a_warning(read, warnings, clean, typed):
    assert read(PLAIN.replace(clean, typed)) == CLEAN
    assert repr(typed.strip()) in warnings()


def test_a_label_keeps_its_case(read, warnings):
    assert read("Osk B-geo\nBay I-geo\n")[0].ranges == [(0, 2, "geo")]
    assert not warnings()


@pytest.mark.parametrize("above", ["", "token label\n"])
def test_tags_need_no_prefix(read, above):
    assert read(above + "Port CITY\nOsk CITY\nm@osk.example E-MAIL\n")[0].ranges == [(0, 2, "CITY"), (2, 3, "E-MAIL")]


def test_integer_tags_need_their_names(read):
    content = "Mira 1\nVoss 2\nran 0\n"
    assert read(content, label_names="O,B-PER,I-PER")[0].ranges == [(0, 2, "PER")]
    with pytest.raises(SegcrfError, match=r"line 1: .*--label-names"):
        read(content)
    with pytest.raises(SegcrfError, match=r"line 2: .*not among the 2 --label-names"):
        read(content, label_names="O,B-PER")


def test_the_format_can_be_given(read):
    assert read("a, O\nb, O\n", format="conll")[0].tokens == ("a,", "b,")
    assert read("a, O\nb, O\n", format="csv")[0].tokens == ("a", "b")


@pytest.mark.parametrize("start", ["", "\n", "-DOCSTART- O\n\n", "# newdoc\n", "word tag\n"])
def test_joined_files_lose_every_byte_order_mark(read, start):
    part = f"{start}Mira B-PER\n\ufeff O\nran O\nto O\nOsk B-LOC\n\n"
    assert read(f"\ufeff{part}" * 2) == read(part) * 2
    assert read(part)[0].tokens[1] == "\ufeff"


@pytest.mark.parametrize(
    "content",
    [
        "Mira PER\nran NONE\nto NONE\nOsk LOC\n",
        "Mira/B-PER ran/O\nOsk/B-LOC froze/O\n",
        "1\tMira\tNER=B-PER\n2\tran\tNER=O\n",
    ],
)
def test_tags_that_are_never_outside_are_a_warning(read, warnings, content):
    read(content)
    assert "every token is in a span" in warnings()


def test_labels_can_leave_out_another_word_for_outside(read, warnings):
    assert read("Mira PER\nran NONE\nfar NONE\n", labels="PER")[0].tags() == ["B-PER", "O", "O"]
    assert not warnings()


def test_text_with_no_labels_is_refused_as_such(read):
    with pytest.raises(SegcrfError, match="text with no labels"):
        read("Mira flew to Lisbon.\nOsk froze in the night.\nWe met.\n")


def test_a_column_headed_gold_wins_over_predictions(read):
    assert read("word,gold,pred\nMira,B-PER,B-LOC\nran,O,B-PER\n")[0].tags() == ["B-PER", "O"]
