"""The real models, and the graph contracts that each is tested in.

`moonshine` needs the test weights. `random-moonshine` is its network with random ones.
"""

from functools import cache

from asr_runtime.models.seam import DecodeRequest
from asr_runtime.store.hub import Download
from asr_runtime.store.names import resolve

TARGETS = ("cpu", "portable", "static", "cuda")
WHISPERS = [("whisper-tiny", kind) for kind in (*TARGETS, "split", "merged", "packed")]
MOONSHINES = [("moonshine", kind) for kind in (*TARGETS, "split", "merged", "growing")]
# The growing cache's exporter comes with the test weights.
ENGINES = [*WHISPERS, *(("random-moonshine", kind) for _, kind in MOONSHINES[:-1]), MOONSHINES[-1]]


@cache
def whisper_checkpoint(size):
    return Download(resolve(f"whisper-{size}")).checkpoint()


def search(model, samples, beam_size=1, *, exact=True):
    """An encoder-decoder's best hypothesis, without voice detection or guards."""
    with model.encode(samples, exact=exact, beam_size=beam_size) as span:
        return span.search(DecodeRequest(language="en", beam_size=beam_size))


def model_of(recognizer):
    """The SpeechModel that it has loaded at present."""
    return recognizer._transcriber._resources.scheduler().models.model(recognizer._choice.name)
