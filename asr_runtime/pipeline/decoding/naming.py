"""Names the language of a model that names none, from what it wrote."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.decoding.language import Probs, likeliest, normalised
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.text.identify import text_language_probs
from asr_runtime.text.scripts import alphabet_of, ends_sentence
from asr_runtime.text.words import texts_of

# A model's probability, of its words or of a language. Parakeet's words stayed below it in every
# clip of six languages that it lacks, and were above it for nine in ten by learners of English.
SURE = 0.85
UNHEARD = 0.002  # The probability that a language keeps where a witness does not hear it.
FEWEST_WORDS = 4  # That show a sentence's language.


def named(
    result: SpanResult, known: Sequence[str], hear: Callable[[Span], Probs | None]
) -> Iterator[SpanResult]:
    """Divided where its language changes. `hear` is asked where the text leaves a doubt."""
    for each in (each for part in result.parts for each in _by_language(part, known)):
        if not each.attempt.words:
            yield each
            continue
        probs = text_language_probs(each.attempt.text, known)
        if max(probs.values()) < SURE and (heard := hear(each.span)):
            probs = normalised({c: p * (heard.get(c, 0.0) + UNHEARD) for c, p in probs.items()})
        yield replace(each, language=likeliest(probs), language_probs=probs, is_language_read=True)


def language_shown(result: SpanResult, known: Sequence[str]) -> str | None:
    """None where there are too few words to say, unless their alphabet does."""
    words, text = result.attempt.words, result.attempt.text
    if not (known and words):
        return None
    probs = text_language_probs(text, known)
    is_latin = alphabet_of(text) in ("", "LATIN")
    is_clear = len(words) >= FEWEST_WORDS or max(probs.values()) >= SURE or not is_latin
    return likeliest(probs) if is_clear else None


def _by_language(result: SpanResult, known: Sequence[str]) -> Iterator[SpanResult]:
    """A sentence whose language is not clear goes with the one before it."""
    words, span = result.attempt.words, result.span
    ends = [at for at, word in enumerate(words[:-1], 1) if ends_sentence(word.text)]
    cuts, current = [0], None
    for first, last in pairwise([0, *ends, len(words)] if ends else []):
        if last - first >= FEWEST_WORDS:
            probs = text_language_probs("".join(texts_of(words[first:last])), known)
            if probs[language := likeliest(probs)] >= SURE:
                cuts += [first] if current not in (None, language) else []
                current = language
    frames = [0, *(span.frame_at(words[at].start) for at in cuts[1:]), len(span.voiced)]
    for (first, last), stretch in zip(pairwise([*cuts, len(words)]), pairwise(frames), strict=True):
        own = span.part(*stretch) if cuts[1:] else span
        yield replace(result.with_words(words[first:last]), span=own)
