"""`transcribe --watch`."""

import argparse
import os

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.batch import Report
from asr_runtime.apps.cli.output_flags import open_outputs
from asr_runtime.apps.cli.shell import say
from asr_runtime.apps.jobs.batch import Batch, Treatment
from asr_runtime.apps.jobs.watching import Watcher
from asr_runtime.errors import OptionError
from asr_runtime.options import Options


def watch_folders(flags: argparse.Namespace, options: Options) -> int:
    if not flags.output_dir:
        raise OptionError("--watch needs a folder for the transcripts: add -o FOLDER")
    if others := [path for path in flags.audio if not os.path.isdir(path)]:
        raise OptionError(f"--watch takes folders, and {others[0]} is not one")
    treatment = Treatment(arguments.transcriber(flags, flags.model), options, open_outputs(flags))
    treatment.transcribe([])  # Whatever it cannot do is said now, and not hours later.
    say(f"Watching {', '.join(flags.audio)}; Ctrl-C stops")
    for inputs in (watcher := Watcher(flags.audio)):
        with Report(flags, has_several=True) as report:
            batch = Batch(treatment, inputs, report)
            report.count = len(batch.waiting)
            batch.run()
        watcher.retry(batch.failed)
    return 0
