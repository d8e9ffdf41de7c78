"""The seam between decoding and its models: samples go in, and timed words come out."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from asr_runtime.models.hotwords import Node
from asr_runtime.support.tensors import Floats
from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.words import TimedWord


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    name: str
    family: str
    vocabulary: Vocabulary
    languages: tuple[str, ...]  # Empty where the model declares none.
    span_seconds: tuple[float, float]  # Speech that runs on is cut between these lengths.
    joined_seconds: float = 0.0  # Spans are joined, without their pauses, up to this length.
    shortens_pauses: bool = False  # Whether it does as well without the middle of each pause.
    overlooks_words: bool = False  # Whether it may write nothing for a few words amid silence.
    tasks: tuple[str, ...] = ("transcribe",)
    untrained_tasks: tuple[str, ...] = ()  # Those of them that it takes, but mostly fails at.
    usual_language: str | None = None  # These two are for a call that names none.
    usual_task: str = "transcribe"
    detects_language: bool = False
    times_words: bool = True
    aligns_text: bool = False  # True only where its spans are AligningSpans.
    longest_prompt: int = 0  # In tokens; 0 where it takes none.
    relative_cost: float = 1.0  # Roughly, with whisper-base as 1.
    doubt_below: float = 0.5  # The certainty under which a word is worth listening to.
    stable_certainty: float = 0.8  # From this on, a final seldom corrects a live word.
    keeps_state: bool = False  # True only for a StreamingModel.
    cores: int = 1  # How many single-threaded workers may share it; 1 on an accelerator.
    seconds_before_reload: float = 0.0  # Of queued audio, before it is loaded again for those.
    batch_size: int = 1  # More than 1 only for a BatchingModel.
    shared_seconds: float = 0.0  # Only for a SharingModel: spans up to this long gain by it.

    def prompt_warnings(self, prompt: str) -> list[str]:
        if not prompt or len(self.vocabulary.tokens(prompt)) <= self.longest_prompt:
            return []
        return [f"only the prompt's last {self.longest_prompt} tokens fit; use hotwords for lists"]


@dataclass(frozen=True, kw_only=True)
class DecodeRequest:
    language: str | None = None
    task: str = "transcribe"
    beam_size: int = 1
    backtracks: bool = False  # Whether a greedy search may go back to its close calls.
    prompt: str = ""
    hotwords: Node | None = None
    prefix: Sequence[TimedWord] = ()  # Known to begin the span, and left out of the result.
    resumes_at: float | None = None  # The seconds at which the prefix ends, if that is known.
    draft: Sequence[TimedWord] = ()  # A guess at the result, which can only save time.
    check: Callable[[], None] = lambda: None  # Called between steps; raises to abandon the search.


class Fault(enum.Enum):
    """The least harmful first. The values complete "the text here …"."""

    UNSURE = "has low confidence"
    WRONG_LANGUAGE = "may be in the wrong language; name the one that is spoken"
    FOREIGN = "may be in a language that this model lacks; the model auto knows more"
    CUT_OFF = "reached the model's length limit"
    LOOP = "began to repeat itself, and was trimmed"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """The result of one search."""

    words: tuple[TimedWord, ...] = ()
    end_logprobs: tuple[float, ...] = ()  # Of the decision to stop after them.
    confidence: float = 1.0  # For the guards, on the scale of Whisper's mean probability.
    fault: Fault | None = None
    exact: bool = True  # Whether the span was encoded without shortcuts.

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()


class EncodedSpan(Protocol):
    def language_probs(self, languages: Sequence[str]) -> Mapping[str, float]:
        """Among these, so that they add up to 1. Only asked of a model that detects languages."""

    def no_speech_prob(self) -> float | None:
        """None where the model cannot tell."""

    def decode(self, request: DecodeRequest) -> Attempt: ...


class Aligner(Protocol):
    def align(
        self, words: Sequence[str], start: float = 0.0, end: float = math.inf
    ) -> tuple[TimedWord, ...]:
        """Those words, timed within those seconds, each with its certainty of having been said.

        Case and punctuation do not sway it. It gives none if they are too many for that time.
        """


class AligningSpan(EncodedSpan, Protocol):
    def aligner(self) -> Aligner:
        """It is small, and outlives both the span and the model."""


class SpeechModel(Protocol):
    """It never changes once it is loaded, and any number of threads may use it at once."""

    info: ModelInfo

    def encode(
        self, samples: Floats, *, exact: bool = False, beam_size: int = 1
    ) -> AbstractContextManager[EncodedSpan]:
        """Run the encoder. Memory for a beam of that size is leased until the block ends."""

    def logits(
        self, samples: Floats, tokens: Sequence[int] | None = None
    ) -> tuple[Sequence[int], Floats]:
        """These tokens, or else its greedy ones, and its scores along them. It checks exports."""


class StreamingModel(SpeechModel, Protocol):
    def follow(self) -> AbstractContextManager[SpeechModel]:
        """The model for one stream, whose state is leased until the block ends.

        Given samples that begin with those that it was given last, it encodes only the new ones.
        """


class SharingModel(SpeechModel, Protocol):
    def having_encoded(self, clips: Sequence[Floats]) -> SpeechModel:
        """A copy that has these ready, from one call of its encoder. Its results are the same."""


class BatchedSpan(EncodedSpan, Protocol):
    def begin(self, request: DecodeRequest) -> Future[Attempt]:
        """Start a greedy search without hints, which the batch's steps carry on."""

    def close(self) -> None:
        """Leave the batch."""


class Batch(Protocol):
    def encode(self, samples: Floats, *, exact: bool = False) -> BatchedSpan: ...

    def step(self) -> None:
        """Advance every span's search. Spans whose search has ended must be closed first."""


class BatchingModel(SpeechModel, Protocol):
    def start_batch(self) -> AbstractContextManager[Batch]: ...
