"""Checks of what callers pass, each with a message that says what is allowed."""

import numbers
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any, cast

from asr_runtime.errors import OptionError


def shown(value: object) -> str:
    """Briefly. A long integer that was only cut short would read as another number."""
    if isinstance(value, int) and abs(value) >= 10**20:
        return f"{Decimal(value):.1e}"
    return f"{value!r:.40}"


def check_keywords(keywords: Iterable[str], fields_of: type) -> None:
    if unknown := sorted({*keywords} - {*(known := fields_of.__annotations__)}):
        raise OptionError(f"unknown keyword '{unknown[0]}'; the choices are {', '.join(known)}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} cannot be {value!r}; choose from {', '.join(choices)}")
    return value


def check_count(name: str, value: object, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= most:
        raise OptionError(f"{name} must be a whole number from 1 to {most}, not {shown(value)}")
    return int(value)


def check_number(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real) or not least <= cast(float, value) <= most:
        raise OptionError(f"{name} must be a number from {least:g} to {most:g}, not {shown(value)}")
    return cast(float, value)
