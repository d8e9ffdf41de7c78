import pytest

from asr_runtime import Segment, Transcript, Word
from asr_runtime.cleaning import Cleaner


def spoken(text, language="en", **fields):
    """A segment in which each word takes a second."""
    texts = [" " * bool(at) + word for at, word in enumerate(text.split())]
    words = [Word(start=at, end=at + 1, text=word) for at, word in enumerate(texts)]
    return Segment(start=0, end=len(words), text=text, words=words, language=language, **fields)


def cleaned(text, language="en", **settings):
    segments = Cleaner(**settings).clean([spoken(text, language)])
    assert all("".join(word.text for word in s.words) == s.text for s in segments)
    return " ".join(segment.text for segment in segments)


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("Um, so we, uh, grew.", "So we grew."),
        ("Yes, uh, it is.", "Yes, it is."),
        ("It was, um.", "It was."),
        ("Is it uh ready, hmm?", "Is it ready?"),
        ("Good. Uh, iPhone sales rose.", "Good. iPhone sales rose."),
        ('He said, "Um, never."', 'He said, "Never."'),
        ("Uh, um.", ""),
        ("Uh-huh, the ER has a 5 mm umbrella.", "Uh-huh, the ER has a 5 mm umbrella."),
    ],
)
def test_fillers_go_and_the_punctuation_is_mended(said, written):
    assert cleaned(said, fillers=False) == written
    assert cleaned(said) == said


@pytest.mark.parametrize("language", ["de", None])
def test_what_is_a_word_in_another_language_stays(language):
    said = "Er kommt äh um drei Uhr zurück."
    assert cleaned(said, language, fillers=False) == "Er kommt um drei Uhr zurück."


def test_a_dropped_opener_passes_its_capital_to_the_same_speaker():
    turns = [("Um,", "A"), ("right.", "B"), ("we left.", "A")]
    segments = Cleaner(fillers=False).clean([spoken(text, speaker=who) for text, who in turns])
    assert [segment.text for segment in segments] == ["right.", "We left."]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        (
            "In twenty twenty one, it cost one hundred thirty five dollars.",
            "In 2021, it cost $135.",
        ),
        ("up twelve point five percent", "up 12.5%"),
        ("two point five million dollars", "$2.5 million"),
        ("the twenty-first of May, nineteen oh five", "the 21st of May, 1905"),
        ("at one oh one pm or eleven fifteen am", "at 1:01 pm or 11:15 am"),
        ("twenty, thirty, forty", "20, 30, 40"),
        ("one of the two", None),
        ("nine ninety nine", None),
        ("thirteen oh one", None),
        ("a thirty second call", None),
        ("It was $135 in 2021.", None),
    ],
)
def test_numerals_are_written_where_there_is_no_doubt(said, written):
    assert cleaned(said, numerals=True) == (written or said)


def test_a_figure_lasts_as_long_as_its_words():
    (segment,) = Cleaner(False, True).clean([spoken("Uh, in twenty um twenty one we grew.")])
    times = [(word.text, word.start, word.end) for word in segment.words]
    assert times == [("In", 1, 2), (" 2021", 2, 6), (" we", 6, 7), (" grew.", 7, 8)]
    assert (segment.start, segment.end) == (1, 8)


def test_numerals_in_another_language_get_one_warning():
    stored = Transcript(segments=[spoken("Es sind zwanzig.", "de")] * 2)
    result = Cleaner(numerals=True).clean_whole(stored)
    assert result.segments == stored.segments
    (warning,) = result.warnings
    assert "German" in warning
