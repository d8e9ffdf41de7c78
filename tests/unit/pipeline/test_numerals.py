import random
import re
import time
from dataclasses import dataclass

import pytest

from asr_runtime import Word
from asr_runtime.pipeline.cleaning.numerals import with_numerals

CONVERTED = """
twenty one-dollar bills | 20 one-dollar bills
point five percent | 0.5%
dial double five oh one | dial 5501
four five five oh one | 45501
In twenty twenty one, it cost one hundred thirty five dollars. | In 2021, it cost $135.
up twelve point five per cent | up 12.5%
two point five million dollars | $2.5 million
five dollars and five cents | $5.05
a hundred and fifty euros | €150
a twenty dollar bill | a $20 bill
one dollar, or five cents | $1, or 5 cents
twelve pounds | 12 pounds
five to ten percent | 5 to 10%
fifty to one hundred people | 50 to 100 people
fifty thousand or one hundred thousand | 50,000 or 100,000
twenty, thirty, forty | 20, 30, 40
the first twenty people | the first 20 people
Oh, twenty people came. | Oh, 20 people came.
He said "twenty-five". | He said "25".
the twenty-first of May, nineteen oh five | the 21st of May, 1905
june thirteenth eighteen sixty three | june 13th 1863
June 5th, twenty twenty | June 5th, 2020
from nineteen ninety to nineteen ninety five | from 1990 to 1995
in two thousand and five | in 2005
the nineteen eighties | the 1980s
the twenty first century | the 21st century
at one oh one pm or eleven fifteen a.m. | at 1:01 pm or 11:15 a.m.
nine to five pm | 9 to 5 pm
at ten thirty in the morning | at 10:30 in the morning
five o'clock | 5 o'clock
seven one five, one three nine, zero seven eight seven. | 715, 139, 0787.
seven zero zero, uh, two three | 700, uh, 23
five-five-five one-two-one-two | 555 1212
room one oh one | room 101
code four five six, one man said | code 456, one man said
"""
UNCHANGED = """
it costs nineteen ninety nine
reduced from nineteen ninety nine
the shares rose from eighteen twenty to nineteen forty
nine ninety nine
thirteen oh one
twenty thirty people came
in twenty thirty minutes
up by twenty thirty percent
I'll be there in fifteen twenty.
by ten thirty
at nine oh five
which one am I
the one am I right
twenty one dollar bills
a twenty one-year-old
twenty five year olds
two dollar stores
at that point five percent left
at one point five percent left
at one point two of us left
two to three hundred
twenty to thirty thousand
twenty, thirty thousand
ten or maybe twenty million
ten to twenty dollars
2 to three thousand
between one hundred and fifty
between two hundred and three hundred
one thousand, two hundred
one hundred and, uh, twenty dollars
I paid two hundred and one of them broke
two million five
five dollars fifty
a dollar fifty
twelve and a half percent
twelve and three quarters
half a million dollars
a few hundred and fifty
a hundred and twenty page book
a thirty second call
the thirty second call
the twenty first graders
twenty four seven
fifty-fifty
half past ten
nine or ten
one two three go
three, two, one
two, four, six, eight
two three days
one one one of them
Oh five five five
four five five oh wait
one eight hundred five five five
one of them
no one
a hundred times
first
second thoughts
one or two
the twenties
my two cents
the Ten Commandments
the eleventh hour
you may first ask
In May first responders came.
It was $135 in 2021.
"""
NAMES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
NAME = dict(zip([*range(20), *range(20, 100, 10)], NAMES.split(), strict=True))
SCALES = {"billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}


def words_of(text):
    return [Word(start=at, end=at + 1, text=f" {word}") for at, word in enumerate(text.split())]


def written(text):
    return "".join(word.text for word in with_numerals(words_of(text))[0]).strip()


def spelled(number, rng):
    for word, scale in SCALES.items():
        if number >= scale:
            count, rest = divmod(number, scale)
            has_and = rest < 1000 < scale or (rest < 100 and rng.random() < 0.5)
            tail = f"{' and' * has_and} {spelled(rest, rng)}" if rest else ""
            return f"{spelled(count, rng)} {word}{tail}"
    if number < 20:
        return NAME[number]
    return NAME[number // 10 * 10] + (rng.choice(" -") + NAME[number % 10] if number % 10 else "")


def in_halves(first, second, rng):
    return f"{spelled(first, rng)} {'oh ' * (second < 10)}{spelled(second, rng)}"


def one_by_one(digits, rng):
    said = " ".join(rng.choice(["zero", "oh"]) if d == "0" else NAME[int(d)] for d in digits)
    return re.sub(r"\b(\w+) \1\b", lambda twice: rng.choice([twice[0], f"double {twice[1]}"]), said)


@pytest.mark.parametrize("row", CONVERTED.strip().splitlines())
def test_what_has_one_reading_is_converted(row):
    said, wanted = row.split(" | ")
    assert written(said) == wanted
    assert written(wanted) == wanted


@pytest.mark.parametrize("said", UNCHANGED.strip().splitlines())
def test_prose_and_what_is_in_doubt_stay_in_words(said):
    assert written(said) == said


def test_amounts_come_back_from_words():
    rng = random.Random(0)
    frames = [("We sold {} copies.", "{}"), ("It was {} dollars, I think.", "${}")]
    for _ in range(3000):
        number = rng.randrange(10, 10 ** rng.randint(2, 11))
        number = round(number, -rng.randrange(len(str(number))))
        frame, form = rng.choice(frames)
        pattern = re.escape(frame.replace(" dollars", "").format(form.format("N")))
        text = written(frame.format(spelled(number, rng)))
        match = re.fullmatch(pattern.replace("N", r"([\d,]+) ?([mb]illion)?"), text)
        assert match, text
        assert int(match[1].replace(",", "")) * SCALES.get(match[2], 1) == number


def test_years_times_decimals_and_digits_come_back_from_words():
    rng = random.Random(0)
    for _ in range(1000):
        century, rest = rng.randint(19, 20), rng.randint(1, 99)
        hour, minutes = rng.randint(1, 12), rng.randint(1, 59)
        whole, places = rng.randrange(1000), str(rng.randrange(1000))
        groups = [f"{rng.randrange(10**4):04}" for _ in range(rng.randint(1, 4))]
        said = (
            f"In {in_halves(century, rest, rng)} we met at {in_halves(hour, minutes, rng)} pm. "
            f"It grew {spelled(whole, rng)} point {one_by_one(places, rng)} percent. "
            f"My number is {', '.join(one_by_one(group, rng) for group in groups)}."
        )
        assert written(said) == (
            f"In {century}{rest:02} we met at {hour}:{minutes:02} pm. "
            f"It grew {whole}.{places}%. My number is {', '.join(groups)}."
        )


def test_any_words_keep_their_order_and_their_times():
    rng = random.Random(0)
    vocabulary = f"{CONVERTED} {UNCHANGED} ... - '".split()
    for _ in range(3000):
        words = words_of(" ".join(rng.choices(vocabulary, k=12)))
        result, _ = with_numerals(words)
        assert [0, *(word.end for word in result)] == [*(word.start for word in result), 12]
        assert all(word.text.strip() for word in result)


def test_a_figure_is_as_unsure_as_its_least_sure_word():
    @dataclass(frozen=True, kw_only=True)
    class Marked(Word):
        is_marked: bool = False

    words = [
        Marked(start=0, end=1, text="twenty"),
        Marked(start=1, end=2, text=" five", probability=0.25, is_marked=True),
        Marked(start=2, end=3, text=" million"),
        Marked(start=3, end=4, text=" dollars.", probability=0.5),
    ]
    assert with_numerals(words)[0] == [
        Marked(start=0, end=2, text="$25", probability=0.25, is_marked=True),
        Marked(start=2, end=4, text=" million.", probability=0.5),
    ]


@pytest.mark.parametrize("unit", ["five ", "five, ", "twenty to ", "one hundred and ", "oh, "])
@pytest.mark.usefixtures("no_collector")
def test_time_is_linear(unit):
    """The collector's pass over what other tests have left can take longer than the work."""

    def seconds(count):
        words, start = words_of(unit * count), time.thread_time()
        with_numerals(words)
        return time.thread_time() - start

    tick = 0.016  # Of Windows' clock.
    assert seconds(16_000) < 4 * 16 * (seconds(1000) + tick)
