"""Error rates on other kinds of English, and text for what is not speech."""

from asr_runtime import Recognizer
from benchmarks.data import corpus, mixtures, trials
from benchmarks.tables import Rows

MODELS = ("auto", "parakeet", "whisper-base", "moonshine-tiny")


def measure() -> Rows:
    sets = {
        "Clear reading": corpus.utterances("clean")[::4],
        "Learners": corpus.utterances("learners"),
        "Brief replies": corpus.utterances("replies"),
        "Conversations in a hall": mixtures.in_a_hall(corpus.utterances("conversations")),
    }
    noises = trials.noises()
    yield "WER", *sets, f"Noises with text, of {len(noises)}"
    for model in MODELS:
        *spoken, invented = _texts(model, *sets.values(), noises)
        rates = map(corpus.word_error_rate, sets.values(), spoken)
        yield model, *(f"{rate:.1f}" for rate in rates), str(sum(map(bool, invented)))


def _texts(model: str, *sets: list[corpus.Utterance]) -> list[list[str]]:
    with Recognizer(corpus.model_source(model)) as recognizer:
        runs = (
            recognizer.transcribe_many((clip.samples for clip in clips), language="en")
            for clips in sets
        )
        return [[result.text for result in run] for run in runs]
