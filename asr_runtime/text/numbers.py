"""English number words and their values. A function reads all the words it is given, or none."""

from collections.abc import Sequence

Said = Sequence[str]


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * at for at, word in enumerate(words.split())}


ONES = _numbered("one two three four five six seven eight nine", 1)
TEENS = _numbered(
    "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10
)
TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
BELOW_HUNDRED = ONES | TEENS | TENS
MILLIONS = {"trillion": 10**12, "billion": 10**9, "million": 10**6}
SCALES = MILLIONS | {"thousand": 1000, "hundred": 100}  # Largest first.
OH = ("oh", "o")
DIGITS = ONES | dict.fromkeys(("zero", "nought", *OH), 0)
REPEATS = {"double": 2, "triple": 3, "treble": 3}
ORDINALS = (
    _numbered(
        "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth", 1
    )
    | {f"{word}th": value for word, value in (TEENS | SCALES).items() if value > 12}
    | {f"{word[:-1]}ieth": value for word, value in TENS.items()}
)
DECADES = {f"{word[:-1]}ies": value for word, value in TENS.items()}
COUNTING = {*BELOW_HUNDRED, *SCALES, "zero", "nought"}
FRACTIONS = {f"{word}s" for word in ORDINALS if word != "second"} | {"half", "quarter", "quarters"}
# A number goes no further than one of these.
LAST = {*ORDINALS, *DECADES, *FRACTIONS, *(f"{word}s" for word in SCALES)}
NUMBER_WORDS = COUNTING | LAST


def cardinal(said: Said) -> int | None:
    if len(said) == 1 and said[0] in ("zero", "nought"):
        return 0
    return _positive(said)


def _positive(said: Said, limit: int = 10**15) -> int | None:
    word = next((word for word, scale in SCALES.items() if scale < limit and word in said), None)
    if not word:
        return below_hundred(said)
    at, scale = said.index(word), SCALES[word]
    count = _positive(said[:at], min(scale, 1000))
    rest, is_joined = said[at + 1 :], "and" in said[at + 1 : at + 2]
    remainder = _positive(rest[is_joined:], scale) if rest else 0
    if count is None or remainder is None:
        return None
    if word in MILLIONS and 0 < remainder < 1000 and not is_joined:
        return None  # "Two million five" may be two and a half.
    value = count * scale + remainder
    return value if value < limit else None


def below_hundred(said: Said) -> int | None:
    if len(said) == 2 and said[0] in TENS and said[1] in ONES:
        return TENS[said[0]] + ONES[said[1]]
    return BELOW_HUNDRED.get(said[0]) if len(said) == 1 else None


def ordinal(said: Said) -> int | None:
    """Below a hundred."""
    last = ORDINALS.get(said[-1], 100)
    if len(said) == 2 and said[0] in TENS and last < 10:
        return TENS[said[0]] + last
    return last if len(said) == 1 and last < 100 else None


def pair(said: Said) -> tuple[int, int] | None:
    """As years and times are said: "nineteen oh five" is (19, 5)."""
    if len(said) < 2 or said[0] not in BELOW_HUNDRED:
        return None
    if len(said) == 3 and said[1] in OH and said[2] in ONES:
        return BELOW_HUNDRED[said[0]], ONES[said[2]]
    second = below_hundred(said[1:])
    return (BELOW_HUNDRED[said[0]], second) if second and second >= 10 else None


def digits(said: Said) -> str | None:
    """Said one by one."""
    written, times = [], 1
    for word in said:
        if word in DIGITS:
            written.append(str(DIGITS[word]) * times)
            times = 1
        elif word in REPEATS and times == 1:
            times = REPEATS[word]
        else:
            return None
    return "".join(written) if written and times == 1 else None


def decimal(said: Said) -> str | None:
    at = said.index("point")
    whole = 0 if not at or (at == 1 and said[0] in OH) else cardinal(said[:at])
    places = digits(said[at + 1 :])
    return f"{whole:,}.{places}" if whole is not None and places else None
