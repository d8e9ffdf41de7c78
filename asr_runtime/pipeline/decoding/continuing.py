"""Where a live span's words meet those that have gone before: nothing lost, nothing twice."""

from asr_runtime.pipeline.decoding.digits import after_digits, digits_of, ends_in_number
from asr_runtime.text.scripts import ends_sentence, letters
from asr_runtime.text.words import (
    Words,
    capitalised,
    texts_of,
    with_case_of,
    without_marks,
    without_sentence_end,
)

EARLY = 0.08  # Seconds by which a model may time a word before its sound.


def new_words(words: Words, known: Words, cut: float, resumes: float) -> Words | None:
    """Those after the known ones, whose sound ends at the `cut`. Speech `resumes` after that."""
    if ends_in_number(known):  # One figure may run across the pause.
        return after_digits(digits_of(known), words)
    # Some models count a pause to the word before it, and some to the word after it.
    count = sum(w.start < cut - EARLY and w.end < max(resumes, 2 * cut - w.start) for w in words)
    # Around a pause the times are least exact, so the last known words mark the place if they can.
    ending = [*map(letters, texts_of(known[-2:]))]
    near = (at for at in (count, count - 1, count + 1, count - 2) if at >= len(ending))
    said = [*map(letters, texts_of(words))]
    count = next((at for at in near if said[at - len(ending) : at] == ending), count)
    before, new = words[:count], words[count:]
    if before and new and without_marks(before[-1]) != before[-1] and ends_sentence(known[-1].text):
        return capitalised(new[0]), *new[1:]  # It is too late to make that full stop a comma.
    return new


def begun_as(first: Words, checked: Words) -> Words:
    """In mid-sentence. The checker hears no context, so it begins anew, perhaps with an echo."""
    if not first[0].text.islower():
        return checked
    opening = [*map(letters, texts_of(checked[:2]))]
    opener, *rest = checked[opening[0] != letters(first[0].text) == opening[-1] :]
    return opener if opener.text.lstrip().startswith("I") else with_case_of(first[0], opener), *rest


def run_on(before: Words, after: Words) -> Words:
    """A number has no sentence's end in it."""
    if not ends_in_number(after[:1]):
        return (*before, *after)
    first = after[0]
    first = first._replace(text=first.text.lower()) if letters(first.text).isalpha() else first
    return (*before[:-1], *map(without_sentence_end, before[-1:]), first, *after[1:])
