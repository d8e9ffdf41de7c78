"""Decides on neighbouring numbers together, since one can change what the next means."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from asr_runtime.pipeline.cleaning.numerals import dates
from asr_runtime.pipeline.cleaning.numerals.amounts import Amount, amount, with_cents
from asr_runtime.pipeline.cleaning.numerals.context import CURRENCIES, FUNCTION_WORDS
from asr_runtime.pipeline.cleaning.numerals.digit_strings import digit_string, is_exclamation
from asr_runtime.pipeline.cleaning.numerals.phrases import Phrase
from asr_runtime.pipeline.cleaning.tokens import Form
from asr_runtime.text import numbers
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import word_set

RANGES = word_set("to or and through till until")
LINKS = RANGES | word_set("in out of by past foot feet point maybe perhaps even about like")
# Only beside a word of a range, as in "up to" and "to as many as".
WIDER_LINKS = word_set("up down over around almost nearly possibly all the way as much many high")
LONGEST_LINK = 5  # Words.


def figures_for(phrases: Iterable[Phrase], settled: int, years: Collection[int]) -> Iterator[Form]:
    """The first `settled` words have been written already, and those years stand in figures."""
    for series in _series(phrases):
        marked = _dates(series, years) | _digit_strings(series, settled)
        for is_marked, places in groupby(range(len(series)), marked.__contains__):
            if is_marked:
                yield from (figure for at in places for figure in marked[at])
            else:
                yield from _amounts([series[at] for at in places])


def _series(phrases: Iterable[Phrase]) -> Iterator[list[Phrase]]:
    """Ranges, lists, and numbers that a hesitation or a comma has broken."""
    series: list[Phrase] = []
    for phrase in phrases:
        if series and not _is_linked(series[-1], phrase):
            yield series
            series = []
        series.append(phrase)
    if series:
        yield series


def _is_linked(left: Phrase, right: Phrase) -> bool:
    if right.start - left.stop > LONGEST_LINK:
        return False
    if right.said[0] == "point" and right.start == left.stop:  # A model's full stop may split it.
        return True
    marks = (left.token(at).closing for at in range(left.stop - 1, right.start))
    if any(mark.endswith((".", "?", "!")) and not mark.endswith("..") for mark in marks):
        return False
    link = _link(left, right)
    if left.after() in CURRENCIES:  # "Five dollars fifty", "five dollars and ten cents".
        is_part = link[1:] == [] and bool(left.after(2))
        return is_part or (link[1:] == ["and"] and right.after() in ("cent", "cents"))
    if {*link} & WIDER_LINKS and not {*link} & RANGES:
        return False
    return all(not word or word in LINKS | WIDER_LINKS or may_be_filler(word) for word in link)


def _link(left: Phrase, right: Phrase) -> list[str]:
    return [left.token(at).key for at in range(left.stop, right.start)]


def _dates(series: Sequence[Phrase], years: Collection[int]) -> dict[int, list[Form]]:
    """And times, and ordinals. A date marks the year after it."""
    found: dict[int, list[Form]] = {}
    follows_date = False
    for at, phrase in enumerate(series):
        follows_date = follows_date or (at > 0 and dates.is_written_date(series[at - 1]))
        date = dates.day(phrase) or dates.year(phrase, years, follows_date=follows_date)
        if text := dates.clock(phrase) or date or dates.rank(phrase):
            found[at] = [phrase.figure(text)]
        follows_date = bool(date)
    for at, (left, right) in enumerate(pairwise(series)):
        is_range = RANGES.intersection(_link(left, right))
        if is_range and dates.may_be_hours(left, right):
            found = {place: own for place, own in found.items() if place not in (at, at + 1)}
        hour = numbers.below_hundred(left.said)
        if hour and dates.clock(right) and is_range:
            found[at] = [left.figure(str(hour))]  # "Nine to five pm".
    return found


def _digit_strings(series: Sequence[Phrase], settled: int) -> dict[int, list[Form]]:
    runs: list[list[int]] = []
    for at, phrase in enumerate(series):
        if not numbers.digits(phrase.said) or dates.clock(phrase):
            continue
        if len(phrase.said) == 1 and phrase.after() not in FUNCTION_WORDS:
            continue  # "Four five five, one of them said".
        link = _link(series[at - 1], phrase) if at else []
        if runs and runs[-1][-1] == at - 1 and all(map(may_be_filler, link)):
            runs[-1].append(at)
        elif not is_exclamation(phrase):
            runs.append([at])
    found: dict[int, list[Form]] = {}
    for run in runs:
        groups = [series[at] for at in run]
        if groups[0].start < settled and not digit_string(groups[:1]):
            continue  # It began in words.
        if figures := digit_string(groups):
            found |= {at: [] for at in run} | {run[0]: figures}
    return found


def _amounts(series: Sequence[Phrase]) -> list[Form]:
    """All of them or none, so that "two to three hundred" is never "two to 300"."""
    series = [phrase for phrase in series if not _is_aside(phrase)]
    read = [(phrase, amount(phrase)) for phrase in series if not _is_written(phrase)]
    amounts = {phrase.start: found for phrase, found in read if found}
    if not amounts or len(amounts) < len(read):
        return []
    for left, right in pairwise(series):
        first, second = amounts.get(left.start), amounts.get(right.start)
        if first and second and first.unit in CURRENCIES.values():
            if second.unit != "cents" or not (whole := with_cents(first, second)):
                return []
            amounts[left.start] = whole
            del amounts[right.start]
        elif _may_share_words(left, right, first, second):
            return []
    found = list(amounts.values())
    is_range_of_shares = found[-1].unit == "%" and all(
        RANGES.intersection(_link(*pair)) for pair in pairwise(series)
    )
    if any(each.is_small for each in found) and not is_range_of_shares:
        return []
    return [figure for each in found for figure in each.figures]


def _may_share_words(
    left: Phrase, right: Phrase, first: Amount | None, second: Amount | None
) -> bool:
    link = _link(left, right)
    if "point" in (*link, right.said[0]) and not {*link} & RANGES:
        return True
    if "point" in link or any(map(may_be_filler, link)):
        return True
    if link in ([], ["and"]) and numbers.cardinal((*left.said, *link, *right.said)):
        return True  # "One thousand, two hundred".
    if not second:
        return False
    if first and second.unit in CURRENCIES.values():
        return True  # "Ten to twenty dollars" is not "10 to $20".
    scale = max(numbers.SCALES.get(word, 0) for word in right.said)
    return second.value >= 1000 and (not first or first.value < scale)  # "Ten or twenty thousand".


def _is_aside(phrase: Phrase) -> bool:
    """As in "oh, twenty" and "the first twenty"."""
    return is_exclamation(phrase) or (len(phrase.said) == 1 and phrase.said[0] in numbers.ORDINALS)


def _is_written(phrase: Phrase) -> bool:
    return len(phrase.said) == 1 and phrase.said[0][0].isdigit()
