"""Says whose a bundle's model is, under which licence, and how we changed it, as CC BY asks."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from asr_runtime.store.bundle import ATTRIBUTION, Manifest
from asr_runtime.store.checkpoint import LEGAL_TEXTS
from asr_runtime.store.names import HubModel

MAKERS = {
    "distil-whisper": "Hugging Face",
    "ibm-granite": "IBM",
    "moonshine-ai": "Moonshine AI",
    "nvidia": "NVIDIA",
    "openai": "OpenAI",
}
LICENCE_TEXTS = {
    "apache-2.0": "https://www.apache.org/licenses/LICENSE-2.0",
    "cc-by-4.0": "https://creativecommons.org/licenses/by/4.0/legalcode",
    "mit": "https://opensource.org/license/mit",
}


def write_attribution(
    folder: Path, manifest: Manifest, sources: Sequence[HubModel | Path], *, is_pruned: bool
) -> None:
    """`sources` has the model, and after an adapter its base."""
    model, *bases = map(_credit, sources)
    revision = f" Its revision is {manifest.revision}." if manifest.revision else ""
    changes = [
        *(f"The adapter was merged into {base}." for base in bases),
        f"asr-runtime wrote the network anew as ONNX graphs for the target {manifest.target}, "
        f"with its weights rearranged and stored in {manifest.precision}.",
        *(["Feed-forward units that never fire were left out."] if is_pruned else []),
        "Its results can differ from the original's, and its makers do not endorse it.",
    ]
    paragraphs = (
        f"This bundle is made from {model}.{revision}",
        f"Licence: {_licence(manifest.licence)}{_texts(folder)} It comes without any warranty.",
        f"Changes: {' '.join(changes)}",
    )
    lines = (
        textwrap.fill(p, 100, break_long_words=False, break_on_hyphens=False) for p in paragraphs
    )
    (folder / ATTRIBUTION).write_text("\n\n".join(lines) + "\n", "utf-8", "replace")


def _credit(source: HubModel | Path) -> str:
    if isinstance(source, Path):
        return source.name  # Its folders are nobody else's business.
    owner, _, name = source.repository.partition("/")
    page = f"https://huggingface.co/{source.repository}"
    return f"{name} by {MAKERS.get(owner.lower(), owner)} ({page})"


def _licence(name: str | None) -> str:
    if not name:
        return "its model card declares none, so ask its makers before you pass it on."
    return f"{name}, whose text is at {LICENCE_TEXTS.get(name.lower(), 'the source')}."


def _texts(folder: Path) -> str:
    present = [name for name in LEGAL_TEXTS if (folder / name).exists()]
    return f" Keep its makers' {' and '.join(present)} with it." if present else ""
