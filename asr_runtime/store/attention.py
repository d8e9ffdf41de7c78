"""Where a model's decoder looks in a silent window, which shows folding its attention sinks.

It is measured once, when the model is built, and stored as measured, so that a later release can
fold the same bundle better. Beside it stands the folding that passed the model's own check.
"""

import json
from pathlib import Path

import numpy as np

from asr_runtime.errors import DamagedFile
from asr_runtime.store.checkpoint import read_json
from asr_runtime.support.tensors import Floats

ATTENTION = "attention.json"


def write_attention(folder: Path, attention: Floats, folding: str | None) -> None:
    shares = [float(f"{share:.3g}") for share in attention]
    fields = {"folding": folding, "in_silence": shares}
    (folder / ATTENTION).write_text(json.dumps(fields) + "\n", "utf-8")


def read_attention(folder: Path) -> tuple[Floats | None, str | None]:
    """The attention and the folding, where they were measured."""
    if not (path := folder / ATTENTION).exists():
        return None, None
    fields = read_json(path)
    shares, folding = fields.get("in_silence"), fields.get("folding")
    if not isinstance(shares, list) or not all(
        isinstance(share, int | float) and 0 <= share <= 1 for share in shares
    ):
        raise DamagedFile.at(path, "in_silence is not a list of shares from 0 to 1")
    return np.array(shares, np.float32), None if folding is None else str(folding)
