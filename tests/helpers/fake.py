"""A SpeechModel without weights. It knows seven words of the sample, and finds them by their sound.

So it hears only what the pipeline really gives it, at the times where that lies.
"""

import math
import time
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import soxr
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from asr_runtime.models.loading.choice import ModelChoice
from asr_runtime.models.seam import Attempt, DecodeRequest, ModelInfo
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.words import TimedWord
from helpers.audio import RATE, SAMPLE, in_turn, read

# Where each lies in the sample, in seconds.
PLACES = {
    "quick": (0.07, 0.3),
    "brown": (0.3, 0.72),
    "fox": (0.72, 1.02),
    "jumps": (1.02, 1.49),
    "over": (1.49, 1.93),
    "lazy": (1.98, 2.34),
    "dog": (2.34, 2.88),
}
SAMPLE_TEXT = "Quick brown fox jumps over lazy dog."
SAMPLE_WORDS = "quick brown fox jumps over lazy dog"
SENTENCES = [
    "Brown dog jumps over lazy brown fox.",
    "Lazy fox jumps over quick brown dog.",
    "Quick dog jumps over brown lazy dog.",
    "Over brown fox jumps lazy quick dog.",
    "Brown lazy dog jumps over quick fox.",
    "Lazy brown fox jumps over brown dog.",
]
ENDLESS = "Lazy lazy lazy lazy."  # Its search goes on until the call is abandoned.
MATCHING_RATE = 4000
LEAST_LIKENESS = 0.75
SENTENCE_GAP = 0.25


@cache
def _sound(word, rate=RATE):
    start, end = (round(seconds * RATE) for seconds in PLACES[word])
    return soxr.resample(read(SAMPLE)[start:end], RATE, rate)


@cache
def say(text):
    return np.concatenate([_sound(word) for word in text.lower().rstrip(".").split()])


sentences = partial(in_turn, say, SENTENCES)


def find_words(samples):
    """Each word's start, end and text, by normalised cross-correlation."""
    audio, found = soxr.resample(samples.astype(float), RATE, MATCHING_RATE), []
    audio = np.pad(audio, 80)  # So that a word is still found with its very edge cut off.
    size = 1 << len(audio).bit_length()
    spectrum, energy = np.fft.rfft(audio, size), np.cumsum(np.append(0, audio**2))
    for word in PLACES:
        sound = _sound(word, MATCHING_RATE)
        norms = np.sqrt(np.abs(energy[len(sound) :] - energy[: -len(sound)]) * (sound @ sound))
        products = np.fft.irfft(spectrum * np.fft.rfft(sound, size).conj())[: len(norms)]
        likeness = np.abs(products) / (norms + 1e-4)
        while len(likeness) and likeness[at := likeness.argmax()] > LEAST_LIKENESS:
            start = max(at - 80, 0) / MATCHING_RATE
            found.append(
                (start, min(start + len(sound) / MATCHING_RATE, len(samples) / RATE), word)
            )
            likeness[max(at - len(sound) // 2, 0) : at + len(sound) // 2] = 0
    return sorted(found)


class Call(NamedTuple):
    """One search, as the model was asked for it."""

    seconds: float
    exact: bool
    request: DecodeRequest


class FakeModel:
    """Named as a Moonshine model, it knows only English and takes no prompt.

    Tests set the attributes below to make it doubt, fail or hear another language.
    """

    def __init__(self, name="whisper-base", cores=2):
        is_whisper = "moonshine" not in name
        self.info = ModelInfo(
            name=name,
            family="Fake",
            vocabulary=Vocabulary(tokenizer := byte_tokenizer(), 256, lambda: tokenizer),
            languages=("en", "de", "fr") if is_whisper else ("en",),
            span_seconds=(8, 20),
            tasks=("transcribe", "translate")[: 1 + is_whisper],
            detects_language=is_whisper,
            longest_prompt=40 * is_whisper,
            cores=cores,
            batch_size=3,
        )
        self.spoil = lambda attempt, call: attempt
        self.language_of = lambda words: {"en": 1.0}  # Probabilities, from the words of a span.
        self.no_speech_prob = lambda exact: 0.0
        self.calls, self.leases, self.batch_sizes, self.loads = [], [], [], []

    @contextmanager
    def encode(self, samples, *, exact=False, beam_size=1):
        with closing(FakeSpan(self, samples, exact)) as span:
            yield span

    @contextmanager
    def start_batch(self):
        yield FakeBatch(self)

    are_unchanged = True

    def load(self, threads):
        """It is its own graphs."""
        self.loads.append(threads)
        return self


def transcriber_of(model, **settings):
    choice = ModelChoice(model.info.name, **settings)
    choice.open = lambda: (model, model)
    return Transcriber(choice)


class FakeSpan:
    def __init__(self, model, samples, exact):
        self._model, self._seconds, self._exact = model, len(samples) / RATE, exact
        self._found = find_words(samples)
        model.leases.append(self)

    def language_probs(self, languages):
        probs = self._model.language_of([word for _, _, word in self._found])
        weights = {code: probs.get(code, 1e-6) for code in languages}
        return {code: weight / sum(weights.values()) for code, weight in weights.items()}

    def no_speech_prob(self):
        return self._model.no_speech_prob(self._exact)

    def decode(self, request):
        self._model.calls.append(call := Call(self._seconds, self._exact, request))
        request.check()
        attempt = Attempt(
            words=tuple(self._words())[len(request.prefix) :], confidence=0.9, exact=self._exact
        )
        while ENDLESS in attempt.text:
            request.check()
            time.sleep(0.01)
        return self._model.spoil(attempt, call)

    def begin(self, request):
        self.result = Future()
        if ENDLESS in Attempt(words=tuple(self._words())).text:  # The other rows go on.
            self._model.calls.append(Call(self._seconds, self._exact, request))
            self.steps_left = math.inf
            return self.result
        self.attempt = self.decode(request)
        self.steps_left = len(self.attempt.words) + 1
        return self.result

    def close(self):
        self._model.leases.remove(self)

    def _words(self):
        gaps = [1, *(after[0] - before[1] for before, after in pairwise(self._found)), 1]
        for (start, end, word), (before, after) in zip(self._found, pairwise(gaps), strict=False):
            text = f" {word.title() if before > SENTENCE_GAP else word}"
            text += "." if after > SENTENCE_GAP else ""
            yield TimedWord(
                text, (math.log(0.9),), 0.9, tuple(text.encode()), float(start), float(end)
            )


class FakeBatch:
    def __init__(self, model):
        self._model, self._spans = model, []

    def encode(self, samples, *, exact=False):
        self._spans.append(FakeSpan(self._model, samples, exact))
        return self._spans[-1]

    def step(self):
        self._spans = [span for span in self._spans if span in self._model.leases]
        self._model.batch_sizes.append(len(self._spans))
        time.sleep(0.001)
        for span in self._spans:
            span.steps_left -= 1
            if not span.steps_left:
                span.result.set_result(span.attempt)


def byte_tokenizer():
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: at for at, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer
