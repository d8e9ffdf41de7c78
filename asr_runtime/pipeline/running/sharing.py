"""Brief spans that wait together share one call of the encoder, which reads its weights once."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import SharingModel, SpeechModel
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.running.worker import Job, SpanJob
from asr_runtime.support.tensors import Floats

MOST_SHARERS = 8  # More gain nothing, and the first must wait for them.


def shared_model(job: Job) -> str | None:
    """The name of the model whose call it could share."""
    lead = job.ensemble.plan.lead.info
    match job:
        case SpanJob(hear=Ensemble.decode_span, span=span) if span.seconds < lead.shared_seconds:
            return lead.name
    return None


def encoded_together(jobs: Sequence[SpanJob], model: Callable[[str], SpeechModel]) -> Sequence[Job]:
    name = jobs[0].ensemble.plan.lead.info.name
    try:
        clips = [_samples(job) for job in jobs if not cannot_be_speech(job.span)]
        ready = cast(SharingModel, model(name)).having_encoded(clips)
    except Exception:  # Heard one by one, only those that it concerns will fail.
        logging.getLogger(__name__).debug("a shared call failed", exc_info=True)
        return jobs

    def hear(ensemble: Ensemble, span: Span) -> object:
        def models(wanted: str) -> SpeechModel:
            return ready if wanted == name else ensemble.model(wanted)

        return replace(ensemble, model=models).decode_span(span)

    return [job._replace(hear=hear) for job in jobs]


def _samples(job: SpanJob) -> Floats:
    lead = job.ensemble.lead
    return lead.to_hear(lead.with_edges(job.span), exact=lead.config.options.exact_window)[0]
