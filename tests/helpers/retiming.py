"""Edits and the times that they must give, in the page's editor and in a JSON file alike."""

from asr_runtime import Segment, Transcript, Word

# A letter takes 0.125 s in the first sentence, its pause included, and 0.1 s in the second.
SENTENCES = [
    [("We", 1.0, 1.2), ("met", 1.2, 1.5), ("in", 2.2, 2.4), ("Perth.", 2.4, 2.625)],
    [("It", 5.0, 5.2), ("was", 5.2, 5.5), ("fine.", 5.5, 6.0)],
    [("東", 6.0, 6.2), ("京", 6.2, 6.4), ("へ。", 6.4, 6.8)],
]
# The sentence, its new text, and the words that are new in it. All others keep their times.
EDITS = {
    "a word": (0, "We met in Paris.", [("Paris.", 2.4, 2.625)]),
    "as many": (0, "They sat in Perth.", [("They", 1.0, 1.2), ("sat", 1.2, 1.5)]),
    "two for one": (1, "It is so fine.", [("is", 5.2, 5.35), ("so", 5.35, 5.5)]),
    "one for two": (1, "All fine.", [("All", 5.0, 5.5)]),
    "a deletion": (0, "We in Perth.", []),
    "marks": (1, "it WAS, fine!", [("it", 5, 5.2), ("WAS,", 5.2, 5.5), ("fine!", 5.5, 6)]),
    "into a pause": (0, "We met up in Perth.", [("up", 1.5, 1.75)]),
    "too long for it": (0, "We met once too in Perth.", [("once", 1.5, 1.9), ("too", 1.9, 2.2)]),
    "without a pause": (1, "It all was fine.", [("all", 5.2, 5.2)]),
    "before everything": (0, "So We met in Perth.", [("So", 0.75, 1.0)]),
    "before a sentence": (1, "Well, It was fine.", [("Well,", 4.5, 5.0)]),
    "a sentence": (0, "We met in Perth. Oh yes.", [("Oh", 2.625, 2.875), ("yes.", 2.875, 3.375)]),
    "without spaces": (2, "北京へ。", [("北", 6.0, 6.2)]),
}  # fmt: skip


def _segment(words):
    space = " " * words[0][0].isascii()
    own = [
        Word(text=space * bool(at) + text, start=start, end=end, probability=0.9)
        for at, (text, start, end) in enumerate(words)
    ]
    text = "".join(word.text for word in own)
    return Segment(start=own[0].start, end=own[-1].end, text=text, words=own, model="fake")


ORIGINAL = Transcript(segments=map(_segment, SENTENCES), duration=10)


def timed(transcript):
    return [(w.text.strip(), w.start, w.end) for s in transcript.segments for w in s.words]


def check(name, edited):
    index, text, new = EDITS[name]
    texts = [text if at == index else each.text for at, each in enumerate(ORIGINAL.segments)]
    assert (edited.text, edited.warnings) == (" ".join(texts), ())
    assert [word for word in timed(edited) if word not in timed(ORIGINAL)] == new
