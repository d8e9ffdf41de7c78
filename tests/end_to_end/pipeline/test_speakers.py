"""Who said what, with the real networks on real voices."""

import base64
import json
import shutil
import threading
from itertools import groupby

import numpy as np
import openai
import pytest
import soundfile
from helpers.audio import RATE, join, noise, silence, wav
from helpers.commands import assert_one_line, run
from helpers.needs import moonshine_folder, speaker_model
from helpers.scoring import wer
from helpers.serving import Server
from helpers.speech import in_turns
from helpers.turns import ORDER, order
from helpers.uploads import transcribe

from asr_runtime import AsrError, Cancelled, Transcript, load_audio
from asr_runtime.apps.evaluation.speakers import read_rttm, score_speakers
from asr_runtime.apps.jobs.batch import Treatment
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.options import Options
from asr_runtime.pipeline.speakers.segmentation import Segmentation
from asr_runtime.pipeline.transcriber import Transcriber

CALL = "conversations/call-01cefd6f5c044a6f"


def test_speakers_are_lettered_in_order_and_the_words_stay(diarizing, readers):
    audio, turns = in_turns(readers, ORDER)
    result = diarizing.transcribe(audio, diarize=True, word_timestamps=True)
    assert order(result.segments) == [*ORDER]
    assert score_speakers(turns, result).words[0] == 0
    assert result.text == diarizing.transcribe(audio).text
    assert Transcript.from_json(result.to("json")) == result


def test_a_call_mixed_down_agrees_with_its_channels(diarizing, speech):
    path, keywords = speech.folder / f"{CALL}.flac", {"word_timestamps": True}
    for audio, way in ((load_audio(path), "diarize"), (path, "diarize"), (path, "split_channels")):
        result = diarizing.transcribe(audio, **keywords, **{way: True})
        score = score_speakers(read_rttm(path.with_suffix(".rttm")), result)
        assert score.counts == (2, 2)
        assert score.words[0] <= 0.04 * score.words[1]
        assert score.seconds[0] <= 0.12 * score.seconds[1]


def test_channels_are_the_speakers_even_where_both_talk(diarizing, readers):
    left, right = readers[0][0], readers[1][0]
    length = max(len(left), len(right) + RATE // 2)
    call = np.stack([join(left, 9)[:length], join(0.5, right, 9)[:length]], axis=1)
    result = diarizing.transcribe(call, speakers=2)
    for name, own in (("A", left), ("B", right)):
        heard = " ".join(segment.text for segment in result.segments if segment.speaker == name)
        assert wer([diarizing.transcribe(own).text], [heard]) < 20
    assert (result.turns[1].start < result.turns[0].end, result.warnings) == (True, ())


def test_a_known_voice_names_its_channel(diarizing, readers):
    call = np.stack([join(readers[0][0], 20)[: 17 * RATE], join(9, readers[1][0], 9)[: 17 * RATE]])
    assert order(diarizing.transcribe(call, voices={"Bea": readers[1][2]}).segments) == ["A", "Bea"]


@pytest.mark.parametrize(("speakers", "found"), [(1, 1), (2, 2), ((2, 5), 3), (4, 4)])
def test_a_count_or_a_range_is_kept_to(diarizing, meeting, speakers, found):
    result = diarizing.transcribe(meeting, speakers=speakers)
    assert len({turn.speaker for turn in result.turns}) == found
    assert result.segments[0].words == ()


def test_a_range_keeps_the_files_times(diarizing, readers):
    audio, turns = in_turns(readers, ORDER)
    result = diarizing.transcribe(audio, start=turns[2].start, diarize=True)
    assert order(result.segments) == [*"ABC"]
    assert turns[2].start <= result.turns[0].start < turns[2].start + 1


def test_known_voices_are_named_and_a_stranger_is_not(diarizing, readers, meeting):
    result = diarizing.transcribe(meeting, voices={"Bea": readers[1][2], "Dan": readers[3][0]})
    assert order(result.segments) == ["A", "Bea", "B", "A", "Bea"]
    assert result.warnings == ("Dan was not recognised",)


def test_a_voice_sample_can_be_a_part_of_a_recording(diarizing, readers, meeting):
    earlier, turns = in_turns([clips[2:] for clips in readers], "CB")
    result = diarizing.transcribe(meeting, voices={"Bea": (earlier, turns[1].start, None)})
    assert order(result.segments) == ["A", "Bea", "B", "A", "Bea"]
    with pytest.raises(AsrError, match="for 'Bea': the start, 900 s, lies past the end"):
        diarizing.transcribe(meeting, voices={"Bea": (earlier, 900, 910)})


def test_one_reader_on_two_days_is_one_speaker(diarizing, speech):
    result = diarizing.transcribe(speech.folder / "reported-more/one-voice.flac", diarize=True)
    assert order(result.segments) == ["A"]


def test_alike_voices_on_the_telephone_are_told_apart(diarizing, speech):
    path = speech.folder / "conversations/call-0002f70f7386445b.flac"
    result = diarizing.transcribe(load_audio(path), diarize=True, word_timestamps=True)
    score = score_speakers(read_rttm(path.with_suffix(".rttm")), result)
    assert score.counts == (2, 2)
    assert score.words[0] <= 0.05 * score.words[1]


def test_a_useless_voice_sample_is_an_error(diarizing, sample):
    for useless in (silence(5), noise(5, 0.1), sample[: RATE // 2], silence(0), b"not audio"):
        with pytest.raises(AsrError, match="the voice sample for 'Bea'"):
            diarizing.transcribe(sample, voices={"Bea": useless})


@pytest.mark.parametrize("seconds", [0, 0.01, 12])
def test_silence_has_no_speakers(diarizing, seconds):
    result = diarizing.transcribe(silence(seconds), diarize=True)
    assert (result.segments, result.turns, result.to("rttm")) == ((), (), "")


def test_cancelling_keeps_the_text_and_its_speakers(diarizing, meeting):
    cancel = threading.Event()
    with pytest.raises(Cancelled) as caught:
        diarizing.transcribe(
            np.tile(meeting, 20),
            diarize=True,
            cancel=cancel,
            progress=lambda done, _: done > len(meeting) / RATE and cancel.set(),
        )
    assert order(caught.value.transcript.segments)[:3] == [*"ABC"]


def test_enrolling_voices_can_be_cancelled_and_leaves_nothing_running(
    diarizing, sample, monkeypatch
):
    cancel, analyse, began, ended = threading.Event(), Segmentation.__call__, [], []

    def cancelling(*window):
        began.append(window)
        cancel.set()
        ended.append(analyse(*window))
        return ended[-1]

    monkeypatch.setattr(Segmentation, "__call__", cancelling)
    voices = {name: np.tile(sample, 10) for name in ("Abbie", "Ben", "Cy")}
    with pytest.raises(Cancelled):
        diarizing.transcribe(sample, voices=voices, cancel=cancel)
    assert len(ended) == len(began) <= 8  # At most one on each thread.


def test_the_command_writes_a_document_and_evaluates(tmp_path, readers, meeting, speech):
    models = ["-m", moonshine_folder("checkpoint"), "--speaker-model", speaker_model()]
    soundfile.write(tmp_path / "meeting.wav", meeting, RATE)
    soundfile.write(tmp_path / "cy.wav", readers[2][1], RATE)
    flags = ["--voice", f"Cy={tmp_path / 'cy.wav'}", "-f", "md"]
    document = run("transcribe", tmp_path / "meeting.wav", *models, *flags).stdout
    names = [line.split("**")[1] for line in document.splitlines() if line]
    assert [name for name, _ in groupby(names)] == ["A:", "B:", "Cy:", "A:", "B:"]
    assert_one_line(run("transcribe", tmp_path / "cy.wav", "-f", "rttm"), 2, "--diarize")

    (folder := tmp_path / "set").mkdir()
    for suffix in ("flac", "rttm"):
        shutil.copy(speech.folder / f"{CALL}.{suffix}", folder)
    done = run("asr-runtime", "evaluate", folder, *models, "--json")
    (report,) = json.loads(done.stdout)["models"]
    assert (report["right_speaker_counts"], report["wer"]) == (1, None)
    assert 0 < report["der"] <= 12
    assert report["wrong_speaker_words"] <= 4


def test_naming_one_meeting_names_the_next(tmp_path, readers, meeting):
    models = ["-m", moonshine_folder("checkpoint"), "--speaker-model", speaker_model()]
    soundfile.write(first := tmp_path / "first.wav", meeting, RATE)
    following, _ = in_turns([clips[2:] for clips in readers], "DBA")
    soundfile.write(second := tmp_path / "next@work.wav", following, RATE)
    run("transcribe", first, *models, "--diarize", "-O", stored := tmp_path / "notes/first.json")
    named = tmp_path / "notes/named.json"
    run("asr-runtime", "convert", stored, "--rename", "A=Ann", "--rename", "B=Bea", "-O", named)
    done = run("transcribe", second, *models, "--voices-from", named, "-f", "json")
    assert order(Transcript.from_json(done.stdout).segments) == ["A", "Bea", "Ann"]


def test_a_watcher_keeps_its_voices_whatever_becomes_of_their_files(tmp_path, readers, meeting):
    soundfile.write(sample := tmp_path / "ann.wav", readers[0][2], RATE)
    choice = ModelChoice(moonshine_folder("checkpoint"), speaker_model=speaker_model())
    treatment = Treatment(Transcriber(choice), Options().updated(voices={"Ann": sample}), None)
    treatment.transcribe([])
    soundfile.write(sample, readers[1][2], RATE)
    (result,) = (each.result() for each in treatment.transcribe([meeting]))
    assert order(result.segments) == ["Ann", "A", "B", "Ann", "A"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["-m", moonshine_folder("checkpoint"), "--speaker-model", speaker_model()]
    with Server(tmp_path_factory.mktemp("speakers"), *flags, command="asr-runtime") as running:
        yield running


def known(name, samples):
    url = "data:audio/wav;base64," + base64.b64encode(wav(samples)[1]).decode()
    return {"known_speaker_names": [name], "known_speaker_references": [url]}


def test_openais_client_gets_speakers_whole_and_streamed(server, readers, meeting):
    fields = {"model": "gpt-4o-transcribe-diarize", "response_format": "diarized_json"}
    fields |= {"chunking_strategy": "auto", **known("Ann", readers[0][2])}
    whole = transcribe(server, wav(meeting), **fields)
    assert order(whole.segments) == ["Ann", "A", "B", "Ann", "A"]
    assert whole.duration == pytest.approx(len(meeting) / RATE)
    *events, done = transcribe(server, wav(meeting), stream=True, **fields)
    segments = [event for event in events if event.type == "transcript.text.segment"]
    assert order(segments) == order(whole.segments)
    assert done.text == " ".join(segment.text for segment in segments)


def test_wrong_references_get_400(server):
    address = {"known_speaker_names": ["Ann"], "known_speaker_references": ["file:///a.wav"]}
    for fields, message in (
        (known("Ann", silence(3)), "is silent"),
        ({"known_speaker_names": ["Ann"]}, "needs one for each"),
        (address, "must be data URLs"),
    ):
        with pytest.raises(openai.BadRequestError, match=message):
            transcribe(server, response_format="diarized_json", **fields)
    server.settle()
