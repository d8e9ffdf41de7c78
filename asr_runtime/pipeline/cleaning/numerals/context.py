"""What the words around a number say about it."""

from asr_runtime.pipeline.cleaning.numerals.phrases import Phrase
from asr_runtime.text.scripts import word_set

CURRENCIES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}  # Pounds are weights too.
POSSESSIVES = word_set("my your his her its our their")
MEASURES = word_set(
    "dollar euro pound cent minute hour day week month year inch foot yard mile metre meter "
    "kilometre kilometer gram kilo ton ounce gallon litre liter acre degree page word point story "
    "storey bedroom room seat man person piece star bit volt watt"
)
# A number counts none of these. The empty word is the end of a clause.
FUNCTION_WORDS = {""} | word_set(
    "a an the this that and or but so as at by for from in on to with until through when because "
    "if is was has had will would i we you he she it they there his its please"
)
PLURALS = word_set("people men women children feet percent per grand of")


def counts_something(phrase: Phrase) -> bool:
    following = phrase.after()
    is_plural = following.endswith("s") and "'" not in following
    return following in PLURALS or (is_plural and following not in FUNCTION_WORDS)
