"""Compares texts as the error rates do."""

from asr_runtime.apps.evaluation.scoring import normalise, rate, score


def words(text):
    return normalise(str(text), "en")


def wer(references, hypotheses, language="en"):
    pairs = zip(references, hypotheses, strict=True)
    return rate([score(said, str(heard), language).words for said, heard in pairs]).value
