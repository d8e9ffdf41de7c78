"""Real models on speech, through the API and the command."""

import copy
import csv
import dataclasses
import itertools
import pickle

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, SAMPLE, join, noise, read
from helpers.commands import run
from helpers.models import MOONSHINES, WHISPERS
from helpers.scoring import wer, words
from helpers.speech import SAMPLE_WORDS, say, sentences

from asr_runtime import AsrError, Recognizer, Transcript


def test_the_main_job(recognizer, sample):
    result = recognizer.transcribe(sample)
    assert str(result) == result.text == "The quick brown fox jumps over the lazy dog."
    assert result.duration == len(sample) / RATE
    (segment,) = result.segments
    assert 0.7 < segment.confidence <= 1
    assert (segment.doubtful, segment.words, result.warnings) == (False, (), ())
    assert recognizer.transcribe(SAMPLE) == result == Transcript.from_json(result.to("json"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        segment.text = ""


@pytest.mark.parametrize(("name", "bound"), [("base", 13.0), ("moonshine", 12.6)])
def test_accuracy_on_hard_speech(request, speech, name, bound):
    clips = speech.clips("other")
    results = request.getfixturevalue(name).transcribe_many([c.path for c in clips], language="en")
    assert wer([clip.reference for clip in clips], results) <= bound


def test_other_searches(recognizer, sample):
    for options in ({"beam_size": 5}, {"beam_size": 9}, {"exact_window": True}):
        assert words(recognizer.transcribe(sample, **options)) == SAMPLE_WORDS


def test_translation(base, speech):
    result = base.transcribe(speech.folder / "multilingual/fleurs-de-004.ogg", task="translate")
    assert result.language == "de"
    assert {"the", "of", "world"} <= set(words(result).split())


def test_short_commands(recognizer):
    for word, margin in itertools.product(("yes", "stop"), (0, 0.15)):
        audio = join(margin, say(f"{word}."), margin)
        assert words(recognizer.transcribe(audio)) == word


def test_a_long_recording_is_as_accurate_as_its_utterances(moonshine, speech):
    clips = speech.clips("chapters")
    audio, texts = [read(clip.path) for clip in clips], [clip.reference for clip in clips]
    whole = wer([" ".join(texts)], [moonshine.transcribe(join(*audio))])
    assert whole <= wer(texts, moonshine.transcribe_many(audio)) + 0.5


def test_pickling_and_closing(sample):
    with Recognizer("whisper-tiny", threads=1) as original:
        copies = [pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]
    for recognizer in copies:
        assert words(recognizer.transcribe(sample)) == SAMPLE_WORDS
    with pytest.raises(AsrError, match="closed"):
        original.transcribe(sample)


AWKWARD = [
    lambda x: x * 0.3 + 0.5,
    lambda x: np.stack([0 * x, x]),
    lambda x: np.stack([x, noise(len(x) / RATE, 0.003) - 0.9 * x]),
    lambda x: np.eye(16)[:, 2:3] * x,
]


def test_awkward_signals_and_rates(recognizer, sample):
    for change in AWKWARD:
        assert words(recognizer.transcribe(change(sample))) == SAMPLE_WORDS
    for rate in (8000, 44_100):
        audio = soxr.resample(sample, RATE, rate)
        assert words(recognizer.transcribe(audio, sample_rate=rate)) == SAMPLE_WORDS


def test_the_shortest_arrays_give_an_empty_transcript(recognizer):
    for length in (1, 895, 1600, 2047):
        assert recognizer.transcribe(noise(length / RATE, 0.01), vad=False).segments == ()


@pytest.mark.parametrize(("name", "contract"), [*WHISPERS[:2], *MOONSHINES[:2], MOONSHINES[-1]])
def test_every_length_gives_text(graphs, name, contract):
    recognizer = Recognizer(**graphs(name, contract, "int8"))
    audio, spoken = sentences(10)
    for seconds in (9, 10, 20, 30):
        said = " ".join(text for text, _, end in spoken if end < seconds)
        heard = words(recognizer.transcribe(audio[: seconds * RATE], vad=False)).split()
        assert wer([said], [" ".join(heard[: len(said.split())])]) < 8


def test_the_format_collection(speech, moonshine, capfd):
    folder = speech.folder / "formats"
    texts = []
    for row in csv.DictReader((folder / "manifest.tsv").read_text().splitlines(), delimiter="\t"):
        verdicts = [v.split() for v in (row["soundfile"], row["pyav"]) if v.startswith("ok")]
        try:
            result = moonshine.transcribe(folder / row["file"])
        except AsrError as error:
            assert not verdicts, row["file"]
            assert row["file"] in str(error)
            assert "\n" not in str(error)
            continue
        if verdicts and "changing" not in row["file"]:
            assert result.duration == pytest.approx(float(verdicts[0][1][:-1]), abs=0.06), row[
                "file"
            ]
        if row["file"].startswith("aeneas"):
            texts.append(result.text)
    assert len(texts) >= 7
    assert max(wer(texts[:1], [text]) for text in texts) <= 15
    assert capfd.readouterr().err == ""


def test_text_goes_to_standard_output_and_nothing_else(base):
    done = run("transcribe", SAMPLE)
    assert (done.returncode, done.stdout, done.stderr) == (
        0,
        "The quick brown fox jumps over the lazy dog.\n",
        "",
    )


def test_output_is_utf8_under_a_windows_code_page(speech):
    clip = speech.folder / "multilingual/commonvoice-ja-24511055.mp3"
    done = run("transcribe", clip, "-m", "whisper-tiny", env={"PYTHONIOENCODING": "cp1252"})
    assert "の" in done.stdout
