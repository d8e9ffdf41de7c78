"""What the default costs beside Parakeet alone, with the language given and without it."""

import argparse
import statistics

from asr_runtime.audio.reading.load import SAMPLE
from benchmarks import corpus, peers
from benchmarks.command import seconds_for
from benchmarks.speed import race

CONTENDERS = ("asr-runtime parakeet", "asr-runtime auto", "asr-runtime-no-flags auto")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["clean", "conversations"], metavar="SET")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="of the clips of clean")
    parser.add_argument("--runs", type=int, default=1)
    parser.set_defaults(model="auto", threads=2, beam_size=1)
    flags = parser.parse_args()
    setups = {name: peers.set_up(*name.split(), None) for name in CONTENDERS}
    # It makes the default load its other two models, which should not be timed.
    doubted = corpus.read(hard := corpus.speech_folder() / "reported-more/four-words-de.flac")
    for name in flags.sets:
        clips = corpus.utterances(name)[:: flags.every if name == "clean" else 1]
        race(setups, clips, flags, warm_up=doubted)
    for path in (SAMPLE, hard):
        seconds = statistics.median(seconds_for(path) for _ in range(3))
        print(f"A whole process on {path.name}: {seconds:.2f} s")
    print(corpus.machine())


if __name__ == "__main__":
    main()
