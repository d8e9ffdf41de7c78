"""py3langid's model of languages, unpacked into the cache once and then mapped.

Unpacking it takes each process half a second, and 90 MB that no other can share.
"""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from asr_runtime.store.cache import CacheEntry, UnwritableCache, cache_folder

TABLES = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


@cache
def text_classifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    def unpacked() -> Any:
        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

    def write(folder: Path) -> None:
        classifier = unpacked()
        for name in TABLES:
            np.save(folder / name, getattr(classifier, name))

    with suppress(UnwritableCache):
        entry = CacheEntry(cache_folder() / "py3langid", version("py3langid"), is_built=False)
        folder = entry.ensure(write)
        weights, priors, codes, moves, outputs, rows = (
            np.asarray(np.load(folder / f"{name}.npy", "r")) for name in TABLES
        )
        return LanguageIdentifier(
            weights, priors, codes.tolist(), moves.data, outputs.data, True, tk_row=rows.data
        )
    return unpacked()
