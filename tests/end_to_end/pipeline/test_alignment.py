"""Forced alignment with the default's real models."""

import numpy as np
import pytest
from helpers.audio import RATE, in_turn, join, read
from helpers.needs import granite
from helpers.scoring import words
from helpers.speech import SENTENCES, say

from asr_runtime import AsrError, Recognizer


@pytest.fixture(scope="module")
def auto():
    granite()
    return Recognizer()


def words_of(transcript):
    return [word for segment in transcript.segments for word in segment.words]


def test_a_script_with_a_title_labels_figures_and_changes(auto):
    said = [*SENTENCES[:2], "In nineteen ninety nine it cost twenty five dollars.", *SENTENCES[3:5]]
    audio, spoken = in_turn(say, said, 5, gap=2)
    figures, swapped = "In 1999 it cost $25.", said[4].replace("meeting", "concert")
    script = (
        f"Morning Notes\n\nANN: {said[0]}\nBOB: {figures} {SENTENCES[5]}\nANN: {said[3]} {swapped}"
    )
    result = auto.align(audio, script)
    assert [(s.speaker, s.text, s.doubtful) for s in result.segments] == [
        (None, "Morning Notes", True),
        ("ANN", said[0], False),
        ("BOB", figures, False),
        ("BOB", SENTENCES[5], True),
        ("ANN", said[3], False),
        ("ANN", swapped, False),
    ]
    found = [segment for segment in result.segments if not segment.doubtful]
    for segment, (_, start, end) in zip(found, [spoken[0], *spoken[2:]], strict=True):
        assert (segment.start, segment.end) == pytest.approx((start, end), abs=0.15)
    doubts = [(w.text, w.alternative) for segment in found for w in segment.words if w.doubtful]
    assert doubts == [(" concert", "meeting")]
    assert found[1].words[1].end - found[1].words[1].start > 0.7, "the year takes all its words"
    assert (result.language, len(result.warnings)) == ("en", 2)
    with pytest.raises(AsrError, match="not what is said"):
        auto.align(audio[: 4 * RATE], SENTENCES[5])


def test_a_word_that_the_model_spells_otherwise_is_found(auto):
    result = auto.align(
        join(1, say("They rode to the sea at night."), 1), "They rowed to the sea at night."
    )
    assert [word.text for word in words_of(result) if word.doubtful] == []


def test_word_times_agree_with_another_forced_aligner(auto, speech):
    lines = (speech.folder / "word-times.tsv").read_text().splitlines()[1:]
    rows, errors = [line.split("\t") for line in lines], []
    for clip in speech.clips("clean")[::10]:
        timed = [row for row in rows if row[0] == clip.path.name]
        found = words_of(auto.align(clip.path, clip.reference)) if timed else []
        for _, text, start, end in timed:
            same = (word for word in found if words(word.text) == words(text))
            word = min(same, key=lambda word: abs(word.start - float(start)))
            errors += [abs(word.start - float(start)), abs(word.end - float(end))]
    assert len(errors) > 60
    assert np.median(errors) <= 0.05
    assert np.mean(np.array(errors) <= 0.15) >= 0.93


@pytest.mark.parametrize("language", ["ja", "ru"])
def test_other_scripts_with_granite_and_without(auto, speech, language):
    clips = [clip for clip in speech.clips("commonvoice") if clip.language == language][2:4]
    first, second = (read(clip.path) for clip in clips)
    result = auto.align(join(first, second), "\n".join(clip.reference for clip in clips))
    assert result.language == language
    assert np.mean([word.doubtful for word in words_of(result)]) < 0.15
    ours = [word.start < len(first) / RATE for word in words_of(result)]
    text = "".join(word.text for word in words_of(result)[: sum(ours)])
    assert text.split() == clips[0].reference.split()
