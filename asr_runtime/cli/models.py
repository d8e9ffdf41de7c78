"""`asr-runtime models`."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from asr_runtime.cli.shell import say
from asr_runtime.cli.tables import table
from asr_runtime.errors import OptionError
from asr_runtime.sessions.devices import PRECISIONS
from asr_runtime.store.cache import CacheEntry, built_models, cache_folder
from asr_runtime.store.catalogue import CATALOGUE, DEFAULT_MODEL
from asr_runtime.store.names import HubModel, resolve

SUMMARY = "list the models, fetch some ahead of time, or remove them"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "fetch", "remove"), default="list")
    parser.add_argument("names", nargs="*", metavar="MODEL", help="names, hub ids or folders")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="for fetch")


def run(flags: argparse.Namespace) -> int:
    if flags.action == "list":
        _list()
    elif flags.action == "fetch":
        _fetch(flags.names or [DEFAULT_MODEL], flags.precision)
    elif flags.names:
        _remove(flags.names)
    else:
        raise OptionError("name the models to remove")
    return 0


def _list() -> None:
    built = built_models()
    rows = [("MODEL", "PARAMETERS", "LANGUAGES", "LICENCE", "BUILT")]
    for entry in CATALOGUE.values():
        size, codes = f"{entry.million_parameters} M", entry.languages
        languages = codes[0] if len(codes) == 1 else str(len(codes) or "multilingual")
        rows.append(
            (entry.name, size, languages, entry.licence, _describe(built.pop(entry.name, [])))
        )
    rows += [(name, "", "", "", _describe(folders)) for name, folders in built.items()]
    print(table(rows))
    say("")
    say(f"The default is {DEFAULT_MODEL}. Built models are kept in {cache_folder()}")


def _describe(folders: Iterable[Path]) -> str:
    sizes = {folder: sum(file.stat().st_size for file in folder.iterdir()) for folder in folders}
    variants = (f"{f.name.removeprefix('cpu-')} ({size / 1e6:.0f} MB)" for f, size in sizes.items())
    return ", ".join(variants) or "no"


def _fetch(names: list[str], precision: str) -> None:
    from asr_runtime.audio.detector import load_silero
    from asr_runtime.loading.choice import ModelChoice

    for choice in [ModelChoice(name, precision) for name in names]:
        say(f"{choice.load().info.name} is ready, and now starts without the network")
    load_silero()


def _remove(names: list[str]) -> None:
    built = built_models()
    for name in names:
        # As listed, so that what was built from a folder can be removed after the folder has gone.
        source = name if name in built and name not in CATALOGUE else resolve(name)
        folders = built.pop(str(source), [])
        for folder in folders:
            CacheEntry(folder).remove()
        say(f"Removed what was built from {source}" if folders else f"{source} is not built")
        if folders and isinstance(source, HubModel):
            say(f"To delete its download too, run: hf cache rm model/{source.repository}")
