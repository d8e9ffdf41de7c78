"""One call's models, each with its own view of the options, and loaded when first asked for."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Protocol, Self

from asr_runtime.errors import OptionError
from asr_runtime.models.seam import ModelInfo
from asr_runtime.options import Options
from asr_runtime.options.checks import TASKS
from asr_runtime.pipeline.decoding.config import DecodeConfig, check_known
from asr_runtime.pipeline.decoding.result import Shortfall
from asr_runtime.store import lineup
from asr_runtime.store.catalogue import AUTO
from asr_runtime.text.languages import NAMES
from asr_runtime.text.terms import terms_in


class Models(Protocol):
    named: str | None  # The one that the caller chose. None is `auto`.

    def best(self, names: Sequence[str], purpose: str) -> ModelInfo:
        """The first that can be had. Raises if none can."""

    def best_if_any(self, names: Sequence[str], purpose: str) -> ModelInfo | None:
        """For a job that can go undone."""

    def fetch(self, names: Sequence[str], purpose: str) -> None:
        """Makes the first ready for use without the network, if it can."""


class Plan:
    def __init__(self, models: Models, options: Options) -> None:
        self._models = models
        self.shortfalls: dict[Shortfall, None] = {}  # Of the jobs that it has been asked about.
        self._configs: dict[str, DecodeConfig] = {}
        self.is_auto = models.named is None
        self._options = options
        if models.named:
            self.lead = DecodeConfig(models.best([models.named], ""), options)
        else:
            check_known(options.language_codes)
            # Its models differ in how they write numbers, and people write figures.
            self._options = replace(options, prefers_numerals=options.numerals is None)
            self.lead = self._writer(options.language_codes)
        self.options = self._options if self.is_auto else self.lead.options
        if options.verify and self.lead.options.task == "translate":
            raise OptionError("a translation cannot be verified, since no two are worded alike")
        codes = self.options.language_codes
        self.given_language = (
            codes[0] if self.is_auto and len(codes) == 1 else self.lead.given_language
        )
        self.candidates = codes or (*NAMES,)
        # Whether the lead, which names no language, listens first, and others may take over.
        self.routes = self.is_auto and not (self.lead.info.detects_language or self.given_language)
        self.languages = self.candidates if self.routes else self.lead.languages  # To decide among.
        self.may_meet_others = not {*self.languages} <= {*self.lead.info.languages}
        # A lead that finds the language may turn out to be the best for it, which `writer` tells.
        is_open = self.lead.info.detects_language and not self.given_language
        self._lead_shortfalls = {} if is_open else self.shortfalls.copy()

    def for_span(self) -> Self:
        """The same, but with only the shortfalls that concern one span's text."""
        own = copy(self)
        own.shortfalls = self._lead_shortfalls.copy()
        return own

    @property
    def info(self) -> ModelInfo:
        """What its models can do together."""
        if not self.is_auto:
            return self.lead.info
        info = replace(self.lead.info, name=AUTO, family=AUTO, languages=(*NAMES,), tasks=TASKS)
        return replace(info, detects_language=True)

    def writer(self, language: str | None) -> DecodeConfig:
        return self._writer((language,)) if self.is_auto and language else self.lead

    def config_of(self, name: str | None) -> DecodeConfig:
        """That of a model which has been asked for."""
        return self._configs.get(name or "", self.lead)

    @property
    def checked_languages(self) -> list[str]:
        return [code for code in self.languages if lineup.checkers(self.lead.info.name, code)]

    def general_writer(self, language: str) -> DecodeConfig:
        """One that finds the language itself. `language` is only a guess."""
        purpose = f"to write what may be {NAMES[language]}"
        return self._best(lineup.WHISPERS, purpose)

    def may_stray(self, writer: str) -> bool:
        return self.is_auto and writer in lineup.STRAYING

    def stand_in(self, language: str) -> DecodeConfig | None:
        """One that can be told the language, for a writer that strayed from it."""
        return self._helper(lineup.WHISPERS, _writing((language,), self._options.task))

    def checks(self, writer: str) -> bool:
        return self.options.verify or (self.is_auto and writer in lineup.CHECKED)

    def checker(self, writer: str, language: str | None) -> DecodeConfig | None:
        """None where no other model knows the language, or none can be had."""
        return self._helper(lineup.checkers(writer, language), lineup.CHECKING)

    def counter(self) -> DecodeConfig | None:
        return self._helper(lineup.COUNTERS, lineup.COUNTING)

    def quickest(self) -> DecodeConfig | None:
        return self._helper(lineup.QUICKEST, lineup.PREVIEWING)

    def identifier(self) -> DecodeConfig | None:
        return self._helper(lineup.IDENTIFIERS, lineup.IDENTIFYING)

    def prepare(self, tasks: Sequence[str]) -> None:
        """Loads what any speech may need, and fetches what only some languages or `tasks` do."""
        options, lead = self.options, self.lead
        for language in self.candidates if self.is_auto else ():
            for task in {options.task, *(tasks if language != "en" else ())}:
                self._models.fetch(lineup.writers((language,), task), _writing((language,), task))
        if self.checks(lead.info.name):
            for language in (code for code in self.candidates if code in lead.info.languages):
                self.checker(lead.info.name, language)
        if self.routes:
            self.identifier()
        if self.is_auto and options.partials:
            self.quickest()

    def _writer(self, languages: tuple[str, ...]) -> DecodeConfig:
        task = self._options.task
        return self._best(lineup.writers(languages, task), _writing(languages, task))

    def _best(self, names: Sequence[str], purpose: str) -> DecodeConfig:
        if (info := self._models.best(names, purpose)).name != names[0]:
            self.shortfalls[Shortfall(names[0], info.name)] = None
        return self._config(info)

    def _helper(self, names: Sequence[str], purpose: str) -> DecodeConfig | None:
        info = self._models.best_if_any(names, purpose)
        if names and (used := info.name if info else None) != names[0]:
            self.shortfalls[Shortfall(names[0], used, purpose)] = None
        return self._config(info) if info else None

    def _config(self, info: ModelInfo) -> DecodeConfig:
        if info.name not in self._configs:
            self._configs[info.name] = DecodeConfig(info, _fitted(self._options, info))
        return self._configs[info.name]


def _writing(languages: tuple[str, ...], task: str) -> str:
    if task == "translate":
        return "to translate"
    return f"to write {' and '.join(NAMES[code] for code in languages) or 'what is said'}"


def _fitted(options: Options, info: ModelInfo) -> Options:
    """Without what that model would refuse. The names in a prompt serve as hotwords."""
    known = tuple(tag for tag in options.language if tag.split("-")[0] in info.languages)
    is_narrowed = len(known) < len(options.language) and not info.detects_language
    options = replace(options, language=() if is_narrowed else known)
    if info.longest_prompt or not options.prompt:
        return options
    return replace(options, prompt="", hotwords=(*options.hotwords, *terms_in(options.prompt)))
