"""Chooses the model that listens, from the language of the text."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from asr_runtime.models.seam import ModelInfo
from asr_runtime.options import Options
from asr_runtime.pipeline.aligning.script import Script
from asr_runtime.pipeline.decoding.config import check_known
from asr_runtime.pipeline.decoding.identify import text_language_probs
from asr_runtime.pipeline.decoding.plan import Models, Plan
from asr_runtime.store import lineup
from asr_runtime.store.catalogue import GRANITE
from asr_runtime.text.languages import NAMES
from asr_runtime.text.scripts import width

SAMPLES, SAMPLE_WORDS = 20, 60
COVERED = 0.9  # The share of the text that a model must know, for it alone to listen.
# The classifier is too sure of a few words, so a model is told the language only from these on.
SURE, SHORTEST_SURE = 0.99, 100  # A probability, and characters.


def language_shares(script: Script, options: Options) -> dict[str, float]:
    """Of the text, among the languages that were named if any were."""
    check_known(options.language_codes)
    words = [word for own in script.words for word in (" ", *own)]
    starts = range(0, max(len(words) - SAMPLE_WORDS, 1), max(len(words) // SAMPLES, SAMPLE_WORDS))
    samples = ("".join(words[at : at + 2 * SAMPLE_WORDS]).lower() for at in starts)
    found = [text_language_probs(text, options.language_codes or (*NAMES,)) for text in samples]
    codes = {code for probs in found for code in probs}
    return {code: fmean(probs.get(code, 0.0) for probs in found) for code in codes}


def listening_plan(
    models: Models, script: Script, shares: dict[str, float], options: Options
) -> Plan:
    """Its lead aligns text where a model that can knows the language. Otherwise it transcribes."""
    options = replace(options, task="transcribe", word_timestamps=True, numerals=False)
    known: Sequence[str] = (*NAMES,)
    if models.named:
        known = models.best([models.named], "").languages
    else:
        share = sum(share for code, share in shares.items() if lineup.knows(GRANITE, code))
        aligners = [GRANITE] if share >= COVERED else []
        if info := models.best_if_any(aligners, "to align text"):
            return Plan(_Only(info), replace(options, language=()))
    language = max(shares, key=shares.__getitem__)
    is_long = sum(width(segment.text) for segment in script.segments) >= SHORTEST_SURE
    if not options.language and is_long and shares[language] >= SURE and language in known:
        options = replace(options, language=(language,))
    return Plan(models, options)


class _Only:
    """The models of a call that is as if one had been named."""

    def __init__(self, info: ModelInfo) -> None:
        self.info = info
        self.named: str | None = info.name

    def best(self, names: Sequence[str], purpose: str) -> ModelInfo:
        return self.info

    def best_if_any(self, names: Sequence[str], purpose: str) -> None:
        return None

    def fetch(self, names: Sequence[str], purpose: str) -> None:
        """It has all that it needs."""
