"""One span through an encoder-decoder: from a request to a search, and from tokens to words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from asr_runtime.models.seam import Attempt, DecodeRequest, Fault
from asr_runtime.models.seq2seq.alignment import word_times
from asr_runtime.models.seq2seq.backtracking import backtrack
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.hypothesis import Hypothesis
from asr_runtime.models.seq2seq.loops import without_loop
from asr_runtime.models.seq2seq.prompts import is_swayed
from asr_runtime.models.seq2seq.protocol import Decoder
from asr_runtime.models.seq2seq.rules import Rules
from asr_runtime.models.seq2seq.search import search
from asr_runtime.support.tensors import SAMPLE_RATE, Floats, log_sum_exp
from asr_runtime.text.words import TimedWord, timed_words

# Fast speech in a script that takes several tokens for each letter.
MOST_TOKENS_PER_SECOND = 30


class Seq2SeqSpan:
    def __init__(
        self, family: Seq2SeqFamily, window: Window, samples: Floats, decoder: Decoder
    ) -> None:
        self.window = window
        self.decoder = decoder
        self._family = family
        self._most_tokens = round((len(samples) / SAMPLE_RATE + 1) * MOST_TOKENS_PER_SECOND)

    def language_probs(self, languages: Sequence[str]) -> dict[str, float]:
        logits = self._after_start()[[self._family.language_tokens[code] for code in languages]]
        return dict(zip(languages, np.exp(logits - log_sum_exp(logits)).tolist(), strict=True))

    def no_speech_prob(self) -> float | None:
        if (token := self._family.no_speech_token) is None:
            return None
        logits = self._after_start()
        return math.exp(logits[token] - log_sum_exp(logits))

    def decode(self, request: DecodeRequest) -> Attempt:
        attempt = self._attempt(self.search(request), request.prefix)
        if not request.prompt:
            return attempt
        plain = self.decode(replace(request, prompt="", beam_size=1, draft=attempt.words))
        return plain if is_swayed(attempt.text, plain.text, request.prompt) else attempt

    def search(self, request: DecodeRequest) -> Hypothesis:
        opening, rules = self._set_up(request)
        draft = _tokens(request.draft)
        found = search(self.decoder, opening, rules, request.beam_size, request.check, draft)
        return self._reconsider(found, len(opening), rules, request)

    def _reconsider(
        self, found: Hypothesis, opening: int, rules: Rules, request: DecodeRequest
    ) -> Hypothesis:
        is_greedy = request.beam_size == 1 and not request.hotwords
        if not (request.backtracks and is_greedy):
            return found
        return backtrack(self.decoder, opening, found, rules, request.check)

    def _set_up(self, request: DecodeRequest) -> tuple[list[int], Rules]:
        """Empty the decoder, and give a search's opening tokens and its rules."""
        family, info = self._family, self._family.info
        self.decoder.rewind(0)
        prompt = info.vocabulary.tokens(request.prompt) if request.prompt else ()
        opening = family.opening(request.language, request.task, prompt[-info.longest_prompt :])
        opening += _tokens(request.prefix)
        suppressed, at_start = family.suppressed_arrays
        return opening, Rules(
            end_token=family.end_token,
            limit=min(self._most_tokens, family.max_tokens - len(opening)),
            suppressed=suppressed,
            suppressed_at_start=at_start[:0] if request.prefix else at_start,
            joins_word=info.vocabulary.joins_word,
            changes_words=info.vocabulary.changes_words,
            hotwords=request.hotwords,
        )

    def _attempt(self, found: Hypothesis, prefix: Sequence[TimedWord] = ()) -> Attempt:
        kept = without_loop(found)
        return Attempt(
            words=self._words(kept, prefix[-1].end if prefix else 0.0),
            end_logprobs=kept.logprobs[len(kept.tokens) :],
            confidence=kept.confidence,
            fault=None if found.ended else Fault.LOOP if kept is not found else Fault.CUT_OFF,
            exact=self.window.exact,
        )

    def _words(self, found: Hypothesis, earliest: float) -> tuple[TimedWord, ...]:
        def times(words: list[list[int]]) -> Iterable[tuple[float, float]]:
            if not found.alignment:
                return [(0.0, 0.0)] * len(words)
            attention = self.window.over_audio(np.array(found.alignment))
            found_times = word_times(attention, words, self._family.frame_seconds)
            return [(max(start, earliest), max(end, earliest)) for start, end in found_times]

        return timed_words(self._family.info.vocabulary, found.tokens, found.logprobs, times)

    def _after_start(self) -> Floats:
        self.decoder.rewind(0)
        logits: Floats = self.decoder.advance([[self._family.start_token]]).logits[0]
        return logits


def _tokens(words: Sequence[TimedWord]) -> list[int]:
    return [token for word in words for token in word.spelling]
