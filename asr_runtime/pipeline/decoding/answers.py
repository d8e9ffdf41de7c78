"""Keeps what a model answers, so that a later run of the same input need not ask it again.

That run cuts and judges the audio from its start, and so gives just what one whole run would.
An answer is filed under the very samples and question, so a stale one is never found.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Any, TypeAlias, cast

import numpy as np

from asr_runtime.models.seam import Attempt, DecodeRequest, EncodedSpan, Fault
from asr_runtime.support.tensors import Floats
from asr_runtime.text.words import TimedWord

Answers: TypeAlias = dict[str, str]  # JSON, by the digest of what was asked.


class RememberedSpan:
    """It runs the encoder only once it is asked something new."""

    def __init__(
        self,
        answers: Answers,
        model: str,
        samples: Floats,
        encode: Callable[[], AbstractContextManager[EncodedSpan]],
        *,
        exact: bool,
    ) -> None:
        self._answers, self._encode, self._lease = answers, encode, ExitStack()
        self._opened: EncodedSpan | None = None
        self._span = (model, exact, hashlib.sha256(samples.tobytes()).hexdigest())

    def language_probs(self, languages: Sequence[str]) -> Mapping[str, float]:
        probs = self._answer([*languages], lambda: dict(self.encoded.language_probs(languages)))
        return cast(dict[str, float], probs)

    def no_speech_prob(self) -> float | None:
        return cast(float | None, self._answer(None, lambda: self.encoded.no_speech_prob()))

    def decode(self, request: DecodeRequest) -> Attempt:
        return _attempt(self._answer(_question(request), lambda: self.encoded.decode(request)))

    def knows(self, request: DecodeRequest) -> bool:
        return self._key(_question(request)) in self._answers

    def keep(self, request: DecodeRequest, attempt: Attempt) -> None:
        """Of a search that ran in a batch."""
        self._answer(_question(request), lambda: attempt)

    def close(self) -> None:
        self._lease.close()

    @property
    def encoded(self) -> EncodedSpan:
        self._opened = self._opened or self._lease.enter_context(self._encode())
        return self._opened

    def _key(self, question: object) -> str:
        return hashlib.sha256(repr((self._span, question)).encode()).hexdigest()[:32]

    def _answer(self, question: object, ask: Callable[[], object]) -> Any:
        if (key := self._key(question)) not in self._answers:
            self._answers[key] = json.dumps(ask(), default=_plain, separators=(",", ":"))
        return json.loads(self._answers[key])


def _question(request: DecodeRequest) -> object:
    """Without what has no text of its own. The hotwords are the same throughout a run."""
    return vars(replace(request, draft=())) | {"check": None, "hotwords": bool(request.hotwords)}


def _plain(value: Attempt | Fault | np.generic) -> object:
    if isinstance(value, Attempt):
        return vars(value)
    return value.name if isinstance(value, Fault) else value.item()


def _attempt(fields: dict[str, Any]) -> Attempt:
    fields["words"] = [TimedWord(*map(_frozen, word)) for word in fields["words"]]
    fields["fault"] = fields["fault"] and Fault[fields["fault"]]
    return Attempt(**{name: _frozen(value) for name, value in fields.items()})


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
