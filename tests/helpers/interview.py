"""A short transcript with speakers and doubts, for the page's editor."""

from dataclasses import replace

from asr_runtime import Segment, Transcript, Word
from asr_runtime.transcript import turns_of

# A doubtful word has a bar, and after that any alternative. A dash is the alternative of no word,
# and an underscore is a space.
SCRIPT = [
    ("A", "Hello Anna, how are you? We met in Perth|Paris. It was the the|- best."),
    ("B", "Find|fine, thanks. I plan to ask Ann| again."),
    ("A", "Good. Ask Ann today."),
]
TEXTS = [
    "Hello Anna, how are you? We met in Perth. It was the the best.",
    "Find, thanks. I plan to ask Ann again.",
    "Good. Ask Ann today.",
]


def interview(script):
    segments, words, at = [], [], 1.0
    for speaker, line in script:
        for token in line.split():
            mark = token[len(token.rstrip(".,?")) :]
            text, bar, other = token.rstrip(".,?").partition("|")
            word = Word(start=at, end=at + 0.25, text=" " * bool(words) + text + mark)
            alternative = other.strip("-").replace("_", " ") if other else None
            words.append(
                replace(word, probability=0.8, doubtful=bool(bar), alternative=alternative)
            )
            at += 0.375
            if mark in (".", "?"):
                text, facts = "".join(w.text for w in words), {"speaker": speaker, "model": "fake"}
                segments.append(
                    Segment(start=words[0].start, end=at - 0.125, text=text, words=words, **facts)
                )
                words, at = [], at + 0.5
    return Transcript(segments=segments, duration=at, turns=turns_of(segments))


INTERVIEW = interview(SCRIPT)
