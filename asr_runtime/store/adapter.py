"""A LoRA adapter as PEFT saves it, merged into its base model's weights as they are read."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from asr_runtime.errors import DamagedFile, ModelError, quoted
from asr_runtime.store import checkpoint
from asr_runtime.store.weights import Weights
from asr_runtime.support.tensors import Floats

CONFIG, WEIGHTS, PICKLED = "adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"
CONVERSION = (
    "import sys, torch, safetensors.torch; "
    "safetensors.torch.save_file(torch.load(sys.argv[1], 'cpu'), sys.argv[2])"
)
BASE = "base_model_name_or_path"
STORED_NAME = re.compile(r"^(?:base_model\.model\.)?(?:model\.)?(.+?)(?:\.(lora_.+))?$")
FACTORS = ("lora_A.weight", "lora_B.weight")
EMBEDDING_FACTORS = ("lora_embedding_A", "lora_embedding_B")
MAGNITUDE = "lora_magnitude_vector"  # DoRA's.
# These change the base model before training, so the adapter alone does not describe the result.
REBASING = ("pissa", "olora", "corda", "loftq", "lora_ga")
# Settings with which the result is no longer the base model's weights plus the factors' product.
VARIANTS = ("layer_replication", "alora_invocation_tokens", "use_qalora")
EMBEDDING, OUTPUT = "decoder.embed_tokens.weight", "proj_out.weight"


def is_adapter(folder: Path) -> bool:
    """Whole weights beside it may be from before or after merging, so its named base is used."""
    has_own_weights = any(folder.glob("model*.safetensors"))
    return (folder / CONFIG).exists() and ((folder / WEIGHTS).exists() or not has_own_weights)


class Adapter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._config = config = checkpoint.read_json(folder / CONFIG)
        self.base = str(config.get(BASE))
        if (kind := config.get("peft_type")) != "LORA":
            raise self._unmergeable(f"is a {kind} adapter")
        if (start := str(config.get("init_lora_weights")).lower()).startswith(REBASING):
            raise self._unmergeable(f"was trained from {start} weights")
        if variant := next(filter(config.get, VARIANTS), None):
            raise self._unmergeable(f"uses {variant}")
        if (folder / PICKLED).exists() and not (folder / WEIGHTS).exists():
            files = f"{quoted(folder / PICKLED)} {quoted(folder / WEIGHTS)}"
            raise ModelError(
                f"{folder} has its weights only in {PICKLED}; where torch is installed, convert "
                f'them with `python -c "{CONVERSION}" {files}`'
            )
        self._weights = Weights([checkpoint.existing(folder / WEIGHTS)])
        # For each tensor of the model that it changes, its own tensors by their roles.
        self.parts: dict[str, dict[str, str]] = {}
        for stored in self._weights:
            name, role = STORED_NAME.findall(stored.replace(".base_layer.", "."))[0]
            role = MAGNITUDE if role.startswith(MAGNITUDE) else role
            if role not in ("", MAGNITUDE, *FACTORS, *EMBEDDING_FACTORS):
                raise self._unmergeable(f"has the tensor {stored}")
            self.parts.setdefault(f"{name}.weight" if role else name, {})[role] = stored
        if not self.parts:
            raise ModelError(
                f"the adapter in {folder} has no weights, so it would change nothing; "
                "save it again with PEFT's save_pretrained"
            )

    @property
    def unties_embeddings(self) -> bool:
        return EMBEDDING in self.parts or OUTPUT in self.parts

    def merged(self, name: str, weight: Floats) -> Floats:
        parts = {role: self._weights[stored] for role, stored in self.parts.get(name, {}).items()}
        weight = parts.pop("", weight)  # A layer that was trained whole.
        if not parts:
            return weight
        is_embedding = EMBEDDING_FACTORS[0] in parts
        try:
            down, up = (parts[role] for role in (EMBEDDING_FACTORS if is_embedding else FACTORS))
            change = up.reshape(len(up), -1) @ down.reshape(len(down), -1)
            change *= self._scale(name.removesuffix(".weight"), len(down))
        except (KeyError, TypeError, re.error) as error:
            raise DamagedFile.at(self.folder, f"{name} lacks a part or a setting") from error
        weight = weight.T if is_embedding else weight
        rows = weight.reshape(len(weight), -1) + change
        if MAGNITUDE in parts:
            rows *= (parts[MAGNITUDE].ravel() / np.linalg.norm(rows, axis=1))[:, None]
        return np.ascontiguousarray(rows.T) if is_embedding else rows.reshape(weight.shape)

    def _scale(self, layer: str, rank: int) -> float:
        patterns = self._config.get("alpha_pattern") or {}
        own = (
            a for key, a in patterns.items() if re.fullmatch(rf"(.*\.)?({key})", f"model.{layer}")
        )
        alpha = float(next(own, self._config["lora_alpha"]))
        return alpha / (math.sqrt(rank) if self._config.get("use_rslora") else rank)

    def _unmergeable(self, reason: str) -> ModelError:
        return ModelError(
            f"{self.folder} {reason}, which cannot be merged here; call PEFT's merge_and_unload "
            "on it, and pass the folder that save_pretrained then writes"
        )


class AdaptedWeights(Weights):
    def __init__(self, files: Iterable[Path], adapter: Adapter) -> None:
        super().__init__(files)
        self._adapter = adapter
        if adapter.unties_embeddings and EMBEDDING in self:
            self._homes.setdefault(OUTPUT, self._homes[EMBEDDING])
        if foreign := [name for name in adapter.parts if name not in self]:
            raise ModelError(
                f"the adapter in {adapter.folder} changes '{foreign[0]}', which its base model "
                "lacks; name the right one with checkpoint= or --checkpoint"
            )

    def __getitem__(self, name: str) -> Floats:
        return self._adapter.merged(name, super().__getitem__(name))

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}-adapted"
