"""Joins names and codes that are spelt out in English, such as "B seven K two Q X"."""

import re
from collections.abc import Iterator
from string import ascii_uppercase

from asr_runtime.pipeline.cleaning.tokens import Form, Token, Tokens
from asr_runtime.text.numbers import DIGITS
from asr_runtime.text.scripts import word_set

LABELS = word_set(
    "code plate reference booking confirmation serial postcode id pin password licence "
    "license registration voucher passport spelt spelled spell spelling"
)
LETTER_NAMES = {"zed": "Z", "zee": "Z"}
# Only between two other signs, and where a label has announced a code or it is long.
SOUND_ALIKE = {"to": "2", "too": "2"}
# Only where a label has. Since they may well be words, the code is then doubtful.
GUESSES = {
    **{"for": "4", "ate": "8", "won": "1", "be": "B", "bee": "B", "see": "C", "sea": "C"},
    **{"gee": "G", "jay": "J", "kay": "K", "pea": "P", "queue": "Q", "cue": "Q", "are": "R"},
    **{"tea": "T", "you": "U", "ex": "X", "why": "Y", "said": "Z"},
}
SIGNS = re.compile(r"[A-Z\d]{1,4}|[A-Z\d](?:-[A-Z\d])+")
RANGE = re.compile(r"[A-Z]\d*2[A-Z]\d*")  # Perhaps "A to Z", or "B 7 to C 9".
NO_SIGNS = word_set("AM PM OK")
AFTER_A_CODE = word_set("and as at for in is on or with")  # After which "I" is no pronoun.
LABEL_REACH, FEWEST, LONG = 4, 3, 5  # In words.


def codes(tokens: Tokens, *, numerals: bool) -> Iterator[Form]:
    start = 0
    while start < len(tokens):
        is_announced = tokens.has_before(start, LABELS, LABEL_REACH)
        stop = _end_of_run(tokens, start, is_announced=is_announced)
        run = [tokens[at] for at in range(start, stop)]
        has_number_words = any(each.key in DIGITS and each.bare != "O" for each in run)
        if _is_code(run, is_announced=is_announced) and (numerals or not has_number_words):
            text = "".join(_signs(each) or (SOUND_ALIKE | GUESSES)[each.key] for each in run)
            is_range = any(each.key == "to" for each in run) and (
                tokens[start - 1].key == "from" or (RANGE.fullmatch(text) and not is_announced)
            )
            if not is_range:
                yield Form(start, stop, text, any(each.key in GUESSES for each in run))
        start = max(stop, start + 1)


def _signs(token: Token) -> str:
    if SIGNS.fullmatch(token.bare) and token.bare not in NO_SIGNS:
        return token.bare.replace("-", "")
    return str(DIGITS.get(token.key, LETTER_NAMES.get(token.key, "")))


def _end_of_run(tokens: Tokens, start: int, *, is_announced: bool) -> int:
    first = tokens[start]
    is_article = first.bare == "A" and not is_announced and not tokens[start - 1].key.isalpha()
    if not _signs(first) or is_article or first.key == "oh":
        return start
    stop = start + 1
    while tokens[stop - 1].closing in ("", "-", ",") and not tokens[stop].opening:
        token, following = tokens[stop], tokens[stop + 1]
        # A comma parts two codes, unless there is one after every sign or a word is misheard.
        is_inner_comma = is_announced and (first.closing == "," or token.key in GUESSES)
        if tokens[stop - 1].closing == "," and not is_inner_comma:
            break
        is_alike = token.key in SOUND_ALIKE or (is_announced and token.key in GUESSES)
        if (
            is_alike
            and tokens.runs_on(stop)
            and _signs(following)
            and not _is_pronoun(tokens, stop + 1)
        ):
            stop += 2
        elif _signs(token) and not _is_pronoun(tokens, stop):
            stop += 1
        else:
            break
    return stop


def _is_pronoun(tokens: Tokens, at: int) -> bool:
    following = tokens[at + 1]
    goes_on = tokens.runs_on(at) and following.key and following.key not in AFTER_A_CODE
    is_spelt = _signs(following) or (following.key in SOUND_ALIKE and _signs(tokens[at + 2]))
    return tokens[at].key in ("i", "one", "oh") and bool(goes_on) and not is_spelt


def _is_code(run: list[Token], *, is_announced: bool) -> bool:
    signs = [sign for each in run for sign in each.bare.split("-")]
    letters = [sign for sign in signs if len(sign) == 1 and sign.isalpha()]
    groups = sum(len(sign) > 1 and bool(SIGNS.fullmatch(sign)) for sign in signs)
    if len(signs) < FEWEST or not letters or 2 * groups >= len(signs):
        return False
    if len(letters) == len(signs):  # Not a stutter, nor "options A B C".
        return is_announced or (len({*letters}) > 1 and "".join(letters) not in ascii_uppercase)
    fewest = LONG if any(each.key in SOUND_ALIKE for each in run) else FEWEST + 1
    return is_announced or (len(letters) >= 2 and len(signs) >= fewest)
