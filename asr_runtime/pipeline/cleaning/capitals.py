"""Takes away the capital that a model gives a common word after a pause or a cut."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from asr_runtime.pipeline.cleaning.tokens import Form, Token, Tokens, token_of
from asr_runtime.text.common_words import common_words
from asr_runtime.text.function_words import function_words
from asr_runtime.text.scripts import word_set
from asr_runtime.transcript import Word

PAUSE = 0.2  # Seconds.
# What follows these may be a quotation or a title, without its marks.
QUOTING = word_set(
    "say says said saying ask asks asked tell tells told thought replied answered cried shouted "
    "wrote called named titled entitled like"
)
# With no pause, only these are taken for slips. Many others are also bands, books or buttons.
NEVER_NAMES = word_set(
    "and but or because although which whether quite rather really very actually basically "
    "probably especially almost nearly usually also though whereas than of with were was is"
)
QUOTING_REACH = 4  # Words, as in "said to the man,".


def stray_capitals(tokens: Tokens, words: Sequence[Word], language: str) -> Iterator[Form]:
    small = function_words(language)
    for at in range(1, len(tokens)):
        before, token, after = tokens[at - 1], tokens[at], tokens[at + 1]
        if not _is_common(token, language) or token.opening or before.closing not in ("", ","):
            continue
        opens_name = tokens.runs_on(at) and after.bare[:1].isupper() and after.pieces[0] != "i"
        opens_name = opens_name and token.key not in small.coordinators | small.subordinators
        is_in_name = (
            not before.closing and before.bare.istitle() and not _is_common(before, language)
        )
        is_quoted = tokens.has_before(at, QUOTING, QUOTING_REACH if before.closing else 1)
        is_paused = words[at].start - words[at - 1].end >= PAUSE
        is_slip = token.key in NEVER_NAMES and before.key not in small.articles
        is_letter = len(token.bare) == 1 and not (tokens.runs_on(at) and after.bare.islower())
        is_meant = opens_name or is_in_name or is_quoted or is_letter
        opens_line = "\n" in words[at - 1].text + words[at].text
        if (is_paused or is_slip) and not (is_meant or opens_line):
            yield Form(at, at + 1, token.bare.lower())


def capitalised(word: Word) -> Word:
    """Unless it has a capital of its own, as "iPhone" does."""
    if not word.text.islower():
        return word
    return replace(word, text=re.sub(r"\w", lambda first: first[0].upper(), word.text, count=1))


def in_mid_sentence(word: Word, language: str) -> Word:
    is_stray = _is_common(token_of(word.text), language) and not word.text.startswith("\n")
    return replace(word, text=word.text.lower()) if is_stray else word


def _is_common(token: Token, language: str) -> bool:
    return token.bare == token.bare.capitalize() and token.key in common_words(language)
