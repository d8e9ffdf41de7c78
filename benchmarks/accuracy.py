"""Error rates, word times, invented text and language detection on the test speech."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from unittest.mock import patch

import numpy as np

from asr_runtime import Recognizer, Segment
from asr_runtime.apps.evaluation.clips import load_clips
from asr_runtime.apps.evaluation.scoring import Count, rate, score
from asr_runtime.audio.speech.spans import SpanCutter
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks import corpus

SETS = ("clean", "other", "chapters", "long", "spontaneous", "calls", "conversations")


def error_rate(name: str, recognizer: Recognizer, flags: argparse.Namespace) -> str:
    clips = corpus.utterances(name)[:: flags.every]
    audios = (clip.samples for clip in clips)
    results = list(recognizer.transcribe_many(audios, language="en", beam_size=flags.beam_size))
    counts = [score(c.text, r.text, "en").words for c, r in zip(clips, results, strict=True)]
    errors, words = np.sum(counts, axis=0)
    doubts = sum(len(result.warnings) for result in results)
    return f"WER {rate(counts).value:.2f}% ({errors} of {words} words), {doubts} warnings"


def long_spans(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """The long recording's first 10 minutes, in spans of 27 to 30 s."""
    clip, reports = corpus.long_recording(10), []
    exact = Recognizer(corpus.model_source(flags.model), precision="float32", threads=flags.threads)
    for label, runner in (("int8", recognizer), ("float32", exact)):
        with patch(
            "asr_runtime.pipeline.running.reading.SpanCutter", lambda *_: SpanCutter((27, 30), None)
        ):
            text = runner.transcribe(clip.samples, language="en").text
        reports.append(f"{label} WER {corpus.word_error_rate([clip], [text]):.2f}%")
    return ", ".join(reports)


def live(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """Finals do not depend on block size, so the long recording can go in at once."""
    (clip,) = corpus.utterances("long")
    stream = recognizer.stream(language="en", beam_size=flags.beam_size)
    finals = [e.text for e in stream.feed(clip.samples) + stream.finish() if isinstance(e, Segment)]
    return f"WER {corpus.word_error_rate([clip], [' '.join(finals)]):.2f}%"


def batched(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    audios = [clip.samples for clip in corpus.utterances("clean")[:: flags.every]]
    alone = [recognizer.transcribe(audio, language="en").text for audio in audios]
    together = recognizer.transcribe_many(audios, language="en")
    same = sum(text == result.text for text, result in zip(alone, together, strict=True))
    return f"{same} of {len(audios)} clips have the same text alone and in a batch"


def word_times(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    errors: list[float] = []
    for name, wanted in list(corpus.word_times().items())[:: flags.every]:
        path = next(corpus.speech_folder().glob(f"*/{name}"))
        result = recognizer.transcribe(path, language="en", word_timestamps=True)
        words = [word for segment in result.segments for word in segment.words]
        for text, start, end in wanted:
            if found := [word for word in words if corpus.bare(word.text) == text]:
                word = min(found, key=lambda word: abs(word.start - start))
                errors += [abs(word.start - start), abs(word.end - end)]
    within = np.mean(np.array(errors) <= 0.2)
    return (
        f"median {np.median(errors) * 1000:.0f} ms, {within:.1%} within 200 ms, {len(errors)} edges"
    )


def lone_words(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """Cut from running speech, with 0.25 s of silence on each side."""
    places = [(name, *word) for name, words in corpus.word_times().items() for word in words]
    empty = right = 0
    for name, word, start, end in places[::10][:80]:
        samples = corpus.read(next(corpus.speech_folder().glob(f"*/{name}")))
        cut = samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        text = recognizer.transcribe(np.pad(cut, SAMPLE_RATE // 4), language="en").text
        empty, right = empty + (not text), right + (corpus.bare(text) == word)
    return f"of 80 words, {empty} gave no text and {right} were right"


def european(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    clips = load_clips(corpus.speech_folder() / "multilingual").clips
    clips = [clip for clip in clips if clip.language in ("de", "es", "fr", "pt")]
    pairs = zip(clips, recognizer.transcribe_many(clip.path for clip in clips), strict=True)
    errors = rate([score(c.reference, r.text, c.language).words for c, r in pairs]).value
    return f"WER {errors:.2f}% on {len(clips)} clips in de, es, fr and pt"


def nonspeech(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    paths = sorted((corpus.speech_folder() / "nonspeech").glob("*.ogg"))
    with_vad, without = (
        sum(bool(result.text) for result in recognizer.transcribe_many(paths, vad=vad))
        for vad in (True, False)
    )
    return f"text on {with_vad} of {len(paths)} files, and on {without} with vad=False"


def multilingual(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    clips = load_clips(corpus.speech_folder() / "multilingual").clips
    exact = Recognizer(corpus.model_source(flags.model), precision="float32", threads=flags.threads)
    reports = []
    for label, runner in (("defaults", recognizer), ("float32, exact window", exact)):
        results = runner.transcribe_many((c.path for c in clips), exact_window=runner is exact)
        pairs = list(zip(clips, results, strict=True))
        right = sum(clip.language == result.language for clip, result in pairs)
        errors = rate([score(c.reference, r.text, c.language).words for c, r in pairs]).value
        reports.append(f"{label}: {right} of {len(clips)} languages right, {errors:.2f}% errors")
    return "; ".join(reports)


def folding(recognizer: Recognizer, flags: argparse.Namespace) -> str:
    """Character errors and time with the folded window and the exact one, in turns."""
    reports = []
    for name in ("multilingual", "other"):
        clips = corpus.utterances(name)[:: flags.every]
        counts: dict[bool, list[Count]] = {False: [], True: []}
        seconds = dict.fromkeys(counts, 0.0)
        for clip, exact in product(clips, counts):
            began = time.perf_counter()
            text = recognizer.transcribe(
                clip.samples, language=clip.language, exact_window=exact
            ).text
            seconds[exact] += time.perf_counter() - began
            counts[exact].append(score(clip.text, text, clip.language).characters)
        folded, whole = (rate(counts[exact]).value for exact in (False, True))
        reports.append(
            f"{len(clips)} clips of {name}: CER {folded:.2f}% folded and {whole:.2f}% exact, "
            f"{seconds[True] / seconds[False]:.2f} times as fast"
        )
    return "; ".join(reports)


CHECKS: dict[str, Callable[[Recognizer, argparse.Namespace], str]] = {
    **{name: partial(error_rate, name) for name in SETS},
    "long-spans": long_spans,
    "live": live,
    "batched": batched,
    "word-times": word_times,
    "lone-words": lone_words,
    "european": european,
    "nonspeech": nonspeech,
    "multilingual": multilingual,
    "folding": folding,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    parser.add_argument("--model", default="whisper-base")
    parser.add_argument("--beam-size", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--threads", type=int)
    flags = parser.parse_args()
    source = corpus.model_source(flags.model)
    recognizer = Recognizer(source, precision=flags.precision, threads=flags.threads)
    for name in flags.checks:
        report = CHECKS[name](recognizer, flags)
        print(f"{flags.model}, beam {flags.beam_size}, {name}: {report}", flush=True)


if __name__ == "__main__":
    main()
