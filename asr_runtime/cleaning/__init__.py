"""Makes verbatim text read cleanly: without hesitations, and with figures for numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from asr_runtime.cleaning.fillers import capitalised, without_fillers
from asr_runtime.cleaning.numerals import with_numerals
from asr_runtime.extras import require
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.languages import NAMES
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.words import has_own_words, timed_words, with_words

# Common in English, and not in the other European languages.
ENGLISH = re.compile(
    r"\b(?:the|and|you|your|that|this|it|with|they|have|has|what|were|would|from|about|there|"
    r"she|know|think|just|like|really|yeah|yes|hello|thanks?|please|uh|two|three|four|five|seven|"
    r"eight|nine|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|"
    r"thousand|\w+n't|\w+'(?:m|re|ll|ve))\b",
    re.IGNORECASE,
)
ENGLISH_SHARE = 0.15  # Of a segment's words.
FOREIGN_WORDS = 8  # So many without an English one are in another language.
FEWEST_TO_OVERRULE = 3  # English words in a segment that names another language.


@dataclass
class Cleaner:
    """Takes segments in order. A copy goes on from the same place."""

    fillers: bool = True
    numerals: bool = False
    translates: bool = False
    warnings: tuple[str, ...] = ()
    _was_english: bool | None = None
    _owed_capitals: frozenset[str | None] = frozenset()  # Speakers whose opener was dropped.

    def __post_init__(self) -> None:
        if self.numerals:
            require("numerals")

    def clean(self, segments: Iterable[Segment]) -> list[Segment]:
        if self.fillers and not self.numerals:
            return list(segments)
        return [cleaned for segment in segments if (cleaned := self._cleaned(segment))]

    def clean_whole(self, transcript: Transcript) -> Transcript:
        segments = tuple(self.clean(transcript.segments))
        warnings = dict.fromkeys([*transcript.warnings, *self.warnings])
        return replace(transcript, segments=segments, warnings=tuple(warnings))

    def _cleaned(self, segment: Segment) -> Segment | None:
        if not segment.text.strip():
            return segment
        words = spoken = timed_words(segment)
        is_english = self._is_english(segment)
        if not self.fillers:
            words = without_fillers(words, is_english=is_english)
            if not words:
                if segment.text[0].isupper() and not ends_sentence(segment.text):
                    self._owed_capitals |= {segment.speaker}
                return None
            if segment.speaker in self._owed_capitals:
                words[0] = capitalised(words[0])
                self._owed_capitals -= {segment.speaker}
        if self.numerals and is_english:
            words = with_numerals(words)
        elif self.numerals and (segment.language or self._was_english is False):
            name = NAMES.get(segment.language or "", "other languages")
            warning = f"numerals are written only in English; numbers in {name} stay as they are"
            self.warnings = (*dict.fromkeys([*self.warnings, warning]),)
        if words == spoken:
            return segment
        cleaned = with_words(segment, words)
        if has_own_words(segment):
            return cleaned
        return replace(segment, text=cleaned.text, words=())  # Its words' times were guesses.

    def _is_english(self, segment: Segment) -> bool:
        """Parakeet names no language, and a stored translation names the one that was spoken."""
        if self.translates or segment.language == "en":
            return True
        words, found = segment.text.split(), len(ENGLISH.findall(segment.text))
        if segment.language:
            return found >= max(ENGLISH_SHARE * len(words), FEWEST_TO_OVERRULE)
        if found >= ENGLISH_SHARE * len(words):
            self._was_english = True
        elif not found and (len(words) >= FOREIGN_WORDS or not segment.text.isascii()):
            self._was_english = False
        if self._was_english is None:
            return bool(found) or all(map(may_be_filler, words))
        return self._was_english
