"""The two ways from live spans to final segments: at each pause, or just as for a file."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.joining import LONGEST_PAUSE, join
from asr_runtime.audio.speech.spans import DETECTOR_LAG, SPAN_PAUSE, Span, SpanCutter
from asr_runtime.pipeline.assembly.assembler import Assembler
from asr_runtime.pipeline.assembly.segments import segments_of
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.language import LanguageTracker
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.revision import Reviser, decided
from asr_runtime.pipeline.live.context import Context
from asr_runtime.pipeline.live.cutter import LiveCutter
from asr_runtime.pipeline.live.turns import ending_of, waits, without_false_stop
from asr_runtime.pipeline.running.reading import SpeechJoiner
from asr_runtime.text.digits import ends_in_number
from asr_runtime.transcript import Segment

# Seconds of speech, up to which it is held back for what follows.
LONGEST_HELD = 8.0
LONGEST_NUMBER = 20.0

log = logging.getLogger("asr_runtime")


class Final(NamedTuple):
    segments: list[Segment]  # With their words.
    start: float
    end: float  # All speech before this has had its segments.
    ends_utterance: bool
    is_whole: bool  # Whether it accounts for all that partials have shown.


class Heard(NamedTuple):
    """What a final will be, unless the speech goes on."""

    span: Span
    results: list[SpanResult]

    @property
    def last(self) -> SpanResult:
        return self.results[-1]


class Finals(Protocol):
    """Spans wait until their segments are returned, so an interrupted call loses nothing."""

    @property
    def cutter(self) -> SpanCutter: ...

    @property
    def tracker(self) -> LanguageTracker: ...

    @property
    def waiting(self) -> Sequence[Span]:
        """Those that have ended, and have no final yet."""

    @property
    def settled_seconds(self) -> float:
        """No final needs the audio before this time any more."""

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None: ...

    def anticipate(self) -> Heard | None:
        """What the next final will be, if that can be foreseen and is news."""

    def take(self) -> Final | None: ...


class FinalsAtPauses:
    """A span is held back, and heard again with the next, where its words need what follows."""

    def __init__(
        self, ensemble: Ensemble, pause: float, *, reads_words: bool, hurries: bool
    ) -> None:
        self._waits = waits(pause) if reads_words else None
        self.cutter = LiveCutter(min(self._waits.values()) if self._waits else pause)
        self.tracker = LanguageTracker()
        self.waiting: deque[Span] = deque()
        # What follows a final cannot help it, so a second model hears all of it instead.
        self._ensemble = ensemble = replace(ensemble, checks_all=not hurries)
        self._context = Context(ensemble, is_short=hurries)
        self._cleaner = ensemble.plan.lead.cleaner()
        self._held: Heard | None = None
        self._latest: Heard | None = None
        self._shown = 0.0
        self._finishes = False

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None:
        self.waiting += spans
        self._finishes |= finishes

    @property
    def settled_seconds(self) -> float:
        spans = [self._held.span] if self._held else self.waiting
        return spans[0].start if spans else self.cutter.settled_seconds

    def anticipate(self) -> Heard | None:
        """It is decoded while the pause is waited out."""
        if self.cutter.is_paused and (span := self.cutter.open_span()) and self._fits(span):
            self._heard(span)
        if not self._latest or self._latest.span.end == self._shown:
            return None
        self._shown = self._latest.span.end
        return self._latest

    def take(self) -> Final | None:
        while self.waiting:
            if self._held and not self._fits(self.waiting[0]):
                return self._final(self._held, ends=False)
            heard = self._heard(span := self.waiting[0])
            if (ends := span.ends_utterance and self._ends_turn(heard)) is None:
                return None
            if ends or not self._needs_more(heard, is_paused=span.ends_utterance):
                final = self._final(heard, ends=ends)
                self.waiting.popleft()
                return final
            self._held = heard
            self.waiting.popleft()
        self._finishes = False
        if self._held and self.cutter.silent_until - self._held.span.end > LONGEST_PAUSE:
            return self._final(self._held, ends=False)
        return None

    def _fits(self, span: Span) -> bool:
        """Whether it can be joined to what is held."""
        if not self._held:
            return True
        held, longest = self._held.span, self._ensemble.plan.lead.info.span_seconds[1]
        return (
            held.seconds + span.seconds <= longest and span.speech_start - held.end <= LONGEST_PAUSE
        )

    def _heard(self, span: Span) -> Heard:
        if (held := self._held) and cannot_be_speech(span):
            return held
        if not (self._latest and self._latest.span.end == span.end):
            whole = join([*held.span.pieces, span]) if held else span
            results = self._context.decode_span(whole, self.tracker.odds)
            self._latest = Heard(whole, results)
        return self._latest

    def _ends_turn(self, heard: Heard) -> bool | None:
        """Whether the silence after it does. None until enough of that has been heard."""
        if not self._waits or not heard.span.voiced.any():
            return True
        if later := self.waiting[1] if len(self.waiting) > 1 else self.cutter.open_span():
            silent_until = later.speech_start
        else:
            silent_until = math.inf if self._finishes else self.cutter.silent_until
        silence = silent_until - heard.span.speech_end + DETECTOR_LAG
        if silence + FRAME_SECONDS / 2 >= self._waits[ending_of(heard.last)]:
            return True
        return False if later else None

    def _needs_more(self, heard: Heard, *, is_paused: bool) -> bool:
        if heard.results[1:] or not heard.last.attempt.words:
            return False
        if ends_in_number(heard.last.attempt.words):
            return heard.span.seconds < LONGEST_NUMBER
        return is_paused and heard.span.seconds < LONGEST_HELD

    def _final(self, heard: Heard, *, ends: bool) -> Final:
        verdicts = self.tracker.decide(
            each.evidence if each.words else {} for each in heard.results
        )
        results = [*map(decided, heard.results, verdicts)]
        segments = [segment for result in results for segment in self._segments(result)]
        for result in results:
            is_last = result is results[-1] and ends
            self._context.add(replace(result, span=replace(result.span, ends_utterance=is_last)))
        self._held = self._latest = None
        return Final(segments, heard.span.speech_start, heard.span.end, ends, is_whole=True)

    def _segments(self, result: SpanResult) -> list[Segment]:
        known = len(self._cleaner.warnings)
        segments = self._cleaner.clean(segments_of(without_false_stop(result)))
        for warning in (*result.warnings(), *self._cleaner.warnings[known:]):
            log.warning(warning)
        return segments


class FinalsAsFile:
    """For push to talk. Spans are cut, joined and mended by the code that does it for files."""

    def __init__(self, ensemble: Ensemble) -> None:
        info = ensemble.plan.lead.info
        self.cutter = SpanCutter(info.span_seconds, SPAN_PAUSE)
        self._ensemble = ensemble
        self._joiner = SpeechJoiner(info.joined_seconds)
        self._reviser = Reviser(lambda work: work(ensemble))
        self.tracker = self._reviser.tracker
        self._assembler = Assembler(ensemble.plan.lead, keeps_words=True)
        self._joined: deque[Span] = deque()
        self._finishes = False
        self._given = 0.0

    @property
    def waiting(self) -> list[Span]:
        return self._joiner.held

    @property
    def settled_seconds(self) -> float:
        return self.cutter.settled_seconds

    def add(self, spans: Iterable[Span], *, finishes: bool = False) -> None:
        self._joined += self._joiner.feed(
            spans, math.inf if finishes else self.cutter.settled_seconds
        )
        self._finishes |= finishes

    def anticipate(self) -> None:
        """No pause foretells the end."""

    def take(self) -> Final | None:
        while self._joined:
            self._reviser.add(self._ensemble.decode_span(self._joined[0]))
            self._joined.popleft()
        for revised in self._reviser.take(finishes=(finishes := self._finishes)):
            self._assembler.add(revised)
        settled = self.waiting[0].start if self.waiting else self.cutter.settled_seconds
        limit = math.inf if finishes else min(settled, self._reviser.undecided_from)
        segments, self._finishes = self._assembler.take(limit), False
        for warning in self._assembler.forget():
            log.warning(warning)
        if not (segments or finishes):
            return None
        start, self._given = self._given, settled if finishes else segments[-1].end
        return Final(segments, start, self._given, finishes, is_whole=finishes)
