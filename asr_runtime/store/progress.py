"""Tells the user of a download, before it starts and as it goes."""

import logging
from collections.abc import Callable

from asr_runtime.store.catalogue import PINS, SMALL_MODEL
from asr_runtime.store.names import HubModel

NOTABLE_BYTES = 20e6
# For a program that draws its own progress. Each is given a file's bytes so far and in all, on the
# thread that downloads it.
WATCHERS: list[Callable[[float, float], None]] = []

log = logging.getLogger(__name__)


def announce(model: HubModel, size: int) -> None:
    """Python shows no message below a warning unless it is asked to, and this one should show."""
    if size < NOTABLE_BYTES:
        return
    sentences = [f"Downloading {shown(size)} for {model} {model.purpose}".strip(), model.outlook]
    if size > 2 * (small := PINS[SMALL_MODEL].megabytes * 1e6):
        sentences += [
            f"The model {SMALL_MODEL} (-m {SMALL_MODEL}) is less accurate, "
            f"but needs only {shown(small)}"
        ]
    level = logging.INFO if log.isEnabledFor(logging.INFO) else logging.WARNING
    log.log(level, "%s.", ". ".join(filter(None, sentences)))


def shown(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
