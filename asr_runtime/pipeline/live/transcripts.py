"""Makes one text of a stream's finals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

from asr_runtime.pipeline.assembly.languages import LanguageTally
from asr_runtime.pipeline.cleaning.replacements import with_mark
from asr_runtime.pipeline.decoding.revision import LONGEST_HESITATION
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.transcript import Segment, Transcript, turns_of

LEADING_MARKS = re.compile(r"(\xa0?[.,?!:;])(?: |$|(?=\n))")


def transcript_of(
    finals: Sequence[Segment], given_language: str | None, seconds: float, lost_seconds: float
) -> Transcript:
    languages = LanguageTally(given_language)
    for segment in finals:
        languages.add(segment.language, segment.end - segment.start)
    language, probability = languages.winner
    return Transcript(
        segments=(*joined_up(sorted(finals, key=attrgetter("start"))),),
        turns=turns_of(finals),
        language=language,
        language_probability=probability,
        duration=seconds,
        warnings=(f"about {lost_seconds:.2f} s of audio were lost",) if lost_seconds else (),
    )


def joined_up(finals: Sequence[Segment]) -> list[Segment]:
    """Live finals, without the full stops that the next one has shown to be none."""
    mended = list(finals)
    for at, (before, after) in enumerate(pairwise(finals)):
        is_near = after.start - before.end <= LONGEST_HESITATION and after.speaker == before.speaker
        goes_on = is_near and after.text.partition(" ")[0].islower()
        last = before.text.rpartition(" ")[2]
        if goes_on and re.search(r"\w\.$", last) and ends_sentence(last):
            ending = (replace(w, text=w.text.removesuffix(".")) for w in before.words[-1:])
            mended[at] = replace(before, text=before.text[:-1], words=(*before.words[:-1], *ending))
    return _with_marks_attached(mended)


def _with_marks_attached(finals: Sequence[Segment]) -> list[Segment]:
    """A spoken mark that came after its sentence had gone out takes the place of the model's."""
    kept: list[Segment] = []
    for final in finals:
        marks = LEADING_MARKS.match(final.text)
        if kept and marks:
            last, mark = kept[-1], marks[1]
            ending = (replace(word, text=with_mark(word.text, mark)) for word in last.words[-1:])
            kept[-1] = replace(
                last, text=with_mark(last.text, mark), words=(*last.words[:-1], *ending)
            )
            if not (rest := final.text[marks.end() :]):
                continue
            final = replace(final, text=rest, words=final.words[1:])
        kept.append(final)
    return kept
