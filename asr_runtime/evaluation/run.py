"""Runs one model over a test set."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from asr_runtime.evaluation.clips import Clip
from asr_runtime.evaluation.scoring import Rate, Score, rate, score
from asr_runtime.evaluation.speakers import SpeakerRates, SpeakerScore, score_speakers
from asr_runtime.options import Options
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.files import transcribe_files
from asr_runtime.pipeline.scheduler import Scheduler
from asr_runtime.selection import EVERYTHING, Selection
from asr_runtime.transcript import Turn

if TYPE_CHECKING:
    from asr_runtime.speakers.diarization import DiarizationConfig


@dataclass(frozen=True)
class SpeakerTest:
    """The clips whose speakers are known, and how to find them."""

    references: Mapping[Clip, Sequence[Turn]] = field(default_factory=dict)
    selection: Selection = EVERYTHING
    diarization: DiarizationConfig | None = None


@dataclass(frozen=True)
class Outcome:
    clip: Clip
    hypothesis: str
    score: Score
    audio_seconds: float
    seconds: float
    error: str | None  # A clip that cannot be read is reported, and left out of the figures.
    speakers: SpeakerScore | None = None


@dataclass(frozen=True)
class Evaluation:
    model: str
    outcomes: list[Outcome]

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.error]

    @property
    def with_text(self) -> list[Outcome]:
        """An empty text means silence, unless an RTTM file says that people speak."""
        return [each for each in self.scored if each.clip.reference or not each.clip.rttm]

    @property
    def speaker_rates(self) -> SpeakerRates | None:
        scores = [outcome.speakers for outcome in self.scored if outcome.speakers]
        return SpeakerRates.of(scores) if scores else None

    @property
    def word_error_rate(self) -> Rate | None:
        return rate([each.score.words for each in self.with_text]) if self.with_text else None

    @property
    def character_error_rate(self) -> Rate | None:
        return rate([each.score.characters for each in self.with_text]) if self.with_text else None

    @property
    def audio_seconds(self) -> float:
        return sum(outcome.audio_seconds for outcome in self.scored)

    @property
    def speed(self) -> float:
        """In times real time, with the clips taken one by one and reading included."""
        return self.audio_seconds / sum(outcome.seconds for outcome in self.scored)

    def worst(self, count: int) -> list[Outcome]:
        wrong = [outcome for outcome in self.with_text if outcome.score.words.errors]
        return sorted(wrong, key=lambda outcome: -outcome.score.words.errors)[:count]


def evaluate(
    scheduler: Scheduler,
    clips: Sequence[Clip],
    options: Options,
    advance: Callable[[int], None],
    speakers: SpeakerTest,
) -> Evaluation:
    """The options' language applies if there is one, and otherwise each clip's own."""
    configs = {}
    if speakers.references:
        options = dataclasses.replace(options, word_timestamps=scheduler.info.times_words)
    for language in {clip.language for clip in clips}:
        codes = (language,) if language and not options.language_codes else options.language
        configs[language] = DecodeConfig(
            scheduler.info, dataclasses.replace(options, language=codes)
        )

    outcomes = []
    for clip in clips:
        began = time.perf_counter()
        turns = speakers.references.get(clip)
        test, config = speakers if turns else SpeakerTest(), configs[clip.language]
        selection = dataclasses.replace(test.selection, start=clip.start, end=clip.end)
        *_, (builder, _, _) = transcribe_files(
            scheduler, config, [clip.path], selection, speakers=test.diarization
        )
        seconds = time.perf_counter() - began
        transcript = builder.transcript
        written_in = (
            "en" if config.options.task == "translate" else clip.language or transcript.language
        )
        scored = score(clip.reference, transcript.text, written_in)
        error = str(builder.error) if builder.error else None
        who = score_speakers(turns, transcript) if turns else None
        outcomes.append(
            Outcome(clip, transcript.text, scored, builder.done_seconds, seconds, error, who)
        )
        advance(len(outcomes))
    return Evaluation(scheduler.info.name, outcomes)
