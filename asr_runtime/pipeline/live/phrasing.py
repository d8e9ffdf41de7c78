"""Words that show whether a speaker has finished. Other languages have only their punctuation."""

import re

from asr_runtime.text.scripts import word_set

# No sentence ends with these articles, possessives, conjunctions and prepositions.
LEANING = {
    "en": word_set("a an the my your our their and or but because if than whether although unless"),
    "de": word_set("eine einem einer dem und oder aber weil dass wenn ob im zum zur vom beim für"),
    "es": word_set("el la los las un una y o pero porque que de del al en con para por su sus"),
    "fr": word_set("le la les des mon ma mes votre et ou mais que de du au aux à dans sur chez"),
    "it": word_set("il lo la gli un e o ma che di del della al alla nel con per"),
    "nl": word_set("de en of omdat als mijn uw"),
    "pt": word_set("o os as e ou mas que de do da em na com para por"),
}
# A few English sentences end with these, so the model's full stop decides.
MAY_LEAN = word_set(
    "of to for with from at in on by about into as like that which who when where while so then "
    "i we he she they his its is are was were am be been have has had will would can could should "
    "im ive thats theres just very some any well"
)
# These are matched against the letters of whole words, with spaces between them.
ANSWERS = re.compile(
    r"(?:(?:yes|yeah|yep|no|nope|sure|correct|exactly|please|thanks|thank you|bye|goodbye"
    r"|mmhmm|mhm|uhhuh|(?:thats|that is) (?:right|correct|all|it))(?: |$))+"
)
# What a caller wants usually comes after it.
GREETING = re.compile(
    r"(?:hi|hello|hey|good (?:morning|afternoon|evening))(?: there)?"
    r"(?P<introduction>(?: this is(?: \w+){1,5})?(?: my name(?:s| is)(?: \w+){1,3})?)"
)
MISHEARD_TO = re.compile(r"(?<!\bme)(?<!\byou) too$")  # Before a pause, the two sound alike.
