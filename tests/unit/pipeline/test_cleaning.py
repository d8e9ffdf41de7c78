import pytest

from asr_runtime import Segment, Transcript, Word
from asr_runtime.pipeline.cleaning import Cleaner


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


def test_a_figure_lasts_as_long_as_its_words():
    (segment,) = Cleaner(fillers=False, numerals=True).clean(
        [spoken("Uh, in twenty um twenty one we grew.")]
    )
    times = [(word.text, word.start, word.end) for word in segment.words]
    assert times == [("In", 1, 2), (" 2021", 2, 6), (" we", 6, 7), (" grew.", 7, 8)]
    assert (segment.start, segment.end) == (1, 8)


def test_numerals_in_another_language_get_one_warning():
    stored = Transcript(segments=[spoken("Es sind zwanzig.", "de")] * 2)
    result = Cleaner(numerals=True).clean_whole(stored)
    assert result.segments == stored.segments
    (warning,) = result.warnings
    assert "German" in warning


def test_numerals_that_nobody_asked_for_get_no_warning():
    stored = Transcript(segments=[spoken("Es sind zwanzig.", "de"), spoken("It is twenty.")])
    result = Cleaner(numerals=True, warns=False).clean_whole(stored)
    assert (result.text, result.warnings) == ("Es sind zwanzig. It is 20.", ())


@pytest.mark.parametrize("opening", [[], ["I think that this is the one."]])
@pytest.mark.parametrize(
    "said",
    [
        "Er kommt.",
        "Um drei.",
        "Kommt er?",
        "Er will.",
        "Vingt six dollars.",
        "Er liebt The Who.",
        "Er sagte: I think that you know this.",
        "Er komt meteen iemand.",
        "Er was water.",
        "Det er min have.",
        "Er du klar?",
        "Tenho um carro.",
        "Ten dom to stary dom.",
    ],
)
def test_words_stay_where_no_language_is_named(opening, said):
    segments = [spoken(text, None) for text in [*opening, said]]
    assert Cleaner(fillers=False, numerals=True).clean(segments)[-1].text == said


def test_english_is_cleaned_where_no_language_is_named():
    said = ["Um I think it is er ready.", "Um, Elizabeth.", "Um.", "Ten."]
    segments = Cleaner(fillers=False, numerals=True).clean(spoken(text, None) for text in said)
    assert [segment.text for segment in segments] == ["I think it is ready.", "Elizabeth.", "10."]


@pytest.mark.parametrize("language", [None, "de"])  # A translation names what was spoken.
def test_english_gets_no_warning(language):
    said = [
        "Good morning.",
        "Zoë Ibáñez.",
        "A café\u2019s menu is on a wall.",
        "Quarterly revenue growth remains strong across all major regions.",
        "There were twenty of them.",
    ]
    stored = Transcript(segments=[spoken(text, language) for text in said])
    result = Cleaner(numerals=True).clean_whole(stored)
    assert (result.segments[-1].text, result.warnings) == ("There were 20 of them.", ())


@pytest.mark.parametrize("said", ["Es sind zwanzig.", "Их было двадцать.", "二十人です。"])
def test_a_language_that_is_not_named_gets_the_warning(said):
    (warning,) = (
        Cleaner(numerals=True).clean_whole(Transcript(segments=[spoken(said, None)])).warnings
    )
    assert "other languages" in warning


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("It is seven zero zero|two|three.", "It is 700|2|3."),
        ("It is seven|zero|zero|two|three.", None),
        ("It is two to|three hundred.", None),
        ("It is seven zero zero.|Two of them know.", "It is 700.|Two of them know."),
    ],
)
def test_a_number_goes_on_after_a_pause_as_it_began(said, written):
    cleaner = Cleaner(numerals=True)
    texts = [cleaner.clean([spoken(text)])[0].text for text in said.split("|")]
    assert "|".join(texts) == (written or said)
