"""The small words of the commonest languages, by what they do in a sentence."""

from functools import lru_cache
from typing import NamedTuple

from asr_runtime.text.scripts import word_set


class FunctionWords(NamedTuple):
    articles: frozenset[str]
    prepositions: frozenset[str]
    coordinators: frozenset[str]
    subordinators: frozenset[str]
    subjects: frozenset[str]  # Without their apostrophes.
    leaning: frozenset[str]  # Others that belong with the word after them.


def _table(*kinds: str) -> FunctionWords:
    return FunctionWords(*map(word_set, kinds))


TABLES = {
    "en": _table(
        "a an the",
        "about above across after against along among around as at before behind below beneath "
        "beside between beyond by despite during for from in inside into near of off on onto over "
        "per than through throughout to toward towards under until upon via with within without",
        "and or nor",
        "but because since although though while when where which who if unless whether",
        "i we he she they im ive youre theyre weve",
        "this these those my your his our their its very not am is are was were be has have had "
        "will would can could shall should may might must",
    ),
    "de": _table(
        "der die das den dem des ein eine einen einem einer eines",
        "ab am an ans auf aus außer bei beim bis durch für gegen hinter im in ins mit nach neben "
        "ohne seit trotz über um unter vom von vor während wegen zu zum zur zwischen",
        "und oder",
        "aber dass weil wenn als ob obwohl sondern denn",
        "ich wir er",
        "mein meine dein deine sein seine ihre unser unsere kein keine diese dieser dieses sehr",
    ),
    "fr": _table(
        "le la les l un une des du au aux",
        "à après avant avec chez contre d dans de depuis dès en entre jusqu par parmi pendant pour "
        "sans selon sous sur vers",
        "et ou ni",
        "mais que qui parce quand si lorsque dont où car",
        "je tu il elle on nous ils elles",
        "ce cet cette ces mon ma mes son sa ses notre nos votre vos leur leurs ne se très est sont",
    ),
    "es": _table(
        "el la los las un una unos unas al del lo",
        "a ante bajo con contra de desde durante en entre hacia hasta mediante para por según sin "
        "sobre tras",
        "y e o u ni",
        "pero que porque cuando si aunque donde mientras",
        "yo nosotros ellos",
        "mi mis tu su sus este esta estos estas nuestro nuestra se no muy es son ha han",
    ),
    "pt": _table(
        "o a os as um uma uns umas",
        "à às ao aos após até com contra da das de desde do dos durante em entre na nas no nos num "
        "numa para pela pelas pelo pelos por sem sob sobre",
        "e ou nem",
        "mas que porque quando se embora onde enquanto",
        "eu nós ele ela eles",
        "meu minha seu sua seus suas este esta esse essa nosso nossa não muito é são",
    ),
    "it": _table(
        "il lo la i gli le un uno una",
        "a ai al alla alle con da dal dalla degli dei del della delle di fra in nei nel nella per "
        "senza su sul sulla tra",
        "e ed o",
        "ma che perché quando se mentre dove",
        "io noi lui lei",
        "mio mia suo sua questo questa non molto è sono ha",
    ),
    "nl": _table(
        "de het een",
        "aan bij door in met na naar om onder op over te tegen tot tussen uit van voor zonder",
        "en of",
        "maar dat omdat als terwijl hoewel",
        "ik wij we hij",
        "mijn zijn onze hun deze dit geen zeer",
    ),
}
MONTHS = word_set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec januar februar märz mai juni juli oktober "
    "dezember janvier février mars avril juin juillet août septembre octobre novembre décembre "
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre "
    "janeiro fevereiro março maio junho julho setembro outubro novembro dezembro"
)


@lru_cache(128)
def function_words(language: str | None) -> FunctionWords:
    """Where the language is not known, those of them all."""
    if language is None:
        return FunctionWords(
            *(frozenset().union(*kind) for kind in zip(*TABLES.values(), strict=True))
        )
    return TABLES.get(language) or _table(*[""] * len(FunctionWords._fields))
