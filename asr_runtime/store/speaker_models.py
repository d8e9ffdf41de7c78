"""Names the two small graphs that tell speakers apart."""

import os
import re
from pathlib import Path

from asr_runtime.errors import OptionError
from asr_runtime.store.hub_files import HubFile
from asr_runtime.store.names import HUB_ID, HubModel, ModelName

HUB_FILE = re.compile(rf"({HUB_ID.pattern})(?:/([^@]+\.onnx))?(?:@(.+))?", re.ASCII)
COMPARING = "to tell voices apart"
SEGMENTATION = HubFile(
    HubModel(
        "onnx-community/pyannote-segmentation-3.0",
        "733a93b6473d019a773298e08cefa686894b1854",
        "to find who speaks when",
    ),
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
EMBEDDING = HubFile(
    HubModel("csukuangfj/speaker-embedding-models", purpose=COMPARING),
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)


def resolve_speaker_model(model: ModelName | None) -> HubFile | Path:
    if model is None:
        return EMBEDDING
    if not isinstance(model, str | os.PathLike):
        raise OptionError(f"speaker_model must be an ONNX file or a hub id, not {model!r:.40}")
    if os.path.isfile(path := os.path.expanduser(model)):
        return Path(path).resolve()
    match = HUB_FILE.fullmatch(model) if isinstance(model, str) else None
    if not match or os.path.isdir(path) or match[1].endswith(".onnx"):
        raise OptionError(
            f"there is no speaker model file '{path}'; name an ONNX file, or one on the hub as "
            "OWNER/REPOSITORY or OWNER/REPOSITORY/FILE.onnx"
        )
    file = HubFile(HubModel(match[1], match[3], COMPARING), match[2])
    is_usual = file.model == EMBEDDING.model and file.name in (None, EMBEDDING.name)
    return EMBEDDING if is_usual else file
