"""Takes a command's flags from environment variables, as containers and services give them."""

import argparse
import os
from collections.abc import Iterator, Sequence

from asr_runtime.errors import OptionError

PREFIX = "ASR_RUNTIME_"
SWITCHES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
LISTS = ("--model", "--allow-host", "--allow-origin")  # Their values stand between commas.


def flags_from_environment(
    actions: Sequence[argparse.Action], typed: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """Each variable that is set, with the flags that it stands for. A typed flag wins."""
    names = {word.partition("=")[0] if word.startswith("--") else word[:2] for word in typed}
    for action in (action for action in actions if not names & {*action.option_strings}):
        flag = action.option_strings[-1]
        name = PREFIX + flag[2:].upper().replace("-", "_")
        value = os.environ.get(name)
        # Kubernetes sets NAME_PORT=tcp://… for a service of that name.
        if value is None or value.startswith("tcp://") or not (value or flag == "--api-key"):
            continue
        switch = SWITCHES.get(value.strip().lower())
        if action.nargs == 0 and switch is None:
            raise OptionError(f"{name} must be true or false")
        if action.nargs in (0, "?") and switch is not None:
            yield name, [flag] * switch
        else:
            values = map(str.strip, value.split(",")) if flag in LISTS else [value]
            yield name, [f"{flag}={each}" for each in values]
