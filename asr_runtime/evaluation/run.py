"""Runs one model over a test set."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from asr_runtime.evaluation.clips import Clip
from asr_runtime.evaluation.scoring import Rate, Score, rate, score
from asr_runtime.model import Model
from asr_runtime.options import Options
from asr_runtime.pipeline.flow import Flow
from asr_runtime.pipeline.plan import Plan


@dataclass(frozen=True)
class Outcome:
    clip: Clip
    hypothesis: str
    score: Score
    audio_seconds: float
    seconds: float
    error: str | None  # A clip that cannot be read is reported, and left out of the figures.


@dataclass(frozen=True)
class Evaluation:
    model: str
    outcomes: list[Outcome]

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.error]

    @property
    def word_error_rate(self) -> Rate:
        return rate([outcome.score.words for outcome in self.scored])

    @property
    def character_error_rate(self) -> Rate:
        return rate([outcome.score.characters for outcome in self.scored])

    @property
    def audio_seconds(self) -> float:
        return sum(outcome.audio_seconds for outcome in self.scored)

    @property
    def speed(self) -> float:
        """In times real time, with the clips taken one by one and reading included."""
        return self.audio_seconds / sum(outcome.seconds for outcome in self.scored)

    def worst(self, count: int) -> list[Outcome]:
        wrong = [outcome for outcome in self.scored if outcome.score.words.errors]
        return sorted(wrong, key=lambda outcome: -outcome.score.words.errors)[:count]


def evaluate(
    model: Model, clips: Sequence[Clip], options: Options, advance: Callable[[int], None]
) -> Evaluation:
    """The options' language applies if there is one, and otherwise each clip's own."""
    plans = {}
    for language in {clip.language for clip in clips}:
        codes = options.language or ((language,) if language else ())
        plans[language] = Plan(model, dataclasses.replace(options, language=codes))

    outcomes = []
    for clip in clips:
        began = time.perf_counter()
        *_, (recording, _, _) = Flow(plans[clip.language]).run([clip.path])
        seconds = time.perf_counter() - began
        transcript = recording.transcript
        written_in = "en" if options.task == "translate" else clip.language or transcript.language
        scored = score(clip.reference, transcript.text, written_in)
        error = str(recording.error) if recording.error else None
        outcomes.append(Outcome(clip, transcript.text, scored, transcript.duration, seconds, error))
        advance(len(outcomes))
    return Evaluation(model.name, outcomes)
