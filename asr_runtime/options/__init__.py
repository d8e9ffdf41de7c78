"""What a caller may ask, validated once.

Start with `Options`, here: each keyword is a field, with its default and its check.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Self

from asr_runtime.errors import OptionError
from asr_runtime.options import checks
from asr_runtime.options.keywords import Cancel, Progress
from asr_runtime.options.replacements import check_replacements
from asr_runtime.options.selection import Selection, Track, check_time, check_track
from asr_runtime.options.speakers import check_speakers, check_voices
from asr_runtime.support.validation import check_choice, check_count, check_keywords

WIDEST_BEAM = 64
DEFAULT_PAUSE = 0.5  # Seconds of silence that end a live utterance.

Flag = Annotated[bool, lambda name, value: bool(value)]


@dataclass(frozen=True, kw_only=True)
class Options:
    # How to decode. The language and the task are the model's own where they are empty.
    language: Annotated[tuple[str, ...], checks.languages] = ()  # Such as en, zh-Hant or auto.
    task: Annotated[str, checks.task] = ""
    beam_size: Annotated[int, partial(check_count, most=WIDEST_BEAM)] = 1
    prompt: Annotated[str, checks.prompt] = ""
    hotwords: Annotated[tuple[str, ...], checks.hotwords] = ()
    word_timestamps: Flag = False
    vad: Flag = True
    exact_window: Flag = False
    fillers: Flag = True
    repeats: Flag = True
    dictation: Flag = False
    numerals: Annotated[bool | None, checks.switch] = None  # None leaves it to the model.
    replacements: Annotated[Mapping[str, str], check_replacements] = field(default_factory=dict)
    verify: Flag = False
    sample_rate: Annotated[float, checks.sample_rate] = 16_000  # Of arrays and live blocks.

    # Who speaks.
    split_channels: Flag = False
    diarize: Flag = False
    speakers: Annotated[tuple[int, int] | None, check_speakers] = None  # The fewest and the most.
    voices: Annotated[Mapping[str, Any], check_voices] = field(default_factory=dict)

    # For files and arrays.
    start: Annotated[float, partial(check_time, default=0.0)] = 0.0
    end: Annotated[float, partial(check_time, default=math.inf)] = math.inf
    track: Annotated[Track, check_track] = None
    progress: Annotated[Progress | None, checks.progress] = None
    cancel: Annotated[Cancel | None, checks.cancel] = None

    # For live audio.
    pause: Annotated[float | None, checks.pause] = DEFAULT_PAUSE
    turn_end: Annotated[str, partial(check_choice, choices=checks.TURN_ENDS)] = "pause"
    partials: Flag = True

    # These are no keywords. The command, the server and `auto` set them.
    prefers_words: bool = False  # As `word_timestamps`, but only where the model times words.
    prefers_numerals: bool = False  # As `numerals`, but only where that can be done.
    warnings: tuple[str, ...] = ()  # To go with every transcript.

    def __post_init__(self) -> None:
        if self.selection.has_speakers and self.speakers:
            raise OptionError(
                "a number of speakers cannot go with split channels or tracks; "
                "leave it out, and use diarize if a channel has several people"
            )
        if self.turn_end == "words" and self.pause is None:
            raise OptionError("turn_end 'words' needs a pause; without one, only finish ends it")

    @classmethod
    def parse(cls, keywords: Mapping[str, object], allowed: type) -> Self:
        """`allowed` is one of the TypedDicts in keywords.py."""
        check_keywords(keywords, allowed)
        return cls().updated(**keywords)

    def updated(self, **keywords: object) -> Self:
        checked = {name: _check_of(name)(name, value) for name, value in keywords.items()}
        return replace(self, **checked)

    @property
    def language_codes(self) -> tuple[str, ...]:
        tags = (tag for tag in self.language if tag != checks.AUTO)
        return tuple(dict.fromkeys(tag.split("-")[0] for tag in tags))

    @property
    def selection(self) -> Selection:
        return Selection(self.start, self.end, self.track, self.split_channels)

    @property
    def diarizes(self) -> bool:
        return bool(self.diarize or self.speakers or self.voices)


def _check_of(keyword: str) -> Callable[[str, object], Any]:
    check: Callable[[str, object], Any] = Options.__annotations__[keyword].__metadata__[0]
    return check
