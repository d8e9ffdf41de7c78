"""A call without headphones: the far end is also in the microphone's channel."""

import numpy as np
import pytest
import soundfile
import soxr
from helpers.audio import RATE, in_a_room, join
from helpers.needs import moonshine_folder, speaker_model
from helpers.scoring import wer

from asr_runtime import Recognizer
from asr_runtime.audio.channels.echo import cancel

LENGTH = 34 * RATE


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer(moonshine_folder("checkpoint"), speaker_model=speaker_model())


@pytest.fixture(scope="module")
def ends(speech):
    """The far end, and the near end, which speaks once in between and once over it."""
    far, near = speech.readers(2)
    sounds = join(far[0], 9, far[1], far[2]), join(len(far[0]) / RATE, near[0], 3, near[1])
    return [join(sound / sound.std() / 20, 34)[:LENGTH] for sound in sounds]


def call(far, near, delay=0.1, drift=0.0):
    played = soxr.resample(join(delay, far, 1), RATE, RATE * (1 + drift))[:LENGTH]
    return np.stack([near + in_a_room(played, 0), far], axis=1).astype(np.float32)


def said(result, speaker):
    return " ".join(segment.text for segment in result.segments if segment.speaker == speaker)


@pytest.mark.parametrize(("delay", "drift"), [(0, 0), (0.3, 0), (0.1, 60e-6)])
def test_the_echo_is_subtracted_and_the_far_end_is_untouched(ends, delay, drift):
    far, near = ends
    cleaned, sources = cancel(heard := call(far, near, delay, drift))
    assert sources == {1} and (cleaned[:, 1] == heard[:, 1]).all()
    assert (cleaned[:, 0] - near).std() < 0.15 * (heard[:, 0] - near).std()


def test_channels_that_both_hear_both_people_are_left_alone(ends):
    far, near = ends
    microphones = [in_a_room(far, seed) + in_a_room(near, seed + 2) for seed in (0, 1)]
    for pair in (microphones, (far + 0.3 * near, near + 0.3 * far), ends):
        assert cancel(np.stack(pair, axis=1).astype(np.float32)).sources == set()


@pytest.mark.parametrize(("way", "names"), [("split_channels", "BA"), ("diarize", "AB")])
def test_each_sentence_is_written_once_and_overlap_is_kept(recognizer, ends, way, names):
    result = recognizer.transcribe(call(*ends), **{way: True})
    for name, own in zip(names, ends, strict=True):
        assert wer([recognizer.transcribe(own).text], [said(result, name)]) < 15


def test_the_microphone_keeps_only_its_own_passage(recognizer, speech):
    samples, _ = soundfile.read(speech.folder / "reported-more/loudspeaker.flac")
    result = recognizer.transcribe(samples, split_channels=True)
    own = recognizer.transcribe(samples[round(4.3 * RATE) : 9 * RATE, 0]).text
    assert wer([own], [said(result, "A")]) < 15
    assert wer([recognizer.transcribe(samples[:, 1]).text], [said(result, "B")]) < 15
