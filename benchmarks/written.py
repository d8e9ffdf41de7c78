"""Errors as a reader sees them, with capitals and marks counted, beside the word error rate."""

import argparse
import re

from rapidfuzz.distance import Levenshtein

from asr_runtime import Recognizer
from asr_runtime.apps.cli.tables import table
from asr_runtime.text.scripts import UNSPACED
from benchmarks import corpus

MARKS, QUOTES = ".,?!:;\u061f\u060c\u0964", '"\u201c\u201d\u00ab\u00bb'
# Each mark counts as a word, and so does each character of a script without spaces.
ALONE = f"{UNSPACED.pattern}|[{MARKS}]"
TOKEN = re.compile(rf"{ALONE}|(?:(?!{ALONE})[^\s{QUOTES}])+")


def errors(clips: list[corpus.Utterance], texts: list[str]) -> float:
    pairs = [
        (TOKEN.findall(c.text), TOKEN.findall(text)) for c, text in zip(clips, texts, strict=True)
    ]
    return 100 * sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(a) for a, _ in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["narration", "multilingual", "commonvoice"])
    parser.add_argument("--model", default="auto")
    flags = parser.parse_args()
    recognizer, rows = Recognizer(flags.model), [("SET", "LANGUAGE", "AS WRITTEN, %", "WER %")]
    for name in flags.sets:
        clips = corpus.utterances(name)
        texts = [recognizer.transcribe(clip.samples, language=clip.language).text for clip in clips]
        for language in [*sorted({clip.language for clip in clips}), "all"]:
            places = [at for at, clip in enumerate(clips) if language in (clip.language, "all")]
            own, heard = [clips[at] for at in places], [texts[at] for at in places]
            rates = (errors(own, heard), corpus.word_error_rate(own, heard))
            rows.append((name, language, *(f"{rate:.2f}" for rate in rates)))
    print(table(rows))


if __name__ == "__main__":
    main()
