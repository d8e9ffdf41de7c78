"""Segments that are cleaned as one run of words, since a phrase or a sentence runs across them."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from asr_runtime.text.scripts import separator
from asr_runtime.transcript import Segment, Word
from asr_runtime.transcript.words import has_own_words, spaced_words


class Passage:
    """Its segments have text, and none starts before the one before it ends."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments, self._own = segments, [spaced_words(each) for each in segments]
        self.words: list[Word] = []
        for first, *others in self._own:
            space = separator(self.words[-1].text, first.text) if self.words else ""
            self.words += [replace(first, text=space + first.text), *others]
        self._starts = [*accumulate((own[0].start for own in self._own[1:]), max)]

    def pauses(self, words: Sequence[Word]) -> set[int]:
        """The words with which a segment ends, other than the last."""
        owners = [*map(self._owner, words)]
        return {at for at in range(len(words) - 1) if owners[at] != owners[at + 1]}

    def segments(self, words: Sequence[Word]) -> list[Segment]:
        """With those words in place of its own. Each goes to the segment in which it starts."""
        if [*words] == self.words:
            return [*self._segments]
        groups = [(index, [*own]) for index, own in groupby(words, self._owner)]
        found = []
        for (index, own), following in zip(groups, [*groups[1:], None], strict=False):
            # It takes on the pause of any after it that have gone.
            last = self._segments[following[0] - 1 if following else -1]
            segment = replace(self._segments[index], ends_utterance=last.ends_utterance)
            own[0] = replace(own[0], text=own[0].text.lstrip(" "))
            found.append(segment if own == self._own[index] else _rewritten(segment, own))
        return found

    def _owner(self, word: Word) -> int:
        return bisect_right(self._starts, word.start)


def _rewritten(segment: Segment, words: list[Word]) -> Segment:
    text = "".join(word.text for word in words)
    if not has_own_words(segment):  # Its words' times were guesses.
        return replace(segment, text=text, words=())
    return replace(segment, start=words[0].start, end=words[-1].end, text=text, words=tuple(words))
