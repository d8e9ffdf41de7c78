"""Makes verbatim text read cleanly, in one pass over its words.

`Cleaner` gathers segments into passages, and `_written` has the order of the steps. Each step is a
module with its own table.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from asr_runtime.pipeline.cleaning import currencies, dictation
from asr_runtime.pipeline.cleaning.addresses import addresses
from asr_runtime.pipeline.cleaning.capitals import capitalised, stray_capitals
from asr_runtime.pipeline.cleaning.codes import codes
from asr_runtime.pipeline.cleaning.east_asian import LEADS_ON, with_own_marks
from asr_runtime.pipeline.cleaning.english import Verdict, judged
from asr_runtime.pipeline.cleaning.fillers import without_fillers
from asr_runtime.pipeline.cleaning.numerals import Earlier, with_numerals
from asr_runtime.pipeline.cleaning.passage import Passage
from asr_runtime.pipeline.cleaning.repeats import without_repeats
from asr_runtime.pipeline.cleaning.replacements import is_mark, with_replacements
from asr_runtime.pipeline.cleaning.titles import titles
from asr_runtime.pipeline.cleaning.tokens import Tokens, token_of, with_alternatives_of, with_forms
from asr_runtime.text.languages import NAMES
from asr_runtime.text.matching import Match, PhraseTable
from asr_runtime.text.scripts import ends_sentence, is_spoken, joined
from asr_runtime.transcript import Segment, Transcript, Word
from asr_runtime.transcript.words import spaced_words

LONGEST_PAUSE = 3.0  # Seconds, within a sentence.
LONGEST_PASSAGE = 50  # Segments.
EDGE = 120  # Characters on each side of a pause, in which a phrase across it must lie.


@dataclass
class Cleaner:
    """Takes segments in order. A copy goes on from the same place."""

    forms: bool = False  # Titles, addresses, codes, currencies, capitals and East Asian marks.
    fillers: bool = True
    repeats: bool = True
    numerals: bool = False
    dictation: bool = False
    replacements: PhraseTable | None = None
    translates: bool = False
    warns: bool = True  # Of a language that gets no numerals. False where nobody asked for them.
    warnings: tuple[str, ...] = ()
    _held: tuple[Segment, ...] = ()
    _last_verdict: Verdict = Verdict.UNKNOWN
    _last_given: str = ""  # The text of the latest segment that has gone out.
    _owed_capitals: frozenset[str | None] = frozenset()  # Speakers about to open a sentence.
    _earlier: Mapping[str | None, Earlier] = field(default_factory=dict)  # By speaker.

    def clean(self, segments: Iterable[Segment], settled: float | None = None) -> list[Segment]:
        """Given the time before which no more begin, it holds back what those may yet change."""
        if self.fillers and self.repeats and not (self.forms or self.numerals or self._has_phrases):
            return list(segments)
        cleaned = []
        for segment in segments:
            if self._held and not self._goes_on(segment):
                cleaned += self._release()
            self._held += (segment,)
        if self._held and (settled is None or not (self._has_phrases or self._is_open(settled))):
            cleaned += self._release()
        return cleaned

    def clean_whole(self, transcript: Transcript, settled: float | None = None) -> Transcript:
        segments = tuple(self.clean(transcript.segments, settled))
        warnings = dict.fromkeys([*transcript.warnings, *self.warnings])
        return replace(transcript, segments=segments, warnings=tuple(warnings))

    @property
    def _has_phrases(self) -> bool:
        return self.dictation or bool(self.replacements)

    def _is_open(self, until: float) -> bool:
        """Whether the sentence or the number that is held may go on at that time."""
        last = self._held[-1]
        if not last.text.strip() or until - last.end > LONGEST_PAUSE:
            return False
        return not ends_sentence(last.text) or token_of(last.text.split()[-1]).is_number

    def _goes_on(self, segment: Segment) -> bool:
        last = self._held[-1]
        if not (last.text.strip() and segment.text.strip()) or len(self._held) >= LONGEST_PASSAGE:
            return False
        if segment.speaker != last.speaker or segment.start <= _last_word_start(last):
            return False
        if segment.starts_paragraph:
            return False
        if self._is_open(segment.start) and segment.language == last.language:
            return True
        before, text = last.text[-EDGE:], joined([last.text[-EDGE:], segment.text[:EDGE]])
        return any(  # Whether a phrase crosses the pause, or a mark lies beside it.
            not is_spoken(text[len(before) : start] + text[end : len(before)])
            and (is_mark(new) or start < len(before) < end)
            for start, end, new in self._matches(text, self._language(last, self._last_verdict))
        )

    def _release(self) -> list[Segment]:
        held, self._held = self._held, ()
        whole = replace(
            held[0], text=joined(each.text for each in held), ends_utterance=held[-1].ends_utterance
        )
        if not whole.text.strip():
            return [*held]
        passage = Passage(held)
        words = self._written(passage, whole)
        if words and not is_spoken(words[0].text) and words != passage.words:
            words = _without_mark_twice(self._last_given, words)
        if not words:
            if whole.text[0].isupper() and not ends_sentence(whole.text):
                self._owed_capitals |= {whole.speaker}
            return []
        if whole.speaker in self._owed_capitals:
            words[0] = capitalised(words[0])
            self._owed_capitals -= {whole.speaker}
        if words[-1].text.endswith("\n") and words != passage.words:
            self._owed_capitals |= {whole.speaker}
        self._last_given = words[-1].text
        return passage.segments(words)

    def _written(self, passage: Passage, whole: Segment) -> list[Word]:
        verdict = Verdict.ENGLISH if self.translates else judged(whole, self._last_verdict)
        if verdict is not Verdict.UNKNOWN:
            self._last_verdict = verdict
        language, words = self._language(whole, verdict), passage.words
        if not self.fillers:
            words = without_fillers(words, is_english=language == "en")
        if not self.repeats:
            words = without_repeats(words, language)
        if len(words) < len(passage.words):
            words = with_alternatives_of(passage.words, words)
        if self.forms and (language == "en" or not (language or verdict is Verdict.FOREIGN)):
            for find in (titles, addresses, partial(codes, numerals=self.numerals)):
                words = with_forms(words, find(_tokens(words)))
        if self.numerals and language == "en":
            earlier = self._earlier.get(whole.speaker, Earlier())
            words, earlier = with_numerals(words, earlier, passage.pauses(words))
            self._earlier = {**self._earlier, whole.speaker: earlier}
        elif self.numerals and self.warns and verdict is Verdict.FOREIGN:
            name = NAMES.get(whole.language or "", "other languages")
            warning = f"numerals are written only in English; numbers in {name} stay as they are"
            self.warnings = (*dict.fromkeys([*self.warnings, warning]),)
        if self.forms:
            words = with_forms(words, currencies.codes_beside_signs(_tokens(words)))
            words = with_forms(words, currencies.words_beside_signs(_tokens(words)))
            words = with_forms(words, stray_capitals(_tokens(words), words, language or ""))
        if self.forms and language in LEADS_ON:
            words = with_own_marks(words, language, ends_utterance=whole.ends_utterance)
        matches = self._matches("".join(word.text for word in words), language)
        return with_replacements(words, matches, language or "")

    def _language(self, segment: Segment, verdict: Verdict) -> str | None:
        return "en" if verdict is Verdict.ENGLISH else segment.language

    def _matches(self, text: str, language: str | None) -> list[Match]:
        """The user's own phrases come before the commands."""
        own = [*self.replacements.matches(text)] if self.replacements else []
        said = dictation.commands(language).matches(text) if self.dictation else ()
        meant = (match for match in said if dictation.is_meant(text, match, language))
        free = (m for m in meant if all(m.end <= each.start or each.end <= m.start for each in own))
        return sorted([*own, *free])


def _tokens(words: Sequence[Word]) -> Tokens:
    return Tokens(word.text for word in words)


def _last_word_start(segment: Segment) -> float:
    return spaced_words(segment)[-1].start


def _without_mark_twice(given: str, words: list[Word]) -> list[Word]:
    """A live final has gone out with the model's own mark, which is then said as well."""
    marks = words[0].text.rstrip("\n").lstrip("\u00a0")
    if not marks or not given.endswith(marks):
        return words
    breaks = words[0].text[words[0].text.index(marks) + len(marks) :]
    return [replace(words[0], text=breaks)] * bool(breaks) + words[1:]
