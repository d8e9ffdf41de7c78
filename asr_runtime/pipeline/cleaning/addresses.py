"""Writes web and e-mail addresses that are said in English."""

import re
from collections.abc import Iterator

from asr_runtime.pipeline.cleaning.titles import DETERMINERS
from asr_runtime.pipeline.cleaning.tokens import Form, Tokens
from asr_runtime.text.common_words import common_words
from asr_runtime.text.function_words import TABLES
from asr_runtime.text.scripts import word_set

# Others, such as "in" and "it", count only after one of these.
ENDINGS = word_set(
    "com org net edu gov io co ai app dev info biz tv uk eu de fr es nl ca au nz ch ie jp cn ac"
)
JOINERS = {"dot": ".", "dash": "-", "hyphen": "-", "underscore": "_"}
NO_NAMES = (
    DETERMINERS | TABLES["en"].prepositions | word_set("and or is us me him them it you polka")
)
AFTER_DOT_COM = word_set("bubble boom bust crash era days company companies startup startups")
OF_MAIL = word_set("email e-mail emails mail mailed emailed address write send reach contact")
BEFORE_MAILBOX = word_set("is it's that's to at email e-mail mail address contact")
NAME = re.compile(r"[a-z0-9]+(?:[._@-][a-z0-9]+)*")
MAIL_REACH = 8  # Words.


def addresses(tokens: Tokens) -> Iterator[Form]:
    at = 0
    while at < len(tokens):
        stop, text = _name(tokens, at)
        if tokens[stop].key == "at" and _is_mailbox(tokens, at, stop):
            end, host = _name(tokens, stop + 1)
            if "@" not in text + host and _is_host(tokens, host, stop + 1, end):
                stop, text = end, f"{text}@{host}"
        if _is_host(tokens, text, at, stop):
            while tokens[stop].key == "slash" and _goes_on(tokens, stop):
                stop, page = _name(tokens, stop + 1)
                text += f"/{page}"
            if stop > at + 1:
                yield Form(at, stop, text)
        at = stop


def _name(tokens: Tokens, start: int) -> tuple[int, str]:
    """Where the words end that spoken dots and dashes join, and what they spell."""
    stop, text = start + 1, tokens[start].key
    if [tokens[start + ahead].key for ahead in range(4)] == ["w", "w", "w", "dot"]:
        stop, text = start + 3, "www"
    while tokens[stop].key in JOINERS and _goes_on(tokens, stop):
        if text in NO_NAMES and tokens[stop].key == "dot":  # As in "on the dot".
            break
        stop, text = stop + 2, text + JOINERS[tokens[stop].key] + tokens[stop + 1].key
    return stop, text


def _goes_on(tokens: Tokens, joiner: int) -> bool:
    is_unbroken = tokens.runs_on(joiner - 1) and tokens.runs_on(joiner)
    return is_unbroken and bool(NAME.fullmatch(tokens[joiner + 1].key))


def _is_host(tokens: Tokens, text: str, start: int, stop: int) -> bool:
    *names, ending = text.split(".")
    if not (names and NAME.fullmatch(text)):
        return False
    following = tokens[stop].key if tokens.runs_on(stop - 1) else ""
    # As in "a former dot com millionaire".
    is_noun = bool(following) and following not in common_words("en")
    is_before_noun = tokens[start - 1].key in DETERMINERS and is_noun
    if stop == start + 3 and (following in AFTER_DOT_COM or (is_before_noun and len(names) == 1)):
        return False
    has_country = len(ending) == 2 and (names[0] == "www" or names[-1] in ENDINGS)
    return ending in ENDINGS or (has_country and len(names) > 1)


def _is_mailbox(tokens: Tokens, start: int, stop: int) -> bool:
    """Unlike the "forms" of "find the forms at example.com"."""
    if not _goes_on(tokens, stop) or tokens[start].key in NO_NAMES:
        return False
    is_introduced = tokens[start - 1].key in BEFORE_MAILBOX and tokens[
        start
    ].key not in common_words("en")
    is_dotted = stop > start + 1 or "." in tokens[start].key
    return is_dotted or (is_introduced and tokens.has_before(start, OF_MAIL, MAIL_REACH))
