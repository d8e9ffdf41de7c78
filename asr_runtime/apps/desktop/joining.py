"""What to paste for each dictation, so that it goes on from the one before."""

from asr_runtime.text.scripts import separator
from asr_runtime.text.words import MARKS
from asr_runtime.transcript.writers.text import one_line

CLOSING = (*MARKS, *")\u201d\u00a0")
OPENING = tuple("(\u201c\u00bf\u00a1")


class Joiner:
    """A paste never ends in a line break, which would run a command. The next can begin with it."""

    def __init__(self, *, carries_breaks: bool) -> None:
        self._carries_breaks = carries_breaks
        self._before = self._breaks = ""

    def piece(self, text: str, *, goes_on: bool) -> str:
        before, breaks = (self._before, self._breaks) if goes_on else ("", "")
        text = breaks + "\n".join(one_line(line).strip(" ") for line in text.split("\n"))
        if before.endswith(tuple(MARKS)) and text.startswith(before[-1]):  # The model's own mark.
            text = text[1:].lstrip(" ")
        piece = text.rstrip("\n")
        self._before, self._breaks = piece or before, text[len(piece) :] * self._carries_breaks
        is_attached = before.endswith(OPENING) or piece.startswith(CLOSING)
        return piece if is_attached else separator(before, piece) + piece
