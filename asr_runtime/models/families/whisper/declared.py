"""The language and task that a fine-tune was saved with."""

from collections.abc import Collection
from contextlib import suppress

from asr_runtime.errors import OptionError
from asr_runtime.store.checkpoint import ModelSettings
from asr_runtime.text.languages import language_code


def declared_language(settings: ModelSettings, known: Collection[str]) -> str | None:
    generation, config = settings.generation, settings.config
    # OpenAI's config.json forces English on models that detect, and fine-tunes inherit that.
    inherited = _forced(settings, config.get("forced_decoder_ids"))
    own = _forced(settings, generation.get("forced_decoder_ids"))
    if generation.get("_from_model_config"):
        own, inherited = [], own + inherited
    names = [generation.get("language"), *own, config.get("language")]
    names += [name for name in inherited if name != "en"]
    names += settings.languages if len(settings.languages) == 1 else ()
    for name in names:
        with suppress(OptionError):
            if isinstance(name, str) and (code := language_code(name.strip("<|>"))) in known:
                return code
    return None


def declared_task(settings: ModelSettings) -> str:
    sources = (settings.generation, settings.config)
    names = (
        n for s in sources for n in (s.get("task"), *_forced(settings, s.get("forced_decoder_ids")))
    )
    return next((name for name in names if name in ("transcribe", "translate")), "transcribe")


def _forced(settings: ModelSettings, pairs: list[list[int | None]] | None) -> list[str]:
    """The names of those tokens. Each pair is a position and a token, or None for any."""
    tokens = (token for *_, token in pairs or () if isinstance(token, int) and token >= 0)
    return [(settings.tokenizer.id_to_token(token) or "").strip("<|>") for token in tokens]
