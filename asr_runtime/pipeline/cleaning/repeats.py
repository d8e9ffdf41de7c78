"""Drops stutters, such as "the the" and "I think I think". The last of the copies stays."""

from collections.abc import Sequence
from dataclasses import replace

from asr_runtime.pipeline.cleaning.capitals import capitalised
from asr_runtime.pipeline.cleaning.tokens import Tokens
from asr_runtime.text.common_words import common_words
from asr_runtime.text.function_words import function_words
from asr_runtime.text.scripts import UNSPACED, word_set
from asr_runtime.transcript import Word

LONGEST = 4  # Words in a phrase that is said again.
# Said twice, these are grammar, emphasis or an expression.
MEANT = word_set(
    "had that do her very really so too much many far long way big little tiny great good bad old "
    "ever never again quite well now there no yes yeah okay ok please bye ha oh blah knock night "
    "hush win mahi chop tut hear come dot double "
    "die der das den sie sehr ja nein nous vous très oui non si sí muy muito não sim molto "
    "dat je ze heel zijn"
)
# These may close one clause and open the next, unless a clause has only just begun.
PRONOUNS = word_set("you it this is was")
PARTICLES = word_set("in on off up out over for")
BEFORE_PARTICLES = word_set(
    "log logged sign signed check checked come came turn turned switch switched go goes going went "
    "move moved hand handed put it them looking waiting asked asking"
)
OPENERS = word_set("and but so or if when because that well uh um think like")


def without_repeats(words: Sequence[Word], language: str | None) -> list[Word]:
    tokens, kept, at = Tokens(word.text for word in words), list[Word](), 0
    first: Word | None = None  # Of the copies that have been dropped.
    while at < len(words):
        size = next((n for n in range(1, LONGEST + 1) if _is_stutter(tokens, at, n, language)), 0)
        if size:
            first, at = first or words[at], at + size
            continue
        kept.append(_in_place_of(first, words[at]) if first else words[at])
        first, at = None, at + 1
    return kept


def _is_stutter(tokens: Tokens, start: int, size: int, language: str | None) -> bool:
    copy = [tokens[at] for at in range(start, start + size)]
    if any(each.key != tokens[at].key for at, each in enumerate(copy, start + size)):
        return False
    is_spelt = size == 1 and len(copy[0].key) == 1 and _is_beside_a_letter(tokens, start)
    if is_spelt or any(not t.key or t.is_number or UNSPACED.match(t.key) for t in copy):
        return False
    inner = [*range(start, start + size - 1), *range(start + size, start + 2 * size - 1)]
    mark, again = copy[-1].closing, tokens[start + size]
    if mark.strip(",-\u2013\u2014") not in ("", "...", "\u2026") or again.opening:
        return False
    if not all(map(tokens.runs_on, inner)):
        return False
    is_common = all(each.key in common_words(language or "en") or each.key == "i" for each in copy)
    is_name = again.bare.istitle() and not (again.pieces[0] == "i" or is_common)
    # A comma and a mark after the second make it a refrain: "I know, I know."
    is_refrain = mark == "," and (not is_common or not tokens.runs_on(start + 2 * size - 1))
    if is_name or is_refrain:
        return False
    if size > 1:  # Not "again and again and again".
        links = function_words(language).coordinators | {"by", "after"}
        is_chain = (
            copy[0].key == tokens[start + 2 * size].key or copy[-1].key == tokens[start - 1].key
        )
        return not (is_chain and links & {each.key for each in copy})
    before = tokens[start - 1].key if tokens.runs_on(start - 1) else ""
    if again.key in PRONOUNS:
        is_verb = again.key in ("is", "was") and not tokens.has_before(start, word_set("what"), 3)
        return is_verb or not before or before in OPENERS or before == again.key
    return again.key not in MEANT and not (again.key in PARTICLES and before in BEFORE_PARTICLES)


def _is_beside_a_letter(tokens: Tokens, at: int) -> bool:
    is_word = tokens[at].key in "iayeo"
    others = (tokens[at - 1], tokens[at + 2])
    return not is_word or any(len(t.key) == 1 and t.key != tokens[at].key for t in others)


def _in_place_of(first: Word, word: Word) -> Word:
    """With the first copy's space, opening marks and capital."""
    bare = first.text.lstrip().lstrip("\"'(\u201c\u2018\u00ab\u00bf\u00a1")
    word = replace(word, text=first.text[: len(first.text) - len(bare)] + word.text.lstrip())
    return capitalised(word) if bare[:1].isupper() else word
