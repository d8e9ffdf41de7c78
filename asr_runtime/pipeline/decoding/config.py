"""One call's options, checked against its model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from asr_runtime.errors import OptionError
from asr_runtime.models.hotwords import context_graph
from asr_runtime.models.seam import Attempt, DecodeRequest, ModelInfo
from asr_runtime.options import Options
from asr_runtime.pipeline.cleaning import Cleaner
from asr_runtime.text.chinese import in_script, script_of
from asr_runtime.text.languages import NAMES
from asr_runtime.text.matching import PhraseTable
from asr_runtime.text.scripts import letters


class DecodeConfig:
    def __init__(self, info: ModelInfo, options: Options) -> None:
        usual = (info.usual_language,) if info.usual_language else ()
        options = replace(
            options, language=options.language or usual, task=options.task or info.usual_task
        )
        _check(info, options)
        self.keeps_words = options.word_timestamps or (options.prefers_words and info.times_words)
        self.info = info
        self.options = options
        self.languages = _candidates(info, options.language_codes)
        self.given_language = self.languages[0] if len(self.languages) == 1 else None
        self.warnings = [*info.prompt_warnings(options.prompt), *options.warnings]
        if options.task in info.untrained_tasks:
            self.warnings.append(
                f"{info.name} was not trained to {options.task}, and mostly writes the language "
                "that is spoken; use whisper-medium or whisper-large-v3"
            )
        terms = options.hotwords
        self.request = DecodeRequest(
            task=options.task,
            beam_size=options.beam_size,
            backtracks=True,
            prompt=options.prompt,
            hotwords=context_graph(terms, info.vocabulary) if terms else None,
        )
        # Whether speech without words can be found. A translation does not follow it closely.
        self.follows_speech = info.times_words and options.task == "transcribe" and options.vad
        self.has_hints = bool(options.prompt or terms)
        self._scripts = dict(tag.split("-", 1) for tag in options.language[::-1] if "-" in tag)

    @cached_property
    def terms(self) -> frozenset[str]:
        """The letters of each word in the hotwords."""
        return frozenset(letters(word) for term in self.options.hotwords for word in term.split())

    def cleaner(self) -> Cleaner:
        """A new one, since it follows one recording."""
        return replace(self._cleaner)

    @cached_property
    def _cleaner(self) -> Cleaner:
        options = self.options
        return Cleaner(
            forms=True,
            fillers=options.fillers,
            repeats=options.repeats,
            dictation=options.dictation,
            numerals=options.numerals or options.prefers_numerals,
            replacements=PhraseTable(options.replacements),
            translates=options.task == "translate",
            warns=bool(options.numerals),
        )

    def in_script(self, attempt: Attempt, language: str | None) -> Attempt:
        """Chinese in the characters that were asked for."""
        if language == "zh" and language not in self._scripts:
            self._scripts["zh"] = script_of([self.options.prompt, *self.options.hotwords])
        if not (script := self._scripts.get(language or "")):
            return attempt
        texts = in_script([word.text for word in attempt.words], script)
        words = (word._replace(text=text) for word, text in zip(attempt.words, texts, strict=True))
        return replace(attempt, words=tuple(words))


def check_known(codes: Iterable[str]) -> None:
    if unknown := [code for code in codes if code not in NAMES]:
        raise OptionError(
            f"unknown language '{unknown[0]}'; use a code such as 'en' or a name such as 'german'"
        )


def _candidates(info: ModelInfo, asked: tuple[str, ...]) -> tuple[str, ...]:
    """One is taken as given, and several are detected among."""
    languages = asked or info.languages
    if info.detects_language or len(languages) < 2:
        return languages
    known = tuple(code for code in languages if code in info.languages)
    return known if len(known) == 1 else ()


def _check(info: ModelInfo, options: Options) -> None:
    lacking = [code for code in options.language_codes if code not in info.languages]
    # A model of one language has no use for a list, as long as its own is in it.
    is_covered = len(info.languages) == 1 and len(lacking) < len(options.language_codes)
    if info.languages and lacking and not is_covered:
        check_known(lacking)
        raise OptionError(f"{info.name} does not know {NAMES[lacking[0]]}; use the model auto")
    if options.task not in info.tasks:
        raise OptionError(f"{info.name} cannot {options.task}; use the model auto")
    if options.prompt and not info.longest_prompt:
        raise OptionError(f"{info.family} models take no prompt; use hotwords, or the model auto")
    if options.word_timestamps and not info.times_words:
        raise OptionError(
            f"the graphs in {info.name} give no attention weights, so no word times; "
            "pass their checkpoint as the model instead"
        )
