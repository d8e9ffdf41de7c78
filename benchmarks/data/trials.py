"""The recordings on which guards are judged, in two halves that share no speaker."""

import re
import zlib
from collections.abc import Callable

import numpy as np
import soxr

from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks.data import corpus, mixtures
from benchmarks.data.corpus import Utterance

HALVES = ("tuning", "held-out")


def half_of(clip: Utterance) -> str:
    """By the reader, the call or the sound that its name begins with."""
    numbered = re.match(r"(?:call-|adult-|child-)?\d\w{2,3}", clip.name)
    return HALVES[zlib.crc32((numbered[0] if numbered else clip.name).encode()) % 2]


def lone_words(step: int = 10) -> list[Utterance]:
    """Cut from running speech, with 0.25 s of silence on each side."""
    places = [(name, *word) for name, words in corpus.word_times().items() for word in words]
    clips = []
    for name, word, start, end in places[::step]:
        samples = corpus.read(next(corpus.speech_folder().glob(f"*/{name}")))
        cut = samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        clips.append(Utterance(name, np.pad(cut, SAMPLE_RATE // 4), word))
    return clips


def faint_words() -> list[Utterance]:
    """Lone words in the telephone's band, 26 dB down, amid a second of hiss on each side."""
    random = np.random.default_rng(0)

    def faint(samples: Floats) -> Floats:
        spectrum = np.fft.rfft(samples := np.pad(samples, SAMPLE_RATE))
        hertz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
        narrow = np.fft.irfft(spectrum * ((hertz > 300) & (hertz < 3400)), len(samples))
        return (narrow / 20 + random.normal(0, 1e-4, len(samples))).astype(np.float32)

    return [clip._replace(samples=faint(clip.samples)) for clip in lone_words(21)]


def noises() -> list[Utterance]:
    """Each also a little later and slower, since the voice detector is sensitive to that."""
    folder = corpus.speech_folder()
    paths = [*sorted((folder / "nonspeech").glob("*.ogg")), folder / "reported/crowd.flac"]
    sounds = [(path.name, corpus.read(path)[: 20 * SAMPLE_RATE]) for path in paths]
    return [
        Utterance(name, soxr.resample(samples[shift:], SAMPLE_RATE, SAMPLE_RATE * pace), "")
        for name, samples in sounds
        for shift, pace in ((0, 1), (160, 1), (320, 1.1))
    ]


def retimed_talk() -> list[Utterance]:
    """Skips depend on where the cuts fall, so the conversations are also played at other paces."""
    return [
        clip._replace(samples=soxr.resample(clip.samples, SAMPLE_RATE, SAMPLE_RATE * pace))
        for clip in corpus.utterances("conversations")
        for pace in (0.92, 1.08)
    ]


def sandwiches() -> list[Utterance]:
    """Between two sentences, a noise or a third that is 26 dB fainter."""
    short = [clip for clip in corpus.utterances("clean") if 2 < clip.seconds < 5]
    faint = [clip._replace(samples=clip.samples / 20) for clip in short[1::5]]
    fillings = [
        *(clip._replace(samples=clip.samples[: 10 * SAMPLE_RATE]) for clip in noises()[::3]),
        *faint,
    ]
    clips = []
    for filling, before, after in zip(fillings, short[::2], short[::-2], strict=False):
        gap = np.zeros(SAMPLE_RATE * (1 if filling.text else 4) // 2, np.float32)
        samples = np.concatenate([before.samples, gap, filling.samples, gap, after.samples])
        clips.append(Utterance(filling.name, samples, f"{before.text} {filling.text} {after.text}"))
    return clips


GROUPS: dict[str, Callable[[], list[Utterance]]] = {
    "read": lambda: [*corpus.utterances("clean")[::6], *corpus.utterances("other")],
    "talk": lambda: [*corpus.utterances("conversations"), *corpus.utterances("spontaneous")],
    "retimed": retimed_talk,
    "hall": lambda: mixtures.in_a_hall(corpus.utterances("conversations")),
    "between": sandwiches,
    "learners": lambda: corpus.utterances("learners"),
    "brief": lambda: [*corpus.utterances("replies"), *lone_words(), *faint_words()],
    "noise": noises,
}
