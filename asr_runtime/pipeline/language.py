"""Follows a recording's language across its spans."""

from __future__ import annotations

from asr_runtime.pipeline.reader import Heard

# A span this long and this clear is in its own language, whatever surrounds it.
SURE_CHANCE = 0.95
SURE_SECONDS = 2.0
# Evidence is seconds of speech times the lead in probability. One span cannot supply enough.
MOST_SECONDS_COUNTED = 4.0
EVIDENCE_TO_SWITCH = 4.5
MOST_WAITING = 6


class LanguageTracker:
    """Holds back spans that disagree with the recording until it is clear who is right."""

    def __init__(self) -> None:
        self.current: str | None = None
        self._waiting: list[Heard] = []
        self._dissent: list[Heard] = []  # Since a span last agreed with the current language.

    def add(self, heard: Heard) -> list[tuple[Heard, str | None]]:
        """The spans that are now decided, in order, each with its language."""
        self._waiting.append(heard)
        if not heard.chances:
            if len(self._waiting) == 1:
                return self._release(None)
            return self.finish() if len(self._waiting) >= MOST_WAITING else []
        self._dissent = [*self._dissent[1 - MOST_WAITING :], heard]
        leader, evidence = self._challenger()
        if heard.language == self.current:
            self._dissent = []
        elif evidence >= EVIDENCE_TO_SWITCH:
            self.current, self._dissent = leader, []
        elif _is_sure(heard):
            if self.current is None:
                self.current, self._dissent = heard.language, []
        elif len(self._waiting) < MOST_WAITING:
            return []
        return self.finish()

    def decide_now(self, heard: Heard) -> str | None:
        """For live audio, which cannot wait. The choice is provisional until there is evidence."""
        decided = self.add(heard) or self._release(self.current or self._challenger()[0])
        return decided[0][1]

    def finish(self) -> list[tuple[Heard, str | None]]:
        if self.current is None and self._dissent:
            self.current = self._challenger()[0]
        return self._release(self.current)

    def _release(self, language: str | None) -> list[tuple[Heard, str | None]]:
        waiting, self._waiting = self._waiting, []
        return [
            (heard, heard.language if _is_sure(heard) or not heard.chances else language)
            for heard in waiting
        ]

    def _challenger(self) -> tuple[str, float]:
        """The language that the dissenting spans favour, and by how much over the current one."""
        evidence: dict[str, float] = {}
        for heard in self._dissent:
            weight = min(heard.span.speech_seconds, MOST_SECONDS_COUNTED)
            for language, chance in heard.chances.items():
                evidence[language] = evidence.get(language, 0) + weight * chance
        leader = max(evidence, key=evidence.__getitem__)
        return leader, evidence[leader] - evidence.get(self.current or "", 0)


def _is_sure(heard: Heard) -> bool:
    chance = heard.chances.get(heard.language or "", 0)
    return chance >= SURE_CHANCE and heard.span.speech_seconds >= SURE_SECONDS
