"""Runs one model over a test set."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from asr_runtime.apps.evaluation.clips import Clip
from asr_runtime.apps.evaluation.scoring import Rate, Score, rate, score
from asr_runtime.apps.evaluation.speakers import SpeakerRates, SpeakerScore, score_speakers
from asr_runtime.errors import INPUT_FAILURES
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.transcript import Turn


@dataclass(frozen=True)
class SpeakerTest:
    """The clips whose speakers are known, and the options with which to find them."""

    references: Mapping[Clip, Sequence[Turn]] = field(default_factory=dict)
    options: Options = field(default_factory=Options)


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
    transcriber: Transcriber,
    clips: Sequence[Clip],
    options: Options,
    advance: Callable[[int], None],
    speakers: SpeakerTest,
) -> Evaluation:
    """The options' language applies if there is one, and otherwise each clip's own."""

    def options_for(clip: Clip) -> Options:
        has_turns = speakers.references.get(clip)
        own = replace(speakers.options, prefers_words=True) if has_turns else options
        codes = (clip.language,) if clip.language and not own.language_codes else own.language
        return replace(own, language=codes, start=clip.start, end=clip.end)

    # Nothing is loaded while a clip is timed, and a language that the model lacks is found first.
    by_language = {clip.language: clip for clip in clips}
    tasks = {transcriber.plan(options_for(clip)).options.task for clip in by_language.values()}
    if speakers.options.diarizes:
        transcriber.load_speakers()

    outcomes = []
    for clip in clips:
        began, error = time.perf_counter(), None
        with closing(transcriber.transcribe([clip.path], options_for(clip))) as transcriptions:
            try:
                transcript = (transcription := next(transcriptions)).result()
            except INPUT_FAILURES as failure:
                transcript, error = transcription.transcript, str(failure)
        seconds = time.perf_counter() - began
        written_in = "en" if "translate" in tasks else clip.language or transcript.language
        scored = score(clip.reference, transcript.text, written_in)
        who = (
            score_speakers(turns, transcript) if (turns := speakers.references.get(clip)) else None
        )
        heard = transcript.duration - clip.start
        outcomes.append(Outcome(clip, transcript.text, scored, heard, seconds, error, who))
        advance(len(outcomes))
    return Evaluation(transcriber.choice.name, outcomes)
