"""Notices a model that recites its prompt, or skips speech that the prompt seems to cover."""

from difflib import Match, SequenceMatcher
from itertools import pairwise

from asr_runtime.text.scripts import letters, spoken_length

# A difference this long is no respelling; the first where it is text from the prompt.
PROMPT_LETTERS = 6
PHRASE_LETTERS = 20


def is_swayed(prompted: str, plain: str, prompt: str) -> bool:
    """Whether a prompt added its own words or took spoken ones away, not just respelt them."""
    ours, theirs, given = letters(prompted), letters(plain), letters(prompt)
    if not ours or not theirs:
        return ours != theirs
    matches = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    anchors = [Match(0, 0, 0), *(match for match in matches if match.size >= 3), matches[-1]]
    for before, after in pairwise(anchors):
        added, removed = (
            ours[before.a + before.size : after.a],
            theirs[before.b + before.size : after.b],
        )
        shorter, longer = sorted((added, removed), key=spoken_length)
        pieces = (
            longer[at : at + PROMPT_LETTERS] for at in range(len(longer) - PROMPT_LETTERS + 1)
        )
        surplus = spoken_length(longer) - spoken_length(shorter)
        if surplus >= PHRASE_LETTERS or (
            surplus >= PROMPT_LETTERS and any(p in given for p in pieces)
        ):
            return True
    return False
