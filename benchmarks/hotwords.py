"""How far hotwords cut the misses of rare words, and what they cost the other words and in time."""

import argparse
import random
import time
from collections.abc import Sequence

import jiwer
import wordfreq

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.apps.evaluation.scoring import normalise
from benchmarks import corpus

COMMON = set(wordfreq.top_n_list("en", 5000))


def rare_words(text: str) -> list[str]:
    return [word for word in normalise(text, "en").split() if word.isalpha() and word not in COMMON]


def errors(clips: Sequence[corpus.Utterance], texts: Sequence[str]) -> tuple[int, float]:
    """Misses of rare words, and the WER of the others, to which every insertion is charged."""
    misses = wrong = others = 0
    for clip, text in zip(clips, texts, strict=True):
        rare = set(rare_words(clip.text))
        output = jiwer.process_words(normalise(clip.text, "en"), normalise(text, "en"))
        others += sum(word not in rare for word in output.references[0])
        for chunk in output.alignments[0]:
            said = output.references[0][chunk.ref_start_idx : chunk.ref_end_idx]
            if chunk.type != "equal":
                misses += sum(word in rare for word in said)
                wrong += sum(word not in rare for word in said)
                wrong += (chunk.hyp_end_idx - chunk.hyp_start_idx) * (chunk.type == "insert")
    return misses, 100 * wrong / others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--decoys", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--threads", type=int)
    flags = parser.parse_args()
    recognizer = Recognizer(corpus.model_source(flags.model), threads=flags.threads)
    clips = corpus.utterances("clean") + corpus.utterances("other")
    pool = sorted(
        {w for clip in clips + corpus.utterances("chapters") for w in rare_words(clip.text)}
    )
    clips = clips[:: flags.every]

    generator = random.Random(0)
    texts: dict[int, list[str]] = {count: [] for count in (0, *flags.decoys)}
    seconds = dict.fromkeys(texts, 0.0)
    for clip in clips:
        for count in texts:
            terms = rare_words(clip.text) + generator.sample(pool, count) if count else []
            began = time.perf_counter()
            result = recognizer.transcribe(
                clip.samples, language="en", beam_size=flags.beam_size, hotwords=terms
            )
            seconds[count] += time.perf_counter() - began
            texts[count].append(result.text)

    rows = [("OTHER TERMS", "RARE WORDS MISSED", "FALL", "OTHER WORDS' WER %", "TIME")]
    before, _ = errors(clips, texts[0])
    for count in texts:
        misses, rest = errors(clips, texts[count])
        fall, cost = f"{1 - misses / before:.0%}", f"{seconds[count] / seconds[0]:.2f}x"
        rows.append((str(count or "no hotwords"), str(misses), fall, f"{rest:.2f}", cost))
    print(f"{flags.model}, beam {flags.beam_size}, {len(clips)} clips", table(rows), sep="\n")
    print(corpus.machine())


if __name__ == "__main__":
    main()
