"""Picks one set of graphs from the files that another exporter wrote."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from asr_runtime.errors import ModelError, OptionError

# The decoders that make a whole set, the quickest first.
DECODER_SETS = (
    ("decoder_init", "decoder_step"),
    ("decoder_model", "decoder_with_past_model"),
    ("decoder_model_merged",),
    ("decoder",),
    ("decoder_joint-model",),
)
ROLES = sorted(
    {"encoder", "encoder_model", "encoder-model", *sum(DECODER_SETS, ())}, key=len, reverse=True
)
GRAPH_NAME = re.compile(rf"(onnx/)?([^/]*?)({'|'.join(ROLES)})([._][^/]*)?\.(?:onnx|ort)")
SUFFIXES = {
    "float32": ("",),
    "int8": ("quantized", "int8", "uint8"),
    "float16": ("fp16",),
    "mixed": ("fp16_mixed",),
}


def graph_names(folder: Path) -> list[str]:
    paths = (path for inner in (folder, folder / "onnx") for path in inner.glob("*"))
    return only_graphs(path.relative_to(folder).as_posix() for path in paths)


def only_graphs(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(r"(onnx/)?[^/.][^/]*\.(onnx|ort)", name)]


def choose_graphs(names: Iterable[str], precision: str, place: object) -> list[str]:
    """The encoder and then its decoders. Exporters tell precisions apart only by a suffix."""
    found = _by_suffix_and_role(names, place)
    # Dynamic quantisation costs other exporters' graphs accuracy, so it is not the first choice.
    usual = [suffix for suffixes in SUFFIXES.values() for suffix in suffixes]
    wanted = SUFFIXES.get(precision) or [*usual, *sorted(found)]
    mixture = {role: name for suffix in wanted[::-1] for role, name in found[suffix].items()}
    for roles in (*(found[suffix] for suffix in wanted), mixture):
        for decoders in DECODER_SETS:
            if {"encoder", *decoders} <= roles.keys():
                return [roles[role] for role in ("encoder", *decoders)]
    if precision != "auto" and not mixture:
        ending = "".join(f"_{suffix}" for suffix in wanted[:1] if suffix)
        raise OptionError(
            f"{place} has no {precision} graphs, such as encoder_model{ending}.onnx; "
            "leave precision as auto to take what is there"
        )
    raise ModelError(f"{place} has no {_missing(mixture)}; copy the export's whole folder")


def _by_suffix_and_role(names: Iterable[str], place: object) -> dict[str, dict[str, str]]:
    matches = [match for name in sorted(names) if (match := GRAPH_NAME.fullmatch(name))]
    encoders = [match for match in matches if "encoder" in match[3]]
    if len({match[2] for match in encoders}) > 1:
        raise ModelError(
            f"{place} holds several models, such as {encoders[0][0]} and {encoders[-1][0]}; "
            "give each a folder of its own"
        )
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for match in matches:
        # Graphs from two folders are never paired, and .onnx wins over .ort by coming first.
        if not encoders or match.group(1, 2) == encoders[-1].group(1, 2):
            role = re.sub("^encoder.model", "encoder", match[3])
            found[(match[4] or "")[1:]].setdefault(role, match[0])
    return found


def _missing(roles: dict[str, str]) -> str:
    for decoders in DECODER_SETS:
        if present := [role for role in decoders if role in roles]:
            encoder = "encoder" + "".join(re.findall("[-_]model", present[0])[:1])
            absent = next((role for role in decoders if role not in roles), encoder)
            return PurePosixPath(roles[present[0]]).name.replace(present[0], absent)
    decoders_named = "decoder_model_merged.onnx, decoder_joint-model.onnx or decoder.onnx"
    return f"{'' if roles else 'encoder.onnx and no '}decoder, such as {decoders_named}"
