"""Speech for real models: recordings with their text, and sentences that Piper says."""

from functools import cache, partial

import numpy as np
import soundfile
import soxr

from asr_runtime import Turn
from asr_runtime.apps.evaluation.clips import load_clips
from helpers.audio import RATE, in_turn, read

SAMPLE_WORDS = "the quick brown fox jumps over the lazy dog"


VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


SENTENCES = [
    "The weather is cold in the mountains this morning.",
    "Please send the report to my office before lunch.",
    "Our train leaves the station in the late afternoon.",
    "She planted yellow flowers along the garden wall.",
    "Nobody expected the meeting to finish so early.",
    "He carried a heavy box of books up the stairs.",
]


class Speech:
    def __init__(self, folder):
        self.folder = folder

    def clips(self, name):
        return load_clips(self.folder / name).clips

    def short(self, count):
        """Samples and text of clean utterances of a few seconds."""
        clips = [c for c in self.clips("clean") if 2 < soundfile.info(c.path).duration < 6]
        return [(read(clip.path), clip.reference) for clip in clips[:: len(clips) // count][:count]]

    def readers(self, count):
        """Each one's clips of a few seconds, as samples."""
        found = {}
        for clip in self.clips("clean"):
            if 3.5 < soundfile.info(clip.path).duration < 8:
                found.setdefault(clip.path.name.split("-")[0], []).append(clip.path)
        most = sorted(found.values(), key=len)[-count:]
        return [[read(path) for path in paths] for paths in most]


def in_turns(readers, order):
    """Audio in which readers speak in that order of letters, and its turns."""
    parts, turns, now = [], [], 0.0
    for at, letter in enumerate(order):
        parts.append(readers[ord(letter) - ord("A")][order[:at].count(letter)])
        turns.append(Turn(now, now := now + len(parts[-1]) / RATE, letter))
    return np.concatenate(parts), turns


@cache
def _voice():
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))


@cache
def say(text, pace=1.0):
    """Synthesised speech, the same every time, without silence around it."""
    from piper import SynthesisConfig

    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1 / pace)
    chunks = list(_voice().synthesize(text, config))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    samples = soxr.resample(samples, chunks[0].sample_rate, RATE) * 0.7
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    return samples[loud[0] : loud[-1]]


def telephoned(samples, lowest=300, highest=3400):
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    spectrum = np.fft.rfft(samples) * ((lowest < hertz) & (hertz < highest))
    return np.fft.irfft(spectrum, len(samples)).astype(np.float32)


def whispered(samples):
    """Noise, shaped by the speech's spectral envelope."""
    taper, output = np.hanning(513)[:-1], np.zeros(len(samples))
    breath = np.random.default_rng(0).normal(size=len(samples))
    for part in (slice(at, at + 512) for at in range(0, len(samples) - 512, 128)):
        cepstrum = np.fft.irfft(np.log(np.abs(np.fft.rfft(samples[part] * taper)) + 1e-6))
        cepstrum[28:-27] = 0
        envelope = np.exp(np.fft.rfft(cepstrum).real)
        output[part] += taper * np.fft.irfft(envelope * np.fft.rfft(breath[part] * taper))
    output = telephoned(output, 400, RATE)
    return output * (samples.std() / output.std())


sentences = partial(in_turn, say, SENTENCES)
