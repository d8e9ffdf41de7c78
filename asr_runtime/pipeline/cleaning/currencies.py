"""Names a currency once, where a model writes "EUR €17 billion" or "$5 dollars"."""

from collections.abc import Iterator

from asr_runtime.pipeline.cleaning.tokens import Form, Tokens

# Each code's sign, and its words.
CURRENCIES = {
    "EUR": ("€", "euro", "euros"),
    "USD": ("$", "dollar", "dollars"),
    "GBP": ("£", "pound", "pounds"),
    "JPY": ("¥", "yen"),
    "INR": ("₹", "rupee", "rupees"),
}
SIGNS = {sign: names for sign, *names in CURRENCIES.values()}
LONGEST_AMOUNT = 12  # Words.


def codes_beside_signs(tokens: Tokens) -> Iterator[Form]:
    for at in range(len(tokens)):
        if tokens[at].bare in CURRENCIES and not tokens[at].closing and tokens[at + 1].is_number:
            (sign, *names), amount = CURRENCIES[tokens[at].bare], tokens[at + 1]
            is_named = not amount.opening and _word_after_amount(tokens, at + 1)[1] in names
            if amount.opening == sign or is_named:
                yield Form(at, at + 2, amount.opening + amount.bare)


def words_beside_signs(tokens: Tokens) -> Iterator[Form]:
    for at in range(len(tokens)):
        if (sign := tokens[at].opening[-1:]) in SIGNS and tokens[at].is_number:
            place, word = _word_after_amount(tokens, at)
            if tokens[place].bare == word == SIGNS[sign][-1]:  # Not "a £5 pound cake".
                yield Form(place - 1, place + 1, tokens[place - 1].bare)


def _word_after_amount(tokens: Tokens, start: int) -> tuple[int, str]:
    for at in range(start + 1, start + LONGEST_AMOUNT):
        if not tokens.runs_on(at - 1):
            break
        if not (tokens[at].is_number or tokens[at].key == "point"):
            return at, tokens[at].key
    return start, ""
