import os
import shutil
import subprocess
import sys

import pyarrow.parquet
from helpers.audio import SAMPLE
from helpers.needs import ROOT
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS

from asr_runtime import Transcript


def test_an_archive_is_transcribed_and_a_bad_file_becomes_an_error_row(tmp_path):
    (archive := tmp_path / "archive/deep").mkdir(parents=True)
    for number in range(3):
        shutil.copy(SAMPLE, archive / f"{number}.flac")
    (archive / "broken.wav").write_text("not audio")
    command = [ROOT / "examples/ray_archive.py", archive.parent, tmp_path / "out"]
    local = {
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    subprocess.run(
        [sys.executable, *command, "--model", "whisper-tiny"],
        env=os.environ | local,
        check=True,
        timeout=300,
    )
    *good, bad = pyarrow.parquet.read_table(tmp_path / "out").sort_by("path").to_pylist()
    assert [words(row["text"]) for row in good] == [SAMPLE_WORDS] * 3
    assert all(Transcript.from_json(row["json"]).text == row["text"] for row in good)
    assert (bad["text"], "broken.wav: it is not audio" in bad["error"]) == (None, True)
