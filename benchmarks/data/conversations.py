"""Makes conversations of known truth from read speech. A seed always gives the same one."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from asr_runtime.audio.conditioner import FRAME, FRAME_SECONDS
from asr_runtime.audio.speech.detector import SPEECH_BEGINS, VoiceDetector
from asr_runtime.audio.speech.spans import frame_levels, runs
from asr_runtime.support.tensors import SAMPLE_RATE, Flags, Floats, Ints
from asr_runtime.transcript import TURN_PAUSE, Turn, merged_turns
from benchmarks.data import corpus

SETTINGS = ("headsets", "room", "telephone")
MOST_PEOPLE = 8
LONGEST_MINUTES = 30
LEAST_SECONDS = 3.0  # That everyone speaks for, in one turn.
LEARNERS = 0.25  # Their share of the people. They have a sentence or two, and say it twice at most.
CHANGES_DAY = 0.2  # The share of readers who go on, at some point, in another day's recording.


class Tape(NamedTuple):
    """All that one person recorded in one sitting."""

    samples: Floats
    voiced: Flags
    cuts: Ints  # The frames between words, where a turn can begin or end.


class Conversation(NamedTuple):
    samples: Floats
    turns: tuple[Turn, ...]
    setting: str

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys(turn.speaker for turn in self.turns))


@cache
def tapes() -> dict[str, list[Tape]]:
    clips: dict[str, dict[str, list[Floats]]] = {}
    for name in ("clean", "other", "learners"):
        for clip in corpus.utterances(name):
            first, second, _ = clip.name.split("-")
            person = f"{first}-{second}" if name == "learners" else first
            clips.setdefault(person, {}).setdefault(second, []).append(clip.samples)
    return {person: [tape(own) for own in days.values()] for person, days in clips.items()}


def is_reader(person: str) -> bool:
    return person.isdigit()


def conversation(
    seed: int, people: Sequence[str] = (), minutes: float | None = None
) -> Conversation:
    """1 to 8 people for 1 to 30 minutes, unless those are given."""
    random = np.random.default_rng(seed)
    people = people or _anyone(random)
    seconds = 60 * (minutes or _minutes(random))
    setting = str(random.choice(SETTINGS))
    reverberation = random.uniform(0.2, 0.7) if setting == "room" else 0.0
    talkers = [_Talker(name, seconds, reverberation, random) for name in people]
    samples, turns = _talk(talkers, seconds, random)
    return Conversation(recorded(samples, setting, random), turns, setting)


def handover(seed: int) -> Conversation:
    """One voice takes over for good: another person's, or the same one's on another day."""
    random = np.random.default_rng(seed)
    if is_same := seed % 2:
        names = [str(random.choice([name for name, days in tapes().items() if days[1:]]))] * 2
    else:
        names = random.choice([*filter(is_reader, tapes())], 2, replace=False).tolist()
    setting, parts, turns, now = str(random.choice(SETTINGS)), [], [], 0.0
    days = random.permutation(len(tapes()[names[0]]))[:2] if is_same else (0, 0)
    for name, day in zip(names, days, strict=True):
        talker = _Talker(name, np.inf, random.uniform(0.2, 0.7) * (setting == "room"), random)
        talker.days = [tapes()[name][day]]
        sound, spans = talker.say(0, random.uniform(6, 30))
        parts.append(np.pad(sound, (0, int(random.uniform(0.1, 1) * SAMPLE_RATE))))
        turns += [Turn(now + start, now + end, name) for start, end in spans]
        now += len(parts[-1]) / SAMPLE_RATE
    samples = recorded(np.concatenate(parts), setting, random)
    return Conversation(samples, merged_turns(turns, TURN_PAUSE), setting)


def cast(random: Generator, count: int) -> list[str]:
    """The first is a reader, so that somebody can keep the talk going."""
    learners = int(random.binomial(count - 1, LEARNERS))
    groups = ([name for name in tapes() if is_reader(name) == kind] for kind in (True, False))
    sizes = zip(groups, (count - learners, learners), strict=True)
    return [str(name) for group, size in sizes for name in random.choice(group, size, False)]


def minutes_of(seed: int) -> float:
    _anyone(random := np.random.default_rng(seed))
    return _minutes(random)


def _anyone(random: Generator) -> list[str]:
    return cast(random, int(random.integers(1, MOST_PEOPLE + 1)))


def _minutes(random: Generator) -> float:
    """Half are under 2.5 minutes, and one in six is over 10."""
    return float(LONGEST_MINUTES ** (random.random() ** 2))


def tape(clips: list[Floats]) -> Tape:
    samples = np.concatenate([clip[: len(clip) // FRAME * FRAME] for clip in clips])
    voiced = VoiceDetector()(samples) >= SPEECH_BEGINS
    is_kept = np.convolve(voiced, np.ones(11), "same") > 0  # No pause is longer than a breath.
    samples, voiced = samples[np.repeat(is_kept, FRAME)], voiced[is_kept]
    levels = frame_levels(samples)
    usual = np.sqrt(np.mean(levels[voiced] ** 2))
    dips, _ = signal.find_peaks(-levels, height=-usual / 4, distance=8)
    return Tape(samples * (0.03 / usual), voiced, np.unique([0, *dips, len(voiced)]))


class _Talker:
    def __init__(self, name: str, seconds: float, reverberation: float, random: Generator) -> None:
        self.name, self._random, self._reverberation = name, random, reverberation
        days = tapes()[name]
        self.days = [days[at] for at in random.permutation(len(days))]
        changes = len(days) > 1 and random.random() < CHANGES_DAY
        self._changes_at = random.uniform(0.2, 0.8) * seconds if changes else np.inf
        self._cut = int(random.integers(len(self.days[0].cuts)))
        self._left = np.inf if is_reader(name) else 2 * len(days[0].voiced) * FRAME_SECONDS
        self._weight = random.gamma(1.2)
        self._gain = 10 ** (random.normal(0, 4) / 20)
        self._liveliness = random.uniform(0, 0.04)  # How far the pitch strays from turn to turn.
        self._distance = random.uniform(0.3, 1.2)  # The room's sound over the direct sound.

    @property
    def share(self) -> float:
        return float(self._weight if self._left > 0 else 0)

    def say(self, now: float, seconds: float) -> tuple[Floats, list[tuple[float, float]]]:
        """About that much speech, and when in it there is a voice."""
        day, frames = self.days[int(now > self._changes_at)], []
        while day.voiced[frames].sum() * FRAME_SECONDS < seconds:
            self._cut = (self._cut + 1) % (len(day.cuts) - 1)
            frames += range(*day.cuts[self._cut : self._cut + 2])
        self._left -= len(frames) * FRAME_SECONDS
        stretch = np.exp(self._random.normal(0, self._liveliness))
        samples = day.samples.reshape(-1, FRAME)[frames].ravel()
        samples = soxr.resample(samples, SAMPLE_RATE, SAMPLE_RATE * stretch, "LQ")
        samples *= signal.windows.tukey(len(samples), FRAME / len(samples))
        samples *= self._gain * 10 ** (self._random.normal(0, 2) / 20)
        if self._reverberation:
            echoes = room(self._reverberation, self._distance, self._random)
            samples = signal.fftconvolve(samples, echoes)
        scale = FRAME_SECONDS * stretch
        return samples, [(a * scale, b * scale) for a, b in runs(day.voiced[frames])]


def room(reverberation: float, distance: float, random: Generator) -> Floats:
    """An impulse response: the direct sound, then noise that falls 60 dB in that many seconds."""
    times = np.arange(int(reverberation * SAMPLE_RATE)) / SAMPLE_RATE
    echoes = random.normal(size=len(times)) * 10 ** (-3 * times / reverberation) * (times > 0.004)
    echoes *= distance / np.linalg.norm(echoes)
    echoes[0] = 1
    return (echoes / np.linalg.norm(echoes)).astype(np.float32)


def _talk(
    talkers: list[_Talker], seconds: float, random: Generator
) -> tuple[Floats, tuple[Turn, ...]]:
    samples, turns = np.zeros(int((seconds + 120) * SAMPLE_RATE), np.float32), []
    usual_turn, usual_gap = random.uniform(1.5, 6), random.uniform(0.2, 0.8)
    overlaps, replies = random.uniform(0, 0.25), random.uniform(0.1, 0.4)
    entries = sorted(zip(random.uniform(0, 0.8 * seconds, len(talkers)), talkers, strict=True))

    def say(talker: _Talker, start: float, length: float) -> float:
        sound, spans = talker.say(start, length)
        samples[int(start * SAMPLE_RATE) :][: len(sound)] += sound
        turns.extend(Turn(start + a, start + b, talker.name) for a, b in spans)
        return turns[-1].end

    def other_than(last: _Talker | None) -> _Talker | None:
        shares = np.array([each.share * (each is not last) for each in talkers])
        return (
            talkers[random.choice(len(shares), p=shares / shares.sum())] if shares.any() else None
        )

    now, last = 0.5, None
    while now < seconds or entries:
        length = float(np.clip(usual_turn * random.lognormal(0, 0.8), 0.8, 30))
        if entries and entries[0][0] <= now:
            talker, length = entries.pop(0)[1], LEAST_SECONDS * random.uniform(1, 1.3)
        else:
            talker = other_than(last) or talkers[0]
            length = random.uniform(0.3, 0.9) if random.random() < replies else length
            length = length if is_reader(talker.name) else min(length, LEAST_SECONDS)
        interrupts = last not in (None, talker) and random.random() < overlaps
        gap = -random.uniform(0.1, 1) if interrupts else random.gamma(2, usual_gap / 2)
        end = say(talker, start := max(now + gap, 0), length)
        if end - start > 3 and random.random() < overlaps and (listener := other_than(talker)):
            say(listener, random.uniform(start + 1, end - 1.5), random.uniform(0.3, 0.9))
        now, last = max(now, end), talker
    return samples[: int((now + 0.5) * SAMPLE_RATE)], merged_turns(turns, TURN_PAUSE)


def recorded(samples: Floats, setting: str, random: Generator) -> Floats:
    noise = signal.lfilter([1], [1, -random.uniform(0.5, 0.98)], random.normal(size=len(samples)))
    samples += noise * (0.03 / noise.std() / 10 ** (random.uniform(12, 40) / 20))
    knots = 10 ** (random.normal(0, 4, len(samples) // (20 * SAMPLE_RATE) + 2) / 20)
    samples *= np.interp(np.arange(len(samples)), np.linspace(0, len(samples), len(knots)), knots)
    samples *= 0.9 / np.abs(samples).max()
    if setting != "telephone":
        return samples
    band = signal.butter(4, [random.uniform(80, 300), 3400], "band", fs=8000, output="sos")
    line = signal.sosfilt(band, soxr.resample(samples, SAMPLE_RATE, 8000))
    levels = np.round(np.sign(line) * np.log1p(255 * np.abs(line)) / np.log(256) * 127) / 127
    line = np.sign(levels) * np.expm1(np.abs(levels) * np.log(256)) / 255  # 8 bits of mu-law.
    return soxr.resample(line.astype(np.float32), 8000, SAMPLE_RATE)
