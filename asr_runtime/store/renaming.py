"""Moves a file or folder into place."""

import sys
import time
from pathlib import Path

# On Windows, a virus scanner or an indexer may hold a new file open for a moment.
WAITS = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0)  # Seconds.


def rename(source: Path, target: Path) -> None:
    for wait in WAITS if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(wait)
    source.replace(target)
