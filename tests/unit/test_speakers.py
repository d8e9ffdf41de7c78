"""Speakers without their networks: clustering, words, scores and options."""

import numpy as np
import pytest

from asr_runtime import AsrError, Segment, Transcript, Turn, Word
from asr_runtime.evaluation.speakers import read_rttm, score_speakers
from asr_runtime.speakers.activity import Activity
from asr_runtime.speakers.attribution import attribute
from asr_runtime.speakers.clustering import BLOCK, find_voices
from asr_runtime.speakers.windows import Phrase


def phrases(counts, seconds=3.0, seed=0):
    """Of voices that have nothing in common, with that many phrases of each, shuffled."""
    random = np.random.default_rng(seed)
    voices = random.normal(size=(len(counts), 192))
    vectors = random.permutation(np.repeat(voices, counts, axis=0))
    vectors += random.normal(0, 0.5, vectors.shape)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return [Phrase(0, 0, np.ones(9), vector, seconds) for vector in vectors]


@pytest.mark.parametrize("counts", [[1], [30], [20, 2], [9] * 7, [BLOCK] * 3])
def test_voices_are_counted(counts):
    voices = find_voices(phrases(counts), 1, 100)
    assert sorted(voice.seconds for voice in voices) == pytest.approx(
        sorted(max(1.5 * count, 3) for count in counts), rel=0.05
    )


def test_a_given_count_costs_an_outlier_and_no_real_voice():
    voices = find_voices(phrases([20, 20, 1]), 2, 2)
    assert sorted(voice.seconds for voice in voices) == [30, 33]


def test_a_cough_is_a_speaker_in_a_brief_recording_and_not_in_a_long_one():
    cough = phrases([1], seconds=0.6, seed=1)
    assert len(find_voices(phrases([10]) + cough, 1, 100)) == 2
    assert len(find_voices(phrases([500]) + cough, 1, 100)) == 1


def segment(text, start=0.0, **fields):
    """Each word takes 0.3 s."""
    words = [
        Word(start=start + 0.3 * at, end=start + 0.3 * (at + 1), text=" " * bool(at) + word)
        for at, word in enumerate(text.split())
    ]
    return Segment(start=start, end=words[-1].end, text=text, words=words, **fields)


def who_said(segments, *turns):
    parts = attribute(segments, Activity(Turn(*turn) for turn in turns))
    assert all("".join(word.text for word in part.words) == part.text for part in parts)
    return [f"{part.speaker}: {part.text}" for part in parts]


@pytest.mark.parametrize("change", [0.95, 1.2, 1.45])
def test_a_change_that_is_a_word_out_moves_to_the_sentences_end(change):
    said = [segment("can I help you? i lost my card")]
    found = who_said(said, (0, change, "A"), (change, 2.4, "B"))
    assert found == ["A: can I help you?", "B: i lost my card"]


def test_a_clear_change_falls_even_within_a_sentence():
    said = [segment("and then we went to no that is not so")]
    found = who_said(said, (0, 1.5, "A"), (1.5, 3, "B"))
    assert found == ["A: and then we went to", "B: no that is not so"]


def test_a_short_yes_keeps_its_speaker_and_a_murmur_takes_no_word():
    said = [segment("is it the blue one?"), segment("Yes.", 1.5), segment("then take it now", 1.8)]
    turns = [(0, 1.5, "A"), (1.5, 1.8, "B"), (1.8, 3, "A"), (0.6, 0.9, "B")]
    assert who_said(said, *turns) == ["A: is it the blue one?", "B: Yes.", "A: then take it now"]


def test_errors_are_scored_outside_the_collar_whatever_the_labels():
    reference = [Turn(0, 10, "Ann"), Turn(8, 20, "Bob")]
    said = [segment("one two", 1, speaker="B"), segment("three", 15, speaker="B")]
    turns = [Turn(0, 8, "B"), Turn(8, 14, "A"), Turn(14, 16, "B"), Turn(16, 21, "A")]
    score = score_speakers(reference, Transcript(segments=said, turns=turns))
    # Missed from 8.25 to 9.75, confused from 14 to 16, and invented from 20.25 to 21.
    assert score.seconds == pytest.approx((1.5 + 2 + 0.75, 7.5 + 2 * 1.5 + 9.5))
    assert (score.words, score.counts) == ((1, 3), (2, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no SPEAKER lines"),
        ("SPEAKER a 1 nan 1 <NA> <NA> A", "line 1"),
        ("\nSPEAKER a 1 0 1", "line 2"),
        ("SPEAKER a 1 0 1 <NA> <NA> A\nSPEAKER b 1 0 1 <NA> <NA> A", "several recordings"),
    ],
)
def test_a_broken_reference_is_explained(tmp_path, text, message):
    (tmp_path / "a.rttm").write_text(text)
    with pytest.raises(AsrError, match=message):
        read_rttm(tmp_path / "a.rttm")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        *(({"speakers": n}, "speakers must") for n in (0, 101, 2.5, "2", True, (3, 2), (1, 2, 3))),
        ({"speakers": 2, "split_channels": True}, "cannot go with split"),
        ({"voices": ["a.wav"]}, "must map names"),
        ({"voices": {" ": "a.wav"}}, "name must be text"),
    ],
)
def test_wrong_options_are_refused_before_any_download(fake, sample, keywords, message):
    with pytest.raises(AsrError, match=message):
        fake.transcribe(sample, **keywords)
