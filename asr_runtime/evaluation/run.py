"""Runs one model over a test set."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from asr_runtime.evaluation.clips import Clip
from asr_runtime.evaluation.scoring import Rate, Score, rate, score
from asr_runtime.options import Options
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.files import transcribe_files
from asr_runtime.pipeline.scheduler import Scheduler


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
    scheduler: Scheduler, clips: Sequence[Clip], options: Options, advance: Callable[[int], None]
) -> Evaluation:
    """The options' language applies if there is one, and otherwise each clip's own."""
    configs = {}
    for language in {clip.language for clip in clips}:
        codes = options.language or ((language,) if language else ())
        configs[language] = DecodeConfig(
            scheduler.info, dataclasses.replace(options, language=codes)
        )

    outcomes = []
    for clip in clips:
        began = time.perf_counter()
        *_, (builder, _, _) = transcribe_files(scheduler, configs[clip.language], [clip.path])
        seconds = time.perf_counter() - began
        transcript = builder.transcript
        written_in = "en" if options.task == "translate" else clip.language or transcript.language
        scored = score(clip.reference, transcript.text, written_in)
        error = str(builder.error) if builder.error else None
        outcomes.append(Outcome(clip, transcript.text, scored, transcript.duration, seconds, error))
        advance(len(outcomes))
    return Evaluation(scheduler.info.name, outcomes)
