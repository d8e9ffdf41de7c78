"""Adds up what one input lost for want of the models that `auto` would have run."""

from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.transcript import Transcript, UnwrittenSpeech

# Of its speech. Parakeet is lost in 1% of English conversation too, and that stays a warning.
FAILING_SHARE = 0.05


class ShortfallTally:
    def __init__(self) -> None:
        self.lacking: set[str] = set()  # The names of those models.
        self._seconds = self._unwritten = 0.0

    def add(self, result: SpanResult) -> list[str]:
        """Gives the warnings."""
        self.lacking.update(each.wanted for each in result.shortfalls)
        self._seconds += result.span.speech_seconds
        self._unwritten += result.unwritten_seconds
        return [each.warning for each in result.shortfalls]

    @property
    def is_failure(self) -> bool:
        return self._unwritten > FAILING_SHARE * self._seconds

    def failure(self, transcript: Transcript) -> UnwrittenSpeech:
        return UnwrittenSpeech(
            transcript,
            f"no model at hand can write {self._unwritten:.0f} s of its speech, which seems to be "
            "in another language; run `asr-runtime models fetch auto`, or give its one language",
        )
