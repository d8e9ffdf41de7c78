"""Common words that are hardly ever names, and so have a capital only to open a sentence."""

from functools import lru_cache

from asr_runtime.text.function_words import function_words
from asr_runtime.text.scripts import word_set

ENGLISH = word_set(
    "that there here it you me him her us them so then than what how why whose whom all any some "
    "each every either neither both few many much more most less other another such no none nobody "
    "nothing something anything everything someone anyone everyone somebody everybody yes yeah "
    "okay do does did done doing been being having go goes going gone went get gets getting got "
    "make makes making made take takes taking took taken come comes coming came give gives gave "
    "given see saw seen know knows knew known think thinks thinking thought say says saying said "
    "tell told want wants wanted need needs needed like likes liked look looks looking looked use "
    "used using try trying tried keep kept let put find found seem seems seemed mean means meant "
    "quite rather really just only even also too again already always never often sometimes "
    "usually almost nearly maybe perhaps probably possibly actually basically especially exactly "
    "certainly definitely obviously simply completely totally fairly pretty slightly mostly still "
    "yet now soon later today tomorrow yesterday once twice ever else however therefore otherwise "
    "instead anyway meanwhile together away back down up out well very enough please sorry thanks "
    "good better bad worse big bigger small smaller large different same similar several able sure "
    "easy difficult important possible nice lots lot kind sort thing things people including "
    "one two three four five six seven eight nine ten uh um oh "
    "it's that's there's here's what's let's he's she's we're we've we'll we'd you're you've "
    "you'll you'd they're they've they'll they'd isn't aren't wasn't weren't don't doesn't didn't "
    "can't couldn't won't wouldn't shouldn't hasn't haven't hadn't"
)
NAMES_TOO = word_set("i im ive may will lei ihre")


@lru_cache(128)
def common_words(language: str) -> frozenset[str]:
    small = frozenset().union(*function_words(language))
    return (small | ENGLISH) - NAMES_TOO if language == "en" else small - NAMES_TOO
