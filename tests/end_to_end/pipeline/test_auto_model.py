"""The default, with its real models, on the inputs that Parakeet alone gets wrong."""

import csv
import json
import re
import subprocess

import pytest
from helpers.audio import RATE, SAMPLE, join
from helpers.commands import program
from helpers.needs import granite, parakeet, turbo
from helpers.scoring import wer, words
from helpers.speech import SAMPLE_WORDS, say
from helpers.streams import finals, play, said

from asr_runtime import Recognizer, load_audio
from asr_runtime.pipeline.live.transcripts import joined_up


@pytest.fixture(scope="module")
def auto():
    granite()
    return Recognizer()


@pytest.fixture(scope="module")
def alone():
    return Recognizer(parakeet())


@pytest.fixture(scope="module")
def reported(speech):
    """Each file's samples and text, by its name."""
    folder = speech.folder / "reported-more"
    with (folder / "manifest.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return {
        row["file"].split(".")[0]: (load_audio(folder / row["file"]), row["text"]) for row in rows
    }


def test_the_readmes_first_command(auto):
    done = subprocess.run([*program("transcribe"), SAMPLE, "-f", "json"], capture_output=True)
    result = json.loads(done.stdout)
    assert (words(result["text"]), result["language"]) == (SAMPLE_WORDS, "en")
    assert result["segments"][0]["model"] == "parakeet-tdt-0.6b-v3"


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("reply-debit-card", "debit card"),
        ("reply-bye", "bye"),
        ("reply-street", "street"),
        ("four-words-de", "insel verlassen"),
        ("four-words-en", "himself better than"),
        ("four-seconds", "a soul is drawn from its body"),
        ("english-then-spanish", "se recomienda enfáticamente"),
        ("english-then-german", "die höhle befindet"),
    ],
)
def test_the_pair_hears_it_and_parakeet_alone_hears_it_or_warns(
    auto, alone, reported, name, phrase
):
    audio, _ = reported[name]
    assert phrase in auto.transcribe(audio).text.lower()
    result = alone.transcribe(audio)
    assert phrase in result.text.lower() or result.warnings


@pytest.mark.parametrize(("name", "ending"), [("broken-off-1", "the"), ("broken-off-2", "of")])
def test_no_ending_is_invented(auto, alone, reported, name, ending):
    assert words(auto.transcribe(reported[name][0])).split()[-1] == ending
    result = alone.transcribe(reported[name][0])
    assert words(result).split()[-1] == ending or "breaks off" in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("name", "phrase"),
    [("reply-debit-card", "debit card"), ("pause-for-thought-1", "him tom decided")],
)
def test_a_stream_keeps_a_brief_reply_and_half_a_sentence(auto, reported, name, phrase):
    assert phrase in said(play(auto.stream(language="en"), reported[name][0], RATE // 2))


@pytest.mark.parametrize("turn_end", ["pause", "words"])
def test_a_pause_for_thought_leaves_no_capital_and_no_word_twice(auto, reported, turn_end):
    def dictated(name):
        stream = auto.stream(language="en", turn_end=turn_end, partials=False)
        return " ".join(s.text for s in joined_up(finals(play(stream, reported[name][0], RATE))))

    assert "try to move him" in dictated("pause-for-thought-1")
    assert "of the middle classes" in dictated("pause-for-thought-2")


@pytest.mark.parametrize(("turn_end", "turns"), [("pause", 3), ("words", 1)])
def test_a_number_in_groups_keeps_every_digit(auto, turn_end, turns):
    groups = ["You can reach me at three zero five,", "nine zero five,", "four zero five seven."]
    audio = join(*(part for group in groups for part in (say(group), 1.2)), 1)
    segments = finals(play(auto.stream(turn_end=turn_end, partials=False), audio, RATE))
    assert re.sub(r"\D", "", "".join(segment.text for segment in segments)) == "3059054057"
    assert sum(segment.ends_utterance for segment in segments) == turns


def test_sentences_in_two_of_parakeets_languages_are_each_named(auto, reported):
    segments = auto.transcribe(reported["english-then-german"][0]).segments
    assert [segment.language for segment in segments] == ["en", "de"]


def test_replies_are_never_empty_and_better_than_parakeets(auto, alone, speech):
    clips = speech.clips("replies")[::2]
    ours, its = ([*each.transcribe_many(clip.path for clip in clips)] for each in (auto, alone))
    references = [clip.reference for clip in clips]
    assert all(result.text for result in ours)
    assert wer(references, ours) < wer(references, its)


@pytest.mark.parametrize("name", ["call-02e4-0626", "call-02e4-0654", "call-3a20-0536"])
def test_a_word_that_many_languages_spell_alike_is_named_by_its_sound(auto, speech, name):
    (clip,) = (clip for clip in speech.clips("replies") if clip.path.stem == name)
    assert auto.transcribe(clip.path).language == "en"


def test_no_text_from_animals_machines_or_music(auto, speech):
    paths = sorted((speech.folder / "nonspeech").glob("*.ogg"))
    assert [result.text for result in auto.transcribe_many(paths)] == [""] * 13


def test_a_recording_that_changes_between_english_japanese_and_turkish(auto, speech):
    turbo()
    clips = speech.clips("commonvoice")
    chosen = [[c for c in clips if c.language == code][1] for code in ("en", "ja", "tr")]
    result = auto.transcribe(join(*(part for c in chosen for part in (load_audio(c.path), 0.5))))
    assert [(segment.language, segment.model.split("-")[0]) for segment in result.segments] == [
        ("en", "parakeet"),
        ("ja", "granite"),
        ("tr", "whisper"),
    ]


def test_french_stays_french(auto, speech):
    text = auto.transcribe(
        load_audio(speech.folder / "narration/fr.ogg")[20 * RATE : 45 * RATE]
    ).text
    assert "par l'abondance et la diversit" in text
    assert not {"the", "and", "by"} & {*words(text).split()}
    opening = auto.transcribe(speech.folder / "narration/fr.ogg", end=25)
    assert {segment.language for segment in opening.segments} == {"fr"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("address-shop", r"^Go to shop\.example(\.| dot )com and log in"),
        ("digits-added", r"^Call me on 444\W*222\W*8822\W*$"),
        (
            "english-inside-dutch",
            r"(?i)voor zijn\W+they were run out of their village\W+vriendelijke",
        ),
    ],
)
def test_nothing_is_doubled_or_lost(auto, speech, name, expected):
    result = auto.transcribe(speech.folder / f"reported-text/{name}.flac")
    assert (bool(re.search(expected, result.text)), result.warnings) == (True, ()), result.text


def test_german_that_is_said_to_be_english_gets_a_warning(auto, speech):
    result = auto.transcribe(speech.folder / "multilingual/fleurs-de-004.ogg", language="en")
    assert "wrong language" in " ".join(result.warnings)
