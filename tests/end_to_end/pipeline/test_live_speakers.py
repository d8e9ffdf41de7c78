"""Who is speaking in live audio, with the real networks on real voices."""

import json
from itertools import groupby

import numpy as np
import pytest
from helpers.audio import RATE, pcm
from helpers.commands import run
from helpers.needs import moonshine_folder, speaker_model
from helpers.streams import finals, play
from helpers.turns import ORDER, order

from asr_runtime import Transcript, load_audio
from asr_runtime.apps.evaluation.speakers import read_rttm, score_speakers
from asr_runtime.pipeline.speakers import live_diarization
from asr_runtime.transcript import turns_of


def heard(diarizing, audio, size=1600, **keywords):
    with diarizing.stream(partials=False, **{"diarize": True} | keywords) as stream:
        return [segment for segment in finals(play(stream, audio, size)) if segment.text]


def test_labels_keep_their_meaning_and_the_words_stay(diarizing, meeting, monkeypatch):
    monkeypatch.setattr(live_diarization, "LATEST", 2)  # As if long had passed between turns.
    segments = heard(diarizing, meeting)
    assert order(segments) == [*ORDER] and not any(segment.words for segment in segments)
    assert segments == heard(diarizing, meeting, 7 * RATE)
    plain = heard(diarizing, meeting, diarize=False)
    assert Transcript(segments=segments).text == Transcript(segments=plain).text


@pytest.mark.parametrize("pause", [0.5, None])
def test_known_voices_get_their_names(diarizing, meeting, readers, pause):
    voices = {"Bea": readers[1][-1], "A": readers[3][-1]}
    assert order(heard(diarizing, meeting, voices=voices, pause=pause)) == [
        "B", "Bea", "C", "B", "Bea"
    ]  # fmt: skip


def test_no_more_are_found_than_there_are_said_to_be(diarizing, meeting):
    assert {*order(heard(diarizing, meeting, speakers=2))} == {"A", "B"}


def test_calls_mixed_down_are_right_and_brief_replies_are_doubtful(diarizing, speech):
    segments, counts = [], []
    for path in sorted(speech.folder.glob("conversations/call-*.flac"))[:3]:
        segments += (own := heard(diarizing, load_audio(path), word_timestamps=True))
        result = Transcript(segments=own, turns=turns_of(own))
        counts.append(score_speakers(read_rttm(path.with_suffix(".rttm")), result).words)
    wrong, words = np.sum(counts, axis=0)
    assert wrong <= 0.08 * words
    assert counts[0][0] <= 11  # Its voices are alike, so the caller's first words are the agent's.
    lengths = [[len(s.words) for s in segments if s.doubtful == way] for way in (True, False)]
    assert lengths[0] and np.median(lengths[0]) < np.median(lengths[1])


def test_the_command_names_the_speaker_of_each_line(meeting, tmp_path):
    models = ["-m", moonshine_folder("checkpoint"), "--speaker-model", speaker_model()]
    flags = ["--live", "--diarize", "-O", tmp_path / "a.json", *models, "-"]
    done = run("transcribe", *flags, input=pcm(meeting))
    assert [name for name, _ in groupby(line[0] for line in done.stdout.splitlines())] == [*ORDER]
    assert {t["speaker"] for t in json.loads((tmp_path / "a.json").read_bytes())["turns"]} == {
        *ORDER
    }
