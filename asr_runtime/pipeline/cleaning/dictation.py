"""The marks and breaks that people say when they dictate."""

from functools import cache

from asr_runtime.pipeline.cleaning.titles import DETERMINERS
from asr_runtime.pipeline.cleaning.tokens import Token, token_of
from asr_runtime.text.function_words import function_words
from asr_runtime.text.matching import Match, PhraseTable, key_of
from asr_runtime.text.scripts import word_set

SPACE = "\u00a0"  # French sets one before some marks.
# What is written, and the ways to say it.
COMMANDS = {
    "en": {
        ".": "full stop, fullstop, period",
        ",": "comma",
        "?": "question mark",
        "!": "exclamation mark, exclamation point",
        ":": "colon",
        ";": "semicolon, semi colon",
        "\n": "new line, newline",
        "\n\n": "new paragraph",
        "(": "open bracket, open parenthesis, open paren",
        ")": "close bracket, close parenthesis, close paren",
        "\u201c": "open quote, open quotes",
        "\u201d": "close quote, close quotes, end quote",
    },
    "de": {
        ".": "Punkt",
        ",": "Komma",
        "?": "Fragezeichen",
        "!": "Ausrufezeichen, Ausrufungszeichen",
        ":": "Doppelpunkt",
        ";": "Semikolon, Strichpunkt",
        "\n": "neue Zeile",
        "\n\n": "neuer Absatz",
        "(": "Klammer auf",
        ")": "Klammer zu",
    },
    "fr": {
        ".": "point, point final",
        ",": "virgule",
        f"{SPACE}?": "point d'interrogation",
        f"{SPACE}!": "point d'exclamation",
        f"{SPACE}:": "deux points",
        f"{SPACE};": "point virgule",
        "\n": "à la ligne, nouvelle ligne",
        ".\n": "point à la ligne",
        "\n\n": "nouveau paragraphe",
        "(": "ouvrez la parenthèse, ouvrir la parenthèse",
        ")": "fermez la parenthèse, fermer la parenthèse",
    },
    "es": {
        ".": "punto, punto final, punto y seguido",
        ",": "coma",
        "?": "signo de interrogación, cerrar interrogación",
        "!": "signo de exclamación, cerrar exclamación",
        "\u00bf": "abrir interrogación",
        "\u00a1": "abrir exclamación",
        ":": "dos puntos",
        ";": "punto y coma",
        "\n": "nueva línea",
        "\n\n": "nuevo párrafo",
        ".\n\n": "punto y aparte",
        "(": "abrir paréntesis",
        ")": "cerrar paréntesis",
    },
}
# These are everyday words too, in their own language or in another.
AMBIGUOUS = {
    key_of(phrase)
    for phrase in (
        "period",
        "colon",
        "Punkt",
        "point",
        "deux points",
        "punto",
        "dos puntos",
        "coma",
    )
}
BEFORE_NOUNS = DETERMINERS - {"that", "this", "her", "no"} | word_set(
    "ein einen einem eine der den dem diesem diesen dieser kein "
    "un une le ce du au quel el ese este al del una en"
)
BEFORE_AMBIGUOUS = word_set(
    "trial time grace waiting notice long short difficult same wichtiger wichtigen guter guten "
    "letzter letzten bon même dernier premier buen mismo último primer que"
)
OF = word_set("of de du d del")
DIGITS = word_set(
    "null eins zwei drei vier fünf sechs sieben acht neun zehn zéro un deux trois quatre cinq six "
    "sept huit neuf dix cero uno dos tres cuatro cinco seis siete ocho nueve diez"
)
REACH = 40  # Characters on each side.


@cache
def commands(language: str | None) -> PhraseTable:
    """Those of every language count, since a lone command's language is often mistaken."""
    return PhraseTable(
        {
            phrase: written
            for code, table in COMMANDS.items()
            for written, phrases in table.items()
            for phrase in phrases.split(", ")
            if code == language or key_of(phrase) not in AMBIGUOUS
        }
    )


def is_meant(text: str, match: Match, language: str | None) -> bool:
    """Unlike those in "add a comma", "a long period of rain" and "drei Komma fünf"."""
    earlier = [*map(token_of, text[max(match.start - REACH, 0) : match.start].split()[-2:])]
    rest = text[match.end : match.end + REACH]
    before = earlier[-1] if earlier and not earlier[-1].closing else Token()
    after = token_of(rest.split()[0]) if rest[:1].isspace() and rest.split() else Token()
    is_letter = before.bare == "A" and len(earlier) > 1 and not earlier[0].closing
    if (before.key in BEFORE_NOUNS and not is_letter) or (after.bare in OF and match.value != ","):
        return False
    if match.value == "," and all(t.key in DIGITS or t.key.isdigit() for t in (before, after)):
        return language == "en"  # Elsewhere it is a decimal mark.
    if key_of(text[match.start : match.end]) not in AMBIGUOUS:
        return True
    if before.key in BEFORE_AMBIGUOUS:
        return False
    if match.value == "," or not after.bare.islower():
        return True
    # The sentence seems to go on, unless another command or a subject follows.
    following = next(commands(language).matches(rest.lstrip()), None)
    return bool(following and not following.start) or after.key in function_words(language).subjects
