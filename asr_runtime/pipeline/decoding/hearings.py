"""The only way to hear a span again. It keeps each hearing, and a budget of encoded seconds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.result import SpanResult

BUDGET = 4.0  # Times a span's length, with its first hearing.


@dataclass
class Hearings:
    """Each question gives None where it would overdraw the budget."""

    decoder: Callable[[DecodeConfig], SpanDecoder]
    seconds_left: float
    _kept: list[SpanResult] = field(default_factory=list)

    def rehear(
        self,
        config: DecodeConfig,
        span: Span,
        language: str | None,
        *,
        expected: Mapping[str, float] | None = None,
        is_careful: bool = False,
    ) -> SpanResult | None:
        if not is_careful and (known := self.recall(config.info.name, span, language)):
            return known
        decoder = replace(self.decoder(config), expected=expected, is_careful=is_careful)
        if not self._spend(decoder, span):
            return None
        self._kept.append(decoder.hear(span, language))
        return self._kept[-1]

    def identify(self, config: DecodeConfig, span: Span) -> SpanResult | None:
        decoder = self.decoder(config)
        return decoder.identify(span) if self._spend(decoder, span) else None

    def recall(self, model: str | None, span: Span, language: str | None) -> SpanResult | None:
        """Without a model, that of any one which was told the language."""
        for each in self._kept:
            is_apt = each.model == model and each.language in (None, language)
            is_told = not model and each.is_told and each.language == language
            is_alike = (each.span.offset, each.span.seconds) == (span.offset, span.seconds)
            if is_alike and (is_apt or is_told):
                return replace(each, language=language)
        return None

    def _spend(self, decoder: SpanDecoder, span: Span) -> bool:
        if can_pay := (seconds := decoder.with_edges(span).seconds) <= self.seconds_left + 1e-6:
            self.seconds_left -= seconds
        return can_pay
