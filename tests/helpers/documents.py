"""A transcript with all that a document shows, in text that looks like markup."""

from asr_runtime import Segment, Transcript, Word

WORDS = [
    Word(start=0.5, end=1, text="Grüß"),
    Word(start=1, end=1.5, text=" <i>dich</i>,", doubtful=True, alternative='"dick"'),
    Word(start=1.5, end=2, text=" R&D."),
    Word(start=2, end=2.5, text="\n=1+1"),
]
TALK = Transcript(
    segments=[
        Segment(
            start=0.5,
            end=2.5,
            text="".join(word.text for word in WORDS),
            words=WORDS,
            speaker="Zoë & <b>",
        ),
        Segment(start=3, end=4, text="All of it.", speaker="=A1", doubtful=True),
        Segment(start=3723, end=3725, text="שלום עולם.", speaker="007"),
    ],
    language="de",
    source="my <call> #1.wav",
)
