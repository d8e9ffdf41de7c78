"""`asr-runtime evaluate`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.shell import FAILED, say
from asr_runtime.apps.cli.tables import table
from asr_runtime.errors import AsrError, OptionError
from asr_runtime.options import Options
from asr_runtime.options.speakers import parse_count
from asr_runtime.store.catalogue import DEFAULT_MODEL
from asr_runtime.support.extras import require
from asr_runtime.support.validation import check_number
from asr_runtime.transcript.writers.text import one_line

if TYPE_CHECKING:
    from asr_runtime.apps.evaluation.clips import Clip
    from asr_runtime.apps.evaluation.run import Evaluation, Outcome, SpeakerTest
    from asr_runtime.pipeline.transcriber import Transcriber

SUMMARY = "measure accuracy and speed on audio whose text you know"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "clips",
        type=Path,
        metavar="CLIPS",
        help="a manifest (TSV, CSV or JSON lines), or a folder: with manifests, with a .txt beside "
        "each recording, or in LibriSpeech's layout",
    )
    add("-m", "--model", action="append", help=f"{arguments.MODEL_HELP}; repeat it to compare")
    add("-f", "--format", choices=("table", "json"), default="table")
    add("--json", dest="format", action="store_const", const="json", help="the same as -f json")
    add("--worst", type=int, default=5, metavar="N", help="clips to show (default: %(default)s)")

    add = parser.add_argument_group(
        "speakers, for clips with an .rttm file beside them"
    ).add_argument
    add("--diarize", action=argparse.BooleanOptionalAction, help="default: where it can be done")
    add("--speakers", metavar="N|FEWEST-MOST", help="how many there are in each clip")
    add("--split-channels", action="store_true", help="make each channel a speaker")
    arguments.add_decoding_flags(parser)


def run(flags: argparse.Namespace) -> int:
    from asr_runtime.apps.evaluation.clips import load_clips
    from asr_runtime.apps.evaluation.run import evaluate

    check_number("--worst", flags.worst, 0, 1e9)
    options = arguments.decoding_options(flags)
    given = flags.model or [DEFAULT_MODEL]
    names = [
        name for text in given for name in ([text] if Path(text).is_dir() else text.split(","))
    ]
    transcribers = [arguments.transcriber(flags, name) for name in names]
    clips, without_text = load_clips(flags.clips, flags.encoding)
    if without_text:
        say(f"warning: left out {len(without_text)} without a .txt, such as {without_text[0]}")
    speakers = _speaker_test(flags, clips, transcribers[0], options)
    clips = [c for c in clips if c.reference or c in speakers.references or not c.rttm]

    def advance(done: int) -> None:
        if sys.stderr.isatty():
            line = f"{done}/{len(clips)} clips"
            print(line if done < len(clips) else " " * len(line), end="\r", file=sys.stderr)

    # Each is let go when it has run, so that only one model is in memory.
    results = [evaluate(transcribers.pop(0), clips, options, advance, speakers) for _ in names]
    errors = dict.fromkeys(o.error for result in results for o in result.outcomes if o.error)
    for error in errors:
        say(f"error: {error}")
    if not all(result.scored for result in results):
        raise AsrError("none of the clips could be read")
    print(
        _as_json(results, flags.worst)
        if flags.format == "json"
        else _as_table(results, flags.worst)
    )
    return FAILED if errors else 0


def _speaker_test(
    flags: argparse.Namespace, clips: list[Clip], transcriber: Transcriber, options: Options
) -> SpeakerTest:
    from asr_runtime.apps.evaluation.run import SpeakerTest
    from asr_runtime.apps.evaluation.speakers import read_rttm, within

    wanted = options.updated(
        split_channels=flags.split_channels,
        diarize=not flags.split_channels if flags.diarize is None else flags.diarize,
        speakers=parse_count("--speakers", count := flags.speakers),
    )
    is_asked = flags.diarize or count or flags.split_channels
    files = {clip: path for clip in clips if (path := clip.rttm)}
    if is_asked and not files:
        raise OptionError(f"no clip of {flags.clips} has an .rttm file beside it")
    if not files or not (wanted.diarizes or flags.split_channels):
        return SpeakerTest()
    try:
        require("speakers")
        references = {
            clip: within(read_rttm(path, flags.encoding), clip.start, clip.end)
            for clip, path in files.items()
        }
        if wanted.diarizes:
            transcriber.load_speakers()
    except AsrError as error:
        if is_asked or flags.speaker_model or not any(clip.reference for clip in clips):
            raise
        say(f"warning: speakers are not scored: {error}")
        return SpeakerTest()
    return SpeakerTest(references, wanted)


def _speaker_table(results: list[Evaluation]) -> list[str]:
    rows = [("MODEL", "CLIPS", "DER %", "WORDS WITH THE WRONG SPEAKER %", "COUNT RIGHT")]
    for result in results:
        if rates := result.speaker_rates:
            wrong = "-" if rates.wrong_words is None else f"{rates.wrong_words:.2f}"
            right = f"{rates.right_counts} of {rates.clips}"
            rows.append((result.model, str(rates.clips), f"{rates.der:.2f}", wrong, right))
    return ["", table(rows)] if rows[1:] else []


def _as_table(results: list[Evaluation], worst: int) -> str:
    rows = [("MODEL", "CLIPS", "AUDIO", "WER % (95% interval)", "CER % (95% interval)", "SPEED")]
    rows += [
        (
            result.model,
            str(len(result.with_text)),
            f"{result.audio_seconds / 60:.1f} min",
            str(result.word_error_rate or "-"),
            str(result.character_error_rate or "-"),
            f"{result.speed:.1f}x real time",
        )
        for result in results
    ]
    lines = [table(rows), *_speaker_table(results)]
    for result in results:
        if outcomes := result.worst(worst):
            lines.append(
                f"\nWorst clips for {result.model}, with [-missing-] and {{+extra+}} words:"
            )
        for outcome in outcomes:
            errors, total = outcome.score.words
            lines += [
                one_line(f"  {outcome.clip.name}: {errors} of {total}"),
                one_line(f"    {outcome.score.differences}"),
            ]
    return "\n".join(lines)


def _as_json(results: list[Evaluation], worst: int) -> str:
    from asr_runtime.apps.evaluation.speakers import SpeakerRates

    def describe(outcome: Outcome) -> dict[str, object]:
        return {
            "file": str(outcome.clip.path),
            "offset": outcome.clip.start,
            "reference": outcome.clip.reference,
            "hypothesis": outcome.hypothesis,
            "errors": outcome.score.words.errors,
            "words": outcome.score.words.total,
            "differences": outcome.score.differences,
            **(SpeakerRates.of([outcome.speakers]).as_fields() if outcome.speakers else {}),
        }

    models = [
        {
            "model": result.model,
            "wer": (wer := result.word_error_rate) and wer._asdict(),
            "cer": (cer := result.character_error_rate) and cer._asdict(),
            **(rates.as_fields() if (rates := result.speaker_rates) else {}),
            "audio_seconds": round(result.audio_seconds, 3),
            "speed": round(result.speed, 2),
            "worst": [describe(outcome) for outcome in result.worst(worst)],
            "clips": [describe(outcome) for outcome in result.scored],
            "failed": [outcome.error for outcome in result.outcomes if outcome.error],
        }
        for result in results
    ]
    return json.dumps({"version": 1, "models": models}, ensure_ascii=False, indent=2)
