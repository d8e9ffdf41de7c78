"""with_fake.py COMMAND ARGUMENTS: runs one of the commands, and any model that it loads is fake."""

import sys
import warnings
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])
    for kind in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
        warnings.filterwarnings("error", category=kind, module=r"asr_runtime\.")
    from asr_runtime.store import catalogue

    catalogue.DEFAULT_MODEL = "whisper-base"  # The fake is one model. test_auto.py has several.

    from asr_runtime.apps.cli import main, transcribe
    from asr_runtime.models.loading.choice import ModelChoice
    from helpers.fake import FakeModel

    ModelChoice.open = lambda choice: (FakeModel(choice.source.name),) * 2
    sys.exit({"transcribe": transcribe, "asr-runtime": main}[sys.argv[1]].main(sys.argv[2:]))
