"""Gives each word of a script its time."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from asr_runtime.pipeline.aligning.figures import signs_in
from asr_runtime.pipeline.aligning.forcing import forced
from asr_runtime.pipeline.aligning.gaps import Gap, Placed, length_of
from asr_runtime.pipeline.aligning.hearing import HeardWord
from asr_runtime.pipeline.aligning.matching import Side, match
from asr_runtime.pipeline.aligning.script import Script, sentence_starts
from asr_runtime.text.chinese import in_script
from asr_runtime.text.languages import SIMPLIFIED
from asr_runtime.text.scripts import ends_sentence, folded, is_spoken
from asr_runtime.transcript import TURN_PAUSE, Transcript, Word

USUAL_PACE = 0.07  # Seconds for a letter.
BREAK = 2  # What a gap saves in the match by beginning or ending where a sentence does.
FEW = 4  # Among more words than this, of which most are missing, the rest were found by chance.


class Placement(NamedTuple):
    words: list[list[Placed]]  # Each segment's.
    unwritten: list[Sequence[HeardWord]]  # Each stretch of speech that the text lacks.


def place(script: Script, heard: Sequence[HeardWord], recording: Transcript) -> Placement:
    texts = [text for own in script.words for text in own]
    edges = [*accumulate(map(len, script.words), initial=0)]
    inner = zip(edges, map(sentence_starts, script.words), strict=False)
    starts = {*edges, *(edge + at for edge, own in inner for at in own)}
    pairs = _shared_words(texts, starts, heard)
    letters = sum(length_of(texts[ours]) for ours, _ in pairs)
    seconds = sum(heard[theirs].end - heard[theirs].start for _, theirs in pairs)
    pace = (seconds + 1) / (letters + 1 / USUAL_PACE)
    dividers = {*edges} if script.is_timed else starts  # Where a segment will begin.

    placed: list[Placed] = []
    unwritten = []
    ends = (-1, -1), (len(texts), len(heard))
    for (before, heard_before), (after, heard_after) in pairwise([ends[0], *pairs, ends[1]]):
        last = [placed.pop()] if placed else []
        following = [_as_heard(texts[after], heard[heard_after])] if after < len(texts) else []
        own, speech = texts[before + 1 : after], heard[heard_before + 1 : heard_after]
        if own:
            cuts = [at for at in range(len(own) + 1) if before + 1 + at in dividers]
            head, tail = (cuts[0], len(own) - cuts[-1]) if cuts else (len(own), 0)
            start = last[0].word.end if last else 0.0
            end = following[0].word.start if following else recording.duration
            gap = Gap(own, speech, start, end, head, tail, pace, recording.language)
            filled, speech = gap.fill()
            placed += _checked(last, filled, following)
        else:
            placed += last + following
        unwritten.append(speech)
    return Placement([placed[first:last] for first, last in pairwise(edges)], unwritten)


def _checked(last: list[Placed], filled: list[Placed], following: list[Placed]) -> list[Placed]:
    first, stop = len(last), len(last) + len(filled)
    placed = forced([*last, *filled, *following], range(first, stop))
    placed[first:stop] = map(_sure_if_silent, _without_luck(placed[first:stop]))
    return placed


def _without_luck(placed: list[Placed]) -> list[Placed]:
    """Any passage shares a few words with another. Those at its edges may be its neighbours'."""
    doubts = [at for at, each in enumerate(placed) if each.word.doubtful]
    if len(placed) <= FEW or 2 * len(doubts) <= len(placed):
        return placed
    lost = (each.changed(doubtful=True) for each in placed[doubts[0] : doubts[-1]])
    return [*placed[: doubts[0]], *lost, *placed[doubts[-1] :]]


def _shared_words(
    texts: Sequence[str], starts: set[int], heard: Sequence[HeardWord]
) -> list[tuple[int, int]]:
    places = [at for at, word in enumerate(heard) if word.text]
    words = [heard[at] for at in places]
    pauses = (ends_sentence(a.text) or b.start - a.end >= TURN_PAUSE for a, b in pairwise(words))
    ours = Side(_keys(texts), [BREAK * (at in starts) for at in range(len(texts) + 1)])
    theirs = Side(_keys([w.text for w in words]), [BREAK * p for p in (True, *pauses, True)])
    return [(at, places[their_place]) for at, their_place in match(ours, theirs)]


def _keys(texts: Sequence[str]) -> list[str]:
    keys = [folded(text) + signs_in(text) for text in texts]  # "7%" is not the "7" of "7 percent".
    has_ideographs = any("\u4e00" <= key[:1] <= "\u9fff" for key in keys)
    return in_script(keys, SIMPLIFIED) if has_ideographs else keys


def _as_heard(text: str, heard: HeardWord) -> Placed:
    word = Word(text=text, start=heard.start, end=heard.end, probability=heard.probability)
    return Placed(word, heard.span, is_heard=True)


def _sure_if_silent(placed: Placed) -> Placed:
    """A row of stars or a note of music has no sound to be found."""
    return (
        placed if is_spoken(placed.word.text) else placed.changed(doubtful=False, alternative=None)
    )
