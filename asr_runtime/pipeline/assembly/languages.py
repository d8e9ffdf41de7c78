"""Names a transcript's language: the one that was spoken for longest."""

from collections import defaultdict


class LanguageTally:
    def __init__(self, given: str | None) -> None:
        self._given = given
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._weighted: defaultdict[str, float] = defaultdict(float)  # By the probability.

    def add(self, language: str | None, seconds: float, probability: float = 0.0) -> None:
        if language:
            self._seconds[language] += seconds
            self._weighted[language] += seconds * probability

    @property
    def winner(self) -> tuple[str | None, float | None]:
        """With its probability, where that is known."""
        if self._given or not self._seconds:
            return self._given, 1.0 if self._given else None
        language = max(self._seconds, key=self._seconds.__getitem__)
        weighted = self._weighted[language]
        return language, round(weighted / self._seconds[language], 4) if weighted else None
