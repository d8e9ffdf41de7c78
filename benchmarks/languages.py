"""The default with no flags, language by language, beside the best model for each."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

import numpy as np

from asr_runtime import Recognizer, load_audio
from asr_runtime.apps.cli.tables import table
from asr_runtime.apps.evaluation.clips import Clip, load_clips
from asr_runtime.apps.evaluation.scoring import rate, score
from asr_runtime.store import lineup
from asr_runtime.support.tensors import SAMPLE_RATE
from benchmarks import corpus, replay

SETS = ("commonvoice", "multilingual", "learners", "other", "conversations", "replies", "clean")


def errors(clips: list[Clip], texts: list[str]) -> str:
    counts = [score(c.reference, t, c.language).words for c, t in zip(clips, texts, strict=True)]
    return f"{rate(counts).value:.2f}"


def rows(name: str, auto: Recognizer, flags: argparse.Namespace) -> Iterator[tuple[str, ...]]:
    clips = [clip for clip in load_clips(corpus.speech_folder() / name).clips if clip.reference]
    by_language = attrgetter("language")
    for language, group in groupby(sorted(clips, key=by_language), by_language):
        own = list(group)[:: flags.every]
        results = [auto.transcribe(load_audio(clip.path)) for clip in own]
        best = lineup.writers((language,), "transcribe")[0]
        told = {} if best in lineup.CHECKED else {"language": language}
        alone = replay.recognizer(best)
        texts = [alone.transcribe(load_audio(clip.path), **told).text for clip in own]
        right = sum(result.language == language for result in results)
        found = errors(own, [result.text for result in results])
        yield name, language, f"{right} of {len(own)}", found, best, errors(own, texts)


def changing(auto: Recognizer) -> str:
    """Sentences in English, Japanese and Turkish by turns, with half a second between them."""
    clips = load_clips(corpus.speech_folder() / "commonvoice").clips
    turns = zip(
        *([c for c in clips if c.language == code][:6] for code in ("en", "ja", "tr")), strict=True
    )
    chosen = [clip for turn in turns for clip in turn]
    parts = [np.pad(load_audio(clip.path), (0, SAMPLE_RATE // 2)) for clip in chosen]
    ends = np.cumsum([len(part) / SAMPLE_RATE for part in parts])
    found: list[set[str | None]] = [set() for _ in chosen]
    for segment in auto.transcribe(np.concatenate(parts)).segments:
        found[np.searchsorted(ends, (segment.start + segment.end) / 2)].add(segment.language)
    right = sum(own == {clip.language} for clip, own in zip(chosen, found, strict=True))
    return f"{right} of {len(chosen)} sentences in a changing recording have their own language"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, metavar="SET")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth clip")
    flags = replay.parse(parser)[0]
    auto = replay.recognizer("auto")
    header = ("SET", "LANGUAGE", "NAMED RIGHT", "AUTO, ERRORS %", "BEST MODEL", "ITS ERRORS %")
    for name in flags.sets:
        print(
            changing(auto) if name == "changing" else table([header, *rows(name, auto, flags)]),
            flush=True,
        )


if __name__ == "__main__":
    main()
