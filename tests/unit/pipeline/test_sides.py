"""The two sides of a call: paragraphs in files, and speakers in live audio."""

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, in_a_room, join
from helpers.fake import SENTENCES, say

from asr_runtime import AudioError, Partial, Segment, Transcript
from asr_runtime.audio.channels.live import LiveSeparator

FIRST, SECOND, THIRD, FOURTH = SENTENCES[:4]


def call(*turns, seconds=14):
    """Each turn has its channel, its start and its text."""
    samples = np.zeros((seconds * RATE, 2), np.float32)
    for channel, start, text in turns:
        samples[int(start * RATE) :][: len(say(text)), channel] = say(text)
    return samples


TURNS = call((1, 0.5, FIRST), (1, 3.8, SECOND), (0, 7.1, THIRD), (1, 10.4, FOURTH))


def test_a_paragraph_starts_where_the_channel_changes(fake):
    result = fake.transcribe(TURNS)
    assert result.to("txt") == f"{FIRST} {SECOND}\n\n{THIRD}\n\n{FOURTH}\n"
    assert ({segment.speaker for segment in result.segments}, result.turns) == ({None}, ())
    assert Transcript.from_json(result.to("json")).to("txt") == result.to("txt")
    assert "\n\n" not in fake.transcribe(TURNS + 0.7 * TURNS[:, ::-1]).to("txt")


def heard(fake, samples, size, **keywords):
    with fake.stream(split_channels=True, **keywords) as stream:
        blocks = (samples[at : at + size] for at in range(0, len(samples), size))
        return [event for block in blocks for event in stream.feed(block)] + stream.finish()


def lines(events):
    return [f"{e.speaker}: {e.text}" for e in events if isinstance(e, Segment) and e.text]


def test_each_live_channel_is_a_speaker_even_where_both_talk(fake):
    events = heard(
        fake,
        soxr.resample(call((0, 0.5, FIRST), (1, 2, SECOND)), RATE, 44_100),
        4410,
        sample_rate=44_100,
    )
    assert lines(events) == [f"A: {FIRST}", f"B: {SECOND}"]
    last = {e.channel: e.stable + e.tentative for e in events if isinstance(e, Partial)}
    assert last == {0: FIRST, 1: SECOND}


def test_an_echo_is_not_heard_again_whatever_the_blocks(fake):
    echoing = TURNS.copy()
    echoing[:, 0] += 0.7 * in_a_room(join(0.1, TURNS[:, 1]), 0)[: len(TURNS)]
    small, large = (heard(fake, echoing, size, partials=False) for size in (777, 5 * RATE))
    assert lines(small) == [f"B: {FIRST}", f"B: {SECOND}", f"A: {THIRD}", f"B: {FOURTH}"]
    assert small == large


@pytest.mark.parametrize(("gain", "late"), [(1, 0), (0.4, 0), (0.8, 3)])
@pytest.mark.parametrize("start", [0.1, 3])
def test_of_one_voice_on_both_channels_the_fainter_gives_nothing(sample, gain, late, start):
    voice = join(start, sample, 1)
    separator = LiveSeparator(RATE, 2)
    both = np.stack([voice, gain * np.roll(voice, late)], axis=1)
    louder, fainter = np.concatenate([*separator.feed(both), *separator.finish()]).T
    assert (louder == voice).all()
    assert fainter @ fainter < 1e-4 * (voice @ voice)


def test_channels_that_hear_nothing_of_each_other_pass_unchanged():
    samples = np.random.default_rng(0).normal(0, 0.1, (3 * RATE + 5, 2)).astype(np.float32)
    separator = LiveSeparator(RATE, 2)
    parts = [*separator.feed(samples), *separator.finish()]
    parts += [*separator.feed(samples), *separator.finish()]
    assert (np.concatenate(parts) == np.concatenate([samples, samples])).all()


def test_one_channel_is_one_speaker_and_their_number_cannot_change(fake):
    assert lines(heard(fake, join(0.5, say(FIRST)), 1600)) == [f"A: {FIRST}"]
    with fake.stream(split_channels=True) as stream:
        stream.feed(TURNS[:1600])
        with pytest.raises(AudioError, match="has 1 channels, and the first had 2"):
            stream.feed(TURNS[:1600, 0])
        with pytest.raises(AudioError, match="bytes are mono"):
            stream.feed(bytes(6400))
