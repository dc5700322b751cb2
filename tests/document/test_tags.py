import pytest

from segcrf.document.tags import TagError, read_tags


def cleaned(tags):
    return " ".join(read_tags(tags).clean[tag] for tag in tags)


@pytest.mark.parametrize("written", ["b-per", "B_PER", "B-Per", " B-PER ", "B PER", "B - PER", "B–PER", "B--PER"])
def test_a_sloppy_tag_is_read_as_meant_and_reported(written):
    reading = read_tags([written, "I-PER", "O"])
    assert reading.repairs == {written: "B-PER"}
    assert reading.clean[written] == "B-PER"
    assert repr(written) in reading.warning


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("o 0 B-X", "O O B-X"),
        ("PER-B PER-I LOC-B", "B-PER I-PER B-LOC"),
        ("B I O", "B-ENTITY I-ENTITY O"),
        ("City CITY City", "I-City I-City I-City"),
    ],
)
def test_other_repairs(tags, expected):
    assert cleaned(tags.split()) == expected
    assert read_tags(tags.split()).warning


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-geo I-geo O", "B-geo I-geo O"),
        ("B-creative-work S-A.B", "B-creative-work S-A.B"),
        ("CITY E-MAIL O", "I-CITY I-E-MAIL O"),
        ("TYPE_A TYPE_B", "I-TYPE_A I-TYPE_B"),
        ("B-1 I-1 B-0", "B-1 I-1 B-0"),
    ],
)
def test_clean_tags_are_kept_as_written(tags, expected):
    assert cleaned(tags.split()) == expected
    assert read_tags(tags.split()).warning == ""


@pytest.mark.parametrize("bad", ["PER", "BPER", "X-PER", "B-", "", "_", "O-PER", "B-O", "OO", "1", 1, None, ["O"]])
def test_a_tag_that_is_in_doubt_is_named(bad):
    with pytest.raises(TagError) as refusal:
        read_tags(["B-PER", bad, "O"])
    assert refusal.value.tag == bad
    assert repr(bad) in str(refusal.value)


@pytest.mark.parametrize("tags", [["0", "1", "2"], [0, 1]])
def test_numbered_tags_are_never_guessed(tags):
    with pytest.raises(TagError, match="--label-names"):
        read_tags(tags)
