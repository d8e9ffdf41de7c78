"""Counts the cues that break the usual rules of subtitling, in stored JSON transcripts."""

import argparse
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from asr_runtime import Transcript
from asr_runtime.apps.cli.tables import table
from asr_runtime.text.function_words import function_words

CUE = re.compile(r"(\d+):(\d+):([\d,]+) --> (\d+):(\d+):([\d,]+)\n(.*?)\n\n", re.DOTALL)
TWO_FRAMES, BRIEFEST, QUICKEST = 2 / 24, 5 / 6, 20


def cues_of(transcript: Transcript) -> list[tuple[float, float, str]]:
    def seconds(hours: str, minutes: str, rest: str) -> float:
        return 3600 * int(hours) + 60 * int(minutes) + float(rest.replace(",", "."))

    found = CUE.findall(transcript.to("srt"))
    return [(seconds(*cue[:3]), seconds(*cue[3:6]), cue[6]) for cue in found]


def counts(transcript: Transcript) -> Counter[str]:
    cues, small = cues_of(transcript), function_words(transcript.language)
    lines = [line for _, _, text in cues for line in text.splitlines()]
    said = " ".join(lines).split()
    leaning = small.articles | small.prepositions
    return Counter(
        {
            "CUES": len(cues),
            "SHORT GAPS": sum(b[0] - a[1] < TWO_FRAMES for a, b in pairwise(cues)),
            "BRIEF": sum(end - start < BRIEFEST for start, end, _ in cues),
            "QUICK": sum(len(text) > QUICKEST * (end - start) + 1e-6 for start, end, text in cues),
            "LINES": len(lines),
            "LEANING": sum(line.split()[-1].lower() in leaning for line in lines),
            "WORDS LOST": (Counter(transcript.text.split()) - Counter(said)).total(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="made with --word-timestamps")
    rows = []
    for folder in parser.parse_args().folders:
        total = Counter[str]()
        for path in sorted(folder.rglob("*.json")):
            total.update(counts(Transcript.from_json(path.read_bytes())))
        rows.append((str(folder), *map(str, total.values())))
    print(table([("", *total), *rows]))


if __name__ == "__main__":
    main()
