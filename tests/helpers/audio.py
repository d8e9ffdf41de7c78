"""Makes, joins and encodes audio."""

import io
import itertools
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

import asr_runtime
from asr_runtime.audio.conditioner import Conditioner
from asr_runtime.audio.reading.inputs import open_audio

SAMPLE = Path(asr_runtime.__file__).parent / "assets" / "sample.flac"


RATE = 16_000


def read(path):
    samples, sample_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return samples[:, 0] if sample_rate == RATE else soxr.resample(samples[:, 0], sample_rate, RATE)


def load(audio, sample_rate=RATE):
    warnings, conditioner = [], Conditioner()
    with open_audio(audio, sample_rate, warnings.append) as source:
        samples = join(*map(conditioner.feed, source.blocks), conditioner.finish())
    return samples, warnings


class Pipe(io.RawIOBase):
    """Cannot seek, and gives a little at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:999])


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def join(*parts):
    """Numbers are seconds of silence."""
    return np.concatenate([silence(part) if np.isscalar(part) else part for part in parts])


def in_turn(say, texts, count, gap=0.6):
    """Audio, and each sentence's text, start and end."""
    parts, spoken, at = [gap], [], len(silence(gap))
    for text in itertools.islice(itertools.cycle(texts), count):
        parts += [say(text), gap]
        spoken.append((text, at / RATE, (at + len(say(text))) / RATE))
        at += len(say(text)) + len(silence(gap))
    return join(*parts), spoken


def encode(path, samples, codec, *, sample_rate=RATE, picture=False, delay=0.0, format=None):
    """Write mono samples with FFmpeg, perhaps beside a picture that starts `delay` s earlier."""
    with av.open(str(path), "w", format=format) as container:
        sound = container.add_stream(codec, rate=sample_rate, layout="mono")
        if picture:
            video = container.add_stream("mpeg4", rate=2, width=32, height=32)
            for _ in range(round(2 * (delay + len(samples) / RATE))):
                container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
            container.mux(video.encode())
        frame = av.AudioFrame.from_ndarray(
            soxr.resample(samples, RATE, sample_rate)[None], "flt", "mono"
        )
        frame.rate, frame.pts = sample_rate, round(delay * sample_rate)
        container.mux([*sound.encode(frame), *sound.encode()])
    return path


def wav(samples, name="speech.wav"):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV")
    return name, file.getvalue()


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def in_a_room(samples, seed):
    from scipy.signal import fftconvolve  # Slow to import, and every fake command imports this.

    echoes = np.random.default_rng(seed).normal(size=6000) * np.logspace(0, -3, 6000)
    return (samples + fftconvolve(samples, echoes / np.linalg.norm(echoes))[: len(samples)]) / 2


def in_a_hall(samples, seed):
    """It rings for a second, and the echoes are twice as loud as the direct sound."""
    from scipy.signal import fftconvolve

    echoes = np.random.default_rng(seed).normal(size=RATE) * np.logspace(0, -3, RATE)
    heard = samples + 2 * fftconvolve(samples, echoes / np.linalg.norm(echoes))[: len(samples)]
    return (heard / 2).astype(np.float32)
