"""Reads the text fields of a form or a query."""

from collections.abc import Collection
from typing import Any

from starlette.datastructures import ImmutableMultiDict

from asr_runtime.server.errors import Refusal


class Fields:
    def __init__(self, values: ImmutableMultiDict[str, Any]) -> None:
        self._values = values

    def texts(self, name: str) -> list[str]:
        values = [*self._values.getlist(name), *self._values.getlist(f"{name}[]")]
        if not all(isinstance(value, str) for value in values):
            raise wrong(name, "must be text, not a file")
        return [value for value in values if value.strip()]

    def text(self, name: str) -> str | None:
        return next(reversed(self.texts(name)), None)

    def choices(self, name: str, offered: Collection[str]) -> list[str]:
        chosen = [text.strip().lower() for text in self.texts(name)]
        if unknown := [text for text in chosen if text not in offered]:
            raise wrong(name, f"cannot be {unknown[0]!r:.40}; choose from {', '.join(offered)}")
        return chosen

    def flag(self, name: str) -> bool:
        return self.choices(name, ("true", "false", "1", "0"))[-1:] in (["true"], ["1"])

    def switch(self, name: str) -> bool | None:
        """A flag that is None where it is left out."""
        return self.flag(name) if self.texts(name) else None

    def number(self, name: str, default: float) -> float:
        try:
            return float(self.text(name) or default)
        except ValueError:
            raise wrong(name, "must be a number") from None


def wrong(name: str, problem: str) -> Refusal:
    return Refusal(400, f"{name} {problem}", "invalid_value", name)
