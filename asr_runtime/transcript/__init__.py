"""The results, with times in seconds from the start of the audio.

Start with `Transcript`, here. `writers/` has its formats, and `edits/` reads users' changes to one.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from asr_runtime.errors import AsrError, ModelError, OptionError
from asr_runtime.support.atomic import write_whole
from asr_runtime.support.validation import check_keywords
from asr_runtime.text.scripts import joined
from asr_runtime.transcript.speakers import check_name

if TYPE_CHECKING:
    from asr_runtime.transcript.writers.limits import LimitKeywords, Limits

TURN_PAUSE = 0.5  # Seconds of silence that end a turn.


@dataclass(frozen=True, kw_only=True)
class Word:
    start: float
    end: float
    text: str  # With the space before it, so that a segment's words join into its text.
    probability: float = 1.0
    doubtful: bool = False  # Whether it is worth listening to.
    alternative: str | None = None  # What a second model heard instead. Empty if it heard nothing.


@dataclass(frozen=True, kw_only=True)
class Segment:
    start: float
    end: float
    text: str
    language: str | None = None
    confidence: float = 1.0  # The exponential of the mean token log-probability.
    doubtful: bool = False
    words: tuple[Word, ...] = ()
    ends_utterance: bool = True  # Whether the speaker paused after it.
    speaker: str | None = None  # None unless speakers were asked for.
    model: str | None = None  # The name of the one that wrote it.
    starts_paragraph: bool | None = None  # None leaves that to pauses and lengths.

    def __post_init__(self) -> None:
        object.__setattr__(self, "words", tuple(self.words))


@dataclass(frozen=True, kw_only=True)
class Doubt:
    """A phrase that is worth listening to."""

    start: float
    end: float
    text: str
    alternative: str | None = None  # What a second model heard instead. Empty if it heard nothing.


def _doubt_of(words: list[Word]) -> Doubt:
    text = joined(word.text.strip() for word in words)
    heard = joined(word.alternative or "" for word in words)
    alternative = None if words[0].alternative is None else heard
    return Doubt(start=words[0].start, end=words[-1].end, text=text, alternative=alternative)


@dataclass(frozen=True)
class Turn:
    """A stretch of one speaker's speech. Those of different speakers may overlap."""

    start: float
    end: float
    speaker: str


def merged_turns(turns: Iterable[Turn], pause: float) -> tuple[Turn, ...]:
    """In order, with a speaker's turns made one where at most that many seconds part them."""
    merged: list[Turn] = []
    latest: dict[str, int] = {}
    for turn in sorted(turns, key=lambda turn: turn.start):
        at = latest.get(turn.speaker)
        if at is not None and turn.start - merged[at].end <= pause:
            merged[at] = replace(merged[at], end=max(merged[at].end, turn.end))
        else:
            latest[turn.speaker] = len(merged)
            merged.append(turn)
    return tuple(merged)


def turns_of(segments: Iterable[Segment]) -> tuple[Turn, ...]:
    spoken = (Turn(s.start, s.end, s.speaker) for s in segments if s.speaker is not None)
    return merged_turns(spoken, TURN_PAUSE)


@dataclass(frozen=True, kw_only=True)
class Partial:
    """Live speech so far. `stable + tentative` is its text, and `stable` only grows."""

    stable: str
    tentative: str
    start: float
    end: float
    channel: int | None = None  # From 0, where channels are split.


@dataclass(frozen=True, kw_only=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    language: str | None = None
    language_probability: float | None = None
    duration: float = 0.0
    warnings: tuple[str, ...] = ()
    turns: tuple[Turn, ...] = ()  # Empty unless speakers were asked for.
    # The audio file's name, or the way to it from a stored transcript's folder, with slashes.
    source: str | None = field(default=None, compare=False)
    source_digest: str | None = field(
        default=None, compare=False
    )  # It tells that file from others.

    def __post_init__(self) -> None:
        object.__setattr__(self, "segments", tuple(self.segments))
        object.__setattr__(self, "warnings", tuple(self.warnings))
        object.__setattr__(self, "turns", tuple(self.turns))

    @property
    def text(self) -> str:
        return joined(segment.text for segment in self.segments)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Its doubtful words, by the phrase. Only a dispute can run on into another segment."""
        phrases: list[list[Word]] = []
        last = None
        for segment in self.segments:
            for at, word in enumerate(segment.words):
                is_alike = last and (last.alternative is None) == (word.alternative is None)
                if word.doubtful and is_alike and (at or word.alternative == ""):
                    phrases[-1].append(word)
                elif word.doubtful:
                    phrases.append([word])
                last = word if word.doubtful else None
        return tuple(map(_doubt_of, phrases))

    def __str__(self) -> str:
        return self.text

    def renamed(self, names: Mapping[str, str]) -> Transcript:
        """A copy with other names for some speakers. Two that get the same name become one."""
        if not isinstance(names, Mapping):
            raise OptionError("renamed takes a mapping such as {'A': 'Abbie'}")
        parts: tuple[Segment | Turn, ...] = (*self.segments, *self.turns)
        known = dict.fromkeys(part.speaker for part in parts if part.speaker is not None)
        for old, new in names.items():
            check_name(new)
            if old not in known:
                listed = ", ".join(map(repr, known)) or "none"
                raise OptionError(f"there is no speaker {old!r:.40}; it has {listed:.200}")
        segments = (
            replace(s, speaker=names.get(s.speaker or "", s.speaker)) for s in self.segments
        )
        turns = (replace(t, speaker=names.get(t.speaker, t.speaker)) for t in self.turns)
        return replace(self, segments=tuple(segments), turns=merged_turns(turns, 0.0))

    def to(self, format: str, **limits: Unpack[LimitKeywords]) -> str:
        """As txt, md, html, srt, vtt, ttml, csv, tsv, json, jsonl or rttm.

        The keywords shape subtitles. A warning is logged if any are too quick or too brief.
        """
        from asr_runtime.transcript.writers import render

        text = render(self, format, checked := _checked(limits))
        self._warn(format, checked)
        return text.removeprefix("\ufeff")

    def save(self, path: str | os.PathLike[str], **limits: Unpack[LimitKeywords]) -> None:
        """In the format that its suffix names: docx, or one of `to`. It replaces an older file."""
        from asr_runtime.transcript.writers import file_content, format_of

        if not isinstance(path, str | os.PathLike):
            raise OptionError(f"save takes a path such as 'call.docx', not {path!r:.40}")
        format, checked = format_of(Path(path)), _checked(limits)
        write_whole(Path(path), file_content(self, format, checked))
        self._warn(format, checked)

    def _warn(self, format: str, limits: Limits) -> None:
        from asr_runtime.transcript.writers import warnings_about

        for warning in warnings_about(self, [format], limits):
            logging.getLogger("asr_runtime").warning(warning)

    @classmethod
    def from_json(cls, text: str | bytes) -> Transcript:
        """Edits to the JSON take effect. Any that conflict are named in `warnings`."""
        from asr_runtime.transcript.writers.json_format import from_json

        return from_json(text)


def _checked(limits: LimitKeywords) -> Limits:
    from asr_runtime.transcript.writers.limits import Limits

    check_keywords(limits, Limits)
    return Limits(**limits)


class Cancelled(AsrError):
    """The caller's `cancel` event was set. `transcript` holds what was finished by then."""

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)  # As its argument, so that it survives pickling.
        self.transcript = transcript

    def __str__(self) -> str:
        return "the transcription was cancelled"


class UnwrittenSpeech(ModelError):
    """No model at hand could write some of the speech. `transcript` has all the rest."""

    def __init__(self, transcript: Transcript, message: str) -> None:
        super().__init__(transcript, message)
        self.transcript = transcript

    def __str__(self) -> str:
        return str(self.args[1])
