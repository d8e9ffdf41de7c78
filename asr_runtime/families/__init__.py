"""The model families, by the `model_type` in their config.json."""

from collections.abc import Mapping
from typing import Any

from asr_runtime.errors import ModelError, reason
from asr_runtime.families.base import Family, ModelSettings
from asr_runtime.families.moonshine import Moonshine
from asr_runtime.families.whisper import Whisper

FAMILIES: dict[str, type[Family]] = {"whisper": Whisper, "moonshine": Moonshine}


def family_type(config: Mapping[str, Any]) -> type[Family]:
    model_type = str(config.get("model_type", "unknown"))
    if model_type not in FAMILIES:
        raise ModelError(
            f"the architecture '{model_type}' is not supported; "
            f"use a {' or '.join(FAMILIES)} checkpoint in the transformers format"
        )
    return FAMILIES[model_type]


def load_family(settings: ModelSettings) -> Family:
    try:
        return family_type(settings.config)(settings)
    except (KeyError, TypeError, ZeroDivisionError) as error:
        raise ModelError(
            f"config.json lacks a setting or has a wrong one: {reason(error)}"
        ) from error
