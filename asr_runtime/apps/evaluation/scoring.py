"""Error rates as they are usually published: Whisper's normalisers, jiwer, and all clips pooled."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from asr_runtime.errors import AsrError

try:
    import jiwer

    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # Of its docstrings.
        from whisper_normalizer.basic import BasicTextNormalizer
        from whisper_normalizer.english import EnglishTextNormalizer
except ImportError as error:
    raise AsrError(
        "scoring needs the `evaluate` extra; run: pip install jiwer whisper-normalizer"
    ) from error

# Written without spaces, so that their "words" are characters.
UNSPACED_LANGUAGES = ("zh", "yue", "ja", "th", "lo", "my", "km", "bo")
RESAMPLES = 2000
# What a writer may add or leave out: Arabic's and Hebrew's vowel marks, Arabic's stretching line,
# stress on Cyrillic letters, and the dot that is left over when Turkish İ is put in lower case.
OPTIONAL_MARKS = re.compile(
    r"[\u064b-\u0652\u0670\u0640\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]"
    r"|(?<=[\u0400-\u04ff])\u0301|(?<=i)\u0307"
)


class Count(NamedTuple):
    errors: int
    total: int


class Score(NamedTuple):
    words: Count
    characters: Count
    differences: str  # The text, with [-what is missing-] and {+what is extra+}.


class Rate(NamedTuple):
    """In percent, with a 95% confidence interval. One clip gives no interval."""

    value: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:.2f} to {self.high:.2f})"
        return f"{self.value:.2f}{interval}"


def normalise(text: str, language: str | None) -> str:
    # Word processors curl apostrophes, and the English normaliser knows only straight ones.
    text = _normaliser(language in ("en", None))(text.replace("\u2019", "'"))
    words = OPTIONAL_MARKS.sub("", text).split()
    return " ".join("".join(words) if _is_unspaced(language) else words)


def score(reference: str, hypothesis: str, language: str | None) -> Score:
    wanted, found = normalise(reference, language), normalise(hypothesis, language)
    words = jiwer.process_words(wanted, found)
    gap = "" if _is_unspaced(language) else " "
    characters = jiwer.process_characters(gap.join(wanted.split()), gap.join(found.split()))
    marked = []
    for chunk in words.alignments[0]:
        said = gap.join(words.references[0][chunk.ref_start_idx : chunk.ref_end_idx])
        heard = gap.join(words.hypotheses[0][chunk.hyp_start_idx : chunk.hyp_end_idx])
        changed = (said and f"[-{said}-]") + (heard and f"{{+{heard}+}}")
        marked.append(said if chunk.type == "equal" else changed)
    return Score(_count(words), _count(characters), gap.join(marked))


def rate(counts: Sequence[Count]) -> Rate:
    """The interval is a seeded bootstrap over clips, since errors within one clip go together."""
    table = np.array(counts)

    def percent(rows: np.ndarray) -> float:
        errors, total = rows.sum(axis=0)
        return float(100 * errors / max(total, 1))

    if len(counts) < 2:
        return Rate(percent(table), None, None)
    random = np.random.default_rng(0)
    draws = [percent(random.choice(table, len(table))) for _ in range(RESAMPLES)]
    return Rate(percent(table), *np.percentile(draws, [2.5, 97.5]).tolist())


def _is_unspaced(language: str | None) -> bool:
    return (language or "").split("-")[0] in UNSPACED_LANGUAGES


@cache
def _normaliser(is_english: bool) -> Callable[[str], str]:
    """Whisper's own turns marks into spaces, which breaks up words in Hindi or pointed Arabic."""
    normaliser: Callable[[str], str] = (
        EnglishTextNormalizer() if is_english else BasicTextNormalizer(preserve_marks=True)
    )
    return normaliser


def _count(output: jiwer.WordOutput | jiwer.CharacterOutput) -> Count:
    errors = output.substitutions + output.deletions + output.insertions
    return Count(errors, output.hits + output.substitutions + output.deletions)
