"""Numbers that Piper reads out in groups."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from asr_runtime.support.tensors import SAMPLE_RATE, Floats

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
OPENINGS = ("", "My phone number is ", "The card number is ", "You can reach me at ", "It's ")
DIGITS, GROUP_DIGITS, PAUSES = (7, 16), (2, 4), (0.2, 1.2)
MARGIN_SECONDS = 3


class Number(NamedTuple):
    groups: list[str]
    samples: Floats
    text: str


@cache
def _voice(name: str) -> PiperVoice:
    path = f"en/{name.replace('-', '/')}/{name}.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{path}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", path))


def say(text: str, voice: str) -> Floats:
    """The same every time, and without silence around it."""
    chunks = [*_voice(voice).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))]
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    samples = soxr.resample(samples, chunks[0].sample_rate, SAMPLE_RATE) * 0.7
    loud = np.flatnonzero(np.abs(samples) > 0.01)
    return samples[loud[0] : loud[-1]]


def numbers(seed: int, count: int) -> Iterator[Number]:
    random = np.random.default_rng(seed)
    for at in range(count):
        left = "".join(map(str, random.integers(10, size=random.integers(*DIGITS, endpoint=True))))
        groups = []
        while left:
            size = random.integers(*GROUP_DIGITS, endpoint=True)
            groups.append(left[:size])
            left = left[size:]
        texts = [" ".join(NAMES[int(digit)] for digit in group) for group in groups]
        texts[0] = random.choice(OPENINGS) + texts[0]
        parts = [_silence(0.5)]
        for text in texts[:-1]:
            parts += [say(f"{text},", VOICES[at % 2]), _silence(random.uniform(*PAUSES))]
        parts += [say(f"{texts[-1]}.", VOICES[at % 2]), _silence(MARGIN_SECONDS)]
        yield Number(groups, np.concatenate(parts), " ".join(texts))


def repeating(seed: int, count: int) -> Iterator[Number]:
    """In one breath, and with runs of one digit, which models miscount."""
    random = np.random.default_rng(seed)
    for at in range(count):
        row = "".join(map(str, np.repeat(random.integers(10, size=10), random.integers(1, 4, 10))))
        groups = [row[:3], row[3:6], row[6:10]]
        said = ", ".join(" ".join(NAMES[int(digit)] for digit in group) for group in groups)
        text = f"{random.choice(OPENINGS)}{said}."
        yield Number(groups, np.pad(say(text, VOICES[at % 2]), SAMPLE_RATE // 2), text)


def _silence(seconds: float) -> Floats:
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def digits_in(text: str) -> str:
    found = re.findall(rf"\d|\b(?:{'|'.join(NAMES)})\b", text.lower())
    return "".join(each if each.isdigit() else str(NAMES.index(each)) for each in found)
