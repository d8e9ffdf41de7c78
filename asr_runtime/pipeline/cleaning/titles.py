"""Abbreviates English titles before names, and gives months and days their capitals."""

from collections.abc import Iterator

from asr_runtime.pipeline.cleaning.tokens import Form, Tokens
from asr_runtime.text.common_words import common_words
from asr_runtime.text.function_words import TABLES
from asr_runtime.text.scripts import word_set

TITLES = {
    **dict.fromkeys(("mister", "mr"), "Mr."),
    **dict.fromkeys(("missus", "missis", "misses", "mrs"), "Mrs."),
    **dict.fromkeys(("doctor", "dr"), "Dr."),
}
DETERMINERS = word_set("a an the my your his her our their this that no any every another which")
# Only after these, or a mark, is "misses" no verb.
BEFORE_MRS = TABLES["en"].prepositions | word_set(
    "dear old young poor good is was said says asked ask told tell met meet saw see call called "
    "thank thanks hello morning evening afternoon yes no but when if because"
)
CALENDAR = word_set(
    "january february april june july september october november december "
    "monday tuesday wednesday thursday friday saturday sunday"
)


def titles(tokens: Tokens) -> Iterator[Form]:
    for at in range(len(tokens)):
        token = tokens[at]
        if token.bare in CALENDAR:
            yield Form(at, at + 1, token.bare.title())
        elif token.key in TITLES and tokens.runs_on(at) and _is_title(tokens, at):
            yield Form(at, at + 1, TITLES[token.key])


def _is_title(tokens: Tokens, at: int) -> bool:
    token, name = tokens[at], tokens[at + 1]
    before = tokens[at - 1].key if tokens.runs_on(at - 1) else ""
    if name.key == "and" and tokens[at + 2].key in TITLES:  # "Mister and misses Lee".
        return TITLES[token.key] != "Mrs." and TITLES[tokens[at + 2].key] == "Mrs."
    is_name = name.bare[:1].isupper() and name.pieces[0] != "i" and name.key not in CALENDAR
    is_name = is_name and name.key not in common_words("en")
    if not is_name or (token.bare.isupper() and len(token.bare) > 1):
        return False
    if token.key == "misses":
        follows_mister = before == "and" and tokens[at - 2].key in TITLES
        ends_aside = not before and tokens.has_before(at, word_set("who which"), 6)
        return follows_mister or before in BEFORE_MRS or not (before or ends_aside)
    is_noun = token.key == "doctor" and token.bare.islower() and tokens.runs_on(at - 1)
    return not (
        is_noun
        and (before in DETERMINERS | {"family", "eye"} or tokens[at - 2].key in ("a", "the", "my"))
    )
