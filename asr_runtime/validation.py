"""Checks of what callers pass, each with a message that says what is allowed."""

import dataclasses
import numbers
from collections.abc import Collection, Iterable
from typing import Any

from asr_runtime.errors import OptionError


def check_keywords(keywords: Iterable[str], fields_of: Any) -> None:
    known = [field.name for field in dataclasses.fields(fields_of)]
    if unknown := sorted({*keywords} - {*known}):
        raise OptionError(f"unknown keyword '{unknown[0]}'; the choices are {', '.join(known)}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} cannot be {value!r}; choose from {', '.join(choices)}")


def check_count(name: str, value: object, most: int) -> None:
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= most:
        raise OptionError(f"{name} must be a whole number from 1 to {most}, not {value!r}")


def check_number(name: str, value: object, least: float, most: float) -> None:
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise OptionError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
