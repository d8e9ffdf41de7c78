"""The default with no flags, language by language."""

from asr_runtime import Recognizer
from asr_runtime.text.languages import NAMES
from benchmarks.data import corpus
from benchmarks.tables import Rows


def measure() -> Rows:
    yield "Language", "Named right", "WER"
    clips = [*corpus.utterances("commonvoice"), *corpus.utterances("narration")]
    with Recognizer() as recognizer:
        for language in sorted({clip.language for clip in clips}, key=NAMES.__getitem__):
            own = [clip for clip in clips if clip.language == language]
            results = [*recognizer.transcribe_many(clip.samples for clip in own)]
            right = sum(result.language == language for result in results)
            errors = corpus.word_error_rate(own, [result.text for result in results])
            yield NAMES[language].title(), f"{right}/{len(own)}", f"{errors:.1f}"
