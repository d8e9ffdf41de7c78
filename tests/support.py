"""Test data and small helpers."""

import os
import signal
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

import asr_runtime
from asr_runtime.decoding.search import search
from asr_runtime.evaluation.clips import load_clips
from asr_runtime.evaluation.scoring import normalise, rate, score
from asr_runtime.options import Options
from asr_runtime.pipeline.plan import Plan
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = Path(asr_runtime.__file__).parent / "assets" / "sample.flac"
SAMPLE_WORDS = "the quick brown fox jumps over the lazy dog"
RATE = 16_000
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = [
    "The weather is cold in the mountains this morning.",
    "Please send the report to my office before lunch.",
    "Our train leaves the station in the late afternoon.",
    "She planted yellow flowers along the garden wall.",
    "Nobody expected the meeting to finish so early.",
    "He carried a heavy box of books up the stairs.",
]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals, limits or a terminal")
OURS = [
    ("whisper-tiny", "cpu"),
    ("whisper-tiny", "portable"),
    ("moonshine", "cpu"),
    ("moonshine", "portable"),
]
FIXED = [(name, target) for name in ("whisper-tiny", "moonshine") for target in ("static", "cuda")]
FOREIGN = [
    ("whisper-tiny", "split"),
    ("whisper-tiny", "merged"),
    ("whisper-tiny", "packed"),
    ("moonshine", "split"),
    ("moonshine", "merged"),
    ("moonshine", "growing"),
]
ADAPTERS = [*OURS, *FIXED, *FOREIGN]


def needed(present, problem):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)


def _provided(variable, part):
    root = os.environ.get(variable)
    needed(root and Path(root, part).is_dir(), f"{variable} has no '{part}' folder")
    return Path(root, part).resolve()


moonshine_folder = partial(_provided, "ASR_RUNTIME_TEST_MOONSHINE")
optimum_folder = partial(_provided, "ASR_RUNTIME_TEST_OPTIMUM")


@cache
def whisper_checkpoint(size):
    return Download(resolve(f"whisper-{size}")).checkpoint()


def window(model, samples, *, exact=False):
    return model.family.window(samples, exact=exact or not model.engine.folds)


class Speech:
    def __init__(self, folder):
        self.folder = folder

    def clips(self, name):
        return load_clips(self.folder / name).clips

    def short(self, count):
        """Samples and text of clean utterances of a few seconds."""
        clips = [c for c in self.clips("clean") if 2 < soundfile.info(c.path).duration < 6]
        return [(read(clip.path), clip.reference) for clip in clips[:: len(clips) // count][:count]]


def read(path):
    samples, sample_rate = soundfile.read(path, dtype="float32", always_2d=True)
    return samples[:, 0] if sample_rate == RATE else soxr.resample(samples[:, 0], sample_rate, RATE)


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


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def join(*parts):
    """Numbers are seconds of silence."""
    return np.concatenate([silence(part) if np.isscalar(part) else part for part in parts])


def sentences(count, gap=0.6):
    """Audio, and each sentence's text, start and end."""
    audio, spoken = silence(gap), []
    for index in range(count):
        text = SENTENCES[index % len(SENTENCES)]
        spoken.append((text, len(audio) / RATE, (len(audio) + len(say(text))) / RATE))
        audio = join(audio, say(text), gap)
    return audio, spoken


def words(text):
    return normalise(str(text), "en")


def wer(references, hypotheses, language="en"):
    pairs = zip(references, hypotheses, strict=True)
    return rate([score(said, str(heard), language).words for said, heard in pairs]).value


def decode(model, samples, width=1, *, exact=True):
    """One search, without voice detection or guards."""
    opening = model.family.opening("en", "transcribe")
    rules = Plan(model, Options()).rules(len(samples) / RATE)
    with model.engine.start(window(model, samples, exact=exact), width) as decoder:
        return search(decoder, opening, rules, width, lambda: None)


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


def program(name):
    return str(Path(sys.executable).with_name(name))


def run(*command, env=None, input=b"", **settings):
    """One of the project's commands, as a user would run it."""
    done = subprocess.run(
        [program(command[0]), *map(str, command[1:])],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        input=input,
        capture_output=True,
        timeout=300,
        **settings,
    )
    done.stdout, done.stderr = (
        s.decode().replace("\r\n", "\n") for s in (done.stdout, done.stderr)
    )
    return done


def start(*command, **settings):
    """In the background, with Ctrl-C enabled even where the test runner has it ignored."""
    return subprocess.Popen(
        [program(command[0]), *command[1:]],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **settings,
    )


def read_until(process, wanted):
    shown = b""
    while wanted not in shown:
        shown += (more := process.stdout.read1())
        assert more, process.stderr.read()
    return shown


def assert_one_line(done, status, *phrases):
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("Preparing ")]
    assert line.startswith("error: ")
    assert done.returncode == status
    for phrase in phrases:
        assert phrase in line
