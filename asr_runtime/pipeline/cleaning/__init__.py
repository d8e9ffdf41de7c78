"""Makes verbatim text read cleanly: without hesitations, with figures, and with replacements."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from asr_runtime.pipeline.cleaning.english import Verdict, judged
from asr_runtime.pipeline.cleaning.fillers import capitalised, without_fillers
from asr_runtime.pipeline.cleaning.numerals import context_after, with_numerals
from asr_runtime.pipeline.cleaning.replacements import with_replacements
from asr_runtime.text.languages import NAMES
from asr_runtime.text.matching import PhraseTable
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.transcript import Segment, Transcript, Word
from asr_runtime.transcript.words import has_own_words, spaced_words


@dataclass
class Cleaner:
    """Takes segments in order. A copy goes on from the same place."""

    fillers: bool = True
    numerals: bool = False
    replacements: PhraseTable | None = None
    translates: bool = False
    warns: bool = True  # Of a language that gets no numerals. False where nobody asked for them.
    warnings: tuple[str, ...] = ()
    _last_verdict: Verdict = Verdict.UNKNOWN
    _owed_capitals: frozenset[str | None] = (
        frozenset()
    )  # Speakers whose next word opens a sentence.
    _last_words: Mapping[str | None, list[str]] = field(default_factory=dict)  # By speaker.

    def clean(self, segments: Iterable[Segment]) -> list[Segment]:
        if self.fillers and not (self.numerals or self.replacements):
            return list(segments)
        return [cleaned for segment in segments if (cleaned := self._cleaned(segment))]

    def clean_whole(self, transcript: Transcript) -> Transcript:
        segments = tuple(self.clean(transcript.segments))
        warnings = dict.fromkeys([*transcript.warnings, *self.warnings])
        return replace(transcript, segments=segments, warnings=tuple(warnings))

    def _cleaned(self, segment: Segment) -> Segment | None:
        if not segment.text.strip():
            return segment
        words = spoken = spaced_words(segment)
        verdict = Verdict.ENGLISH if self.translates else judged(segment, self._last_verdict)
        if verdict is not Verdict.UNKNOWN:
            self._last_verdict = verdict
        is_english = verdict is Verdict.ENGLISH
        if not self.fillers:
            words = without_fillers(words, is_english=is_english)
            if not words:
                if segment.text[0].isupper() and not ends_sentence(segment.text):
                    self._owed_capitals |= {segment.speaker}
                return None
        if segment.speaker in self._owed_capitals:
            words = [capitalised(words[0]), *words[1:]]
            self._owed_capitals -= {segment.speaker}
        if self.numerals and is_english:
            earlier = self._last_words.get(segment.speaker, [])
            latest = context_after(words, earlier)
            self._last_words = {**self._last_words, segment.speaker: latest}
            words = with_numerals(words, earlier)
        elif self.numerals and self.warns and verdict is Verdict.FOREIGN:
            name = NAMES.get(segment.language or "", "other languages")
            warning = f"numerals are written only in English; numbers in {name} stay as they are"
            self.warnings = (*dict.fromkeys([*self.warnings, warning]),)
        if self.replacements and not (words := with_replacements(words, self.replacements)):
            return None
        if words[-1].text.endswith("\n") and words != spoken:
            self._owed_capitals |= {segment.speaker}
        return segment if words == spoken else _rewritten(segment, words)


def _rewritten(segment: Segment, words: list[Word]) -> Segment:
    own = (replace(words[0], text=words[0].text.lstrip(" ")), *words[1:])
    text = "".join(word.text for word in own)
    if not has_own_words(segment):  # Its words' times were guesses.
        return replace(segment, text=text, words=())
    return replace(segment, start=own[0].start, end=own[-1].end, text=text, words=own)
