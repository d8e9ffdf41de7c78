"""Models that answer each question only once, so that many variants of decoding can be compared.

Answers are stored with the processor time that they took, and `Replay.seconds` adds that up as if
each had been computed again. The store must be deleted when a model's own code changes.
"""

import argparse
import hashlib
import pickle
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from asr_runtime import Recognizer
from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import DecodeRequest, SpeechModel
from asr_runtime.support.tensors import Floats
from benchmarks.data import corpus


class Replay:
    def __init__(self, store: Path) -> None:
        store.parent.mkdir(parents=True, exist_ok=True)
        self.seconds = 0.0
        self._answers = sqlite3.connect(store, 60, isolation_level=None, check_same_thread=False)
        self._answers.execute("PRAGMA synchronous = OFF")
        self._answers.execute("CREATE TABLE IF NOT EXISTS answers (question PRIMARY KEY, answer)")

    def install(self) -> None:
        """From now on every model is replayed. They must be loaded with one thread."""
        real = ModelChoice.open

        def open_replayed(choice: ModelChoice) -> Any:
            graphs, model = real(choice)
            return graphs, _Model(model, self)

        patch.object(ModelChoice, "open", open_replayed).start()

    def answer(self, question: str, prepare: Callable[[], Callable[[], Any]]) -> Any:
        """`prepare` gives what computes the answer, and is not timed itself."""
        select = "SELECT answer FROM answers WHERE question = ?"
        if row := self._answers.execute(select, [question]).fetchone():
            value, seconds = pickle.loads(row[0])
        else:
            compute, began = prepare(), time.thread_time()
            value, seconds = compute(), time.thread_time() - began
            stored = [question, pickle.dumps((value, seconds))]
            self._answers.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", stored)
        self.seconds += seconds
        return value


class _Model:
    def __init__(self, model: SpeechModel, replay: Replay) -> None:
        self.info = replace(model.info, batch_size=1)
        self._model, self._replay = model, replay

    @contextmanager
    def encode(self, samples: Floats, *, exact: bool = False, beam_size: int = 1) -> Iterator[Any]:
        name = f"{self.info.name} {exact} {hashlib.sha1(samples.tobytes()).hexdigest()}"
        with ExitStack() as leases:
            encoding = self._model.encode(samples, exact=exact, beam_size=beam_size)
            yield _Span(name, self._replay, lambda: leases.enter_context(encoding))


class _Span:
    def __init__(self, name: str, replay: Replay, encode: Callable[[], Any]) -> None:
        self._name, self._replay, self._encode = name, replay, encode
        self._encoded: Any = None
        replay.answer(name, lambda: lambda: bool(self._real()))

    def language_probs(self, languages: Sequence[str]) -> Any:
        return self._ask("language_probs", languages, languages)

    def no_speech_prob(self) -> Any:
        return self._ask("no_speech_prob", None)

    def decode(self, request: DecodeRequest) -> Any:
        known = [(word.spelling, round(word.end, 3)) for word in request.prefix]
        key = (request.language, request.task, request.beam_size, request.backtracks)
        return self._ask("decode", (*key, request.prompt, known, request.resumes_at), request)

    def _ask(self, method: str, key: object, *arguments: object) -> Any:
        def prepare() -> Callable[[], Any]:
            ask = getattr(self._real(), method)
            return lambda: ask(*arguments)

        return self._replay.answer(f"{self._name} {method} {key}", prepare)

    def _real(self) -> Any:
        self._encoded = self._encoded or self._encode()
        return self._encoded


@cache
def recognizer(model: str) -> Recognizer:
    return Recognizer(corpus.model_source(model), threads=1)


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Replay]:
    """Adds the flag that names the store, and replays every model from then on."""
    parser.add_argument("--store", default=":memory:", help="a file in which answers are kept")
    flags = parser.parse_args()
    (replay := Replay(Path(flags.store))).install()
    return flags, replay
