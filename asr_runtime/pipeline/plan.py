"""Options checked against a model, and turned into tokens."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from asr_runtime.decoding.guards import token_limit
from asr_runtime.decoding.hotwords import build_tree
from asr_runtime.decoding.rules import Rules
from asr_runtime.errors import OptionError
from asr_runtime.languages import NAMES
from asr_runtime.options import Options
from asr_runtime.store.catalogue import CATALOGUE

if TYPE_CHECKING:
    from asr_runtime.model import Model


class Plan:
    def __init__(self, model: Model, options: Options) -> None:
        _check(model, options)
        self.model = model
        self.options = options
        family = model.family
        # More than one means that the language is detected among them.
        self.languages = options.language or family.languages
        if not family.language_tokens and len(self.languages) > 1:
            known = [code for code in self.languages if code in family.languages]
            self.languages = tuple(known) if len(known) == 1 else ()
        self.detects_language = len(self.languages) > 1

        self.warnings: list[str] = []
        self.prompt = model.vocabulary.tokens(options.prompt) if options.prompt else ()
        # Whisper was trained with at most half of its context given to the prompt.
        if len(self.prompt) > (room := family.max_tokens // 2 - 1):
            self.prompt = self.prompt[-room:]
            self.warnings.append(
                f"only the prompt's last {room} tokens fit; use hotwords for lists"
            )
        self.hotwords = build_tree(options.hotwords, model.vocabulary) if options.hotwords else None
        self._suppressed, self._suppressed_at_start = (
            np.array([token for token in tokens if 0 <= token < family.vocabulary_size], np.int64)
            for tokens in (family.suppressed, family.suppressed_at_start)
        )

    @property
    def given_language(self) -> str | None:
        return self.languages[0] if len(self.languages) == 1 else None

    @property
    def is_plain(self) -> bool:
        """Whether a first attempt is one greedy search in one row."""
        return self.options.beam_size == 1 and not self.prompt and not self.hotwords

    def rules(self, seconds: float, *, hinted: bool = True) -> Rules:
        family = self.model.family
        return Rules(
            end_token=family.end_token,
            limit=token_limit(seconds),
            capacity=family.max_tokens,
            suppressed=self._suppressed,
            suppressed_at_start=self._suppressed_at_start,
            joins_word=self.model.vocabulary.joins_word,
            hotwords=self.hotwords if hinted else None,
        )


def _check(model: Model, options: Options) -> None:
    family = model.family
    lacking = [code for code in options.language if code not in family.languages]
    # A model that cannot detect languages has no use for a list, as long as its own is in it.
    is_covered = not family.language_tokens and len(lacking) < len(options.language)
    if family.languages and lacking and not is_covered:
        code = lacking[0]
        if code not in NAMES:
            raise OptionError(
                f"unknown language '{code}'; use a code such as 'en' or a name such as 'german'"
            )
        raise OptionError(f"{model.name} does not know {NAMES[code]}; use {_models_for(code)}")
    if options.task not in family.tasks:
        raise OptionError(
            f"{model.name} cannot {options.task}; use whisper-small or whisper-medium"
        )
    if options.prompt and not family.takes_prompt:
        raise OptionError(
            f"{family.name} models take no prompt; use hotwords, or a model such as whisper-base"
        )
    if options.word_timestamps and not model.engine.aligns:
        raise OptionError(
            f"the graphs in {model.name} give no attention weights, so no word times; "
            "pass their checkpoint as the model instead"
        )


def _models_for(code: str) -> str:
    general = "whisper-large-v3" if code == "yue" else "whisper-small"
    special = (entry.name for entry in reversed(CATALOGUE.values()) if entry.language == code)
    return " or ".join(filter(None, [general, next(special, None)]))
