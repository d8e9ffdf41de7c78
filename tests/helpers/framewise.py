"""What every model that reads frame by frame must do, whatever its head."""

import pytest

from asr_runtime import AsrError
from helpers.audio import RATE, join, noise
from helpers.streams import play, said


def assert_the_whole_runtime_works(recognizer, sample):
    result = recognizer.transcribe(join(1, sample, 3, sample), word_timestamps=True)
    starts = [word.start for segment in result.segments for word in segment.words]
    assert starts == sorted(starts)
    assert (starts[0] >= 0.9, starts[-1] > 6.9, result.language) == (True, True, None)
    assert said(play(recognizer.stream(), sample, 8000))
    for length in (0, 1, 1600):
        assert recognizer.transcribe(noise(length / RATE, 0.1), vad=False).duration == length / RATE
    for keywords, message in (({"prompt": "Hi"}, "no prompt"), ({"task": "translate"}, "cannot")):
        with pytest.raises(AsrError, match=message):
            recognizer.transcribe(sample, **keywords)
