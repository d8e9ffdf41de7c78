"""`asr-runtime models`."""

import argparse
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from asr_runtime.apps.cli.shell import say
from asr_runtime.apps.cli.tables import table
from asr_runtime.engine.sessions.devices import PRECISIONS
from asr_runtime.errors import OptionError
from asr_runtime.options import Options
from asr_runtime.options.checks import TASKS
from asr_runtime.store.cache import CacheEntry, built_models, cache_folder
from asr_runtime.store.catalogue import AUTO, CATALOGUE, DEFAULT_MODEL
from asr_runtime.store.downloads import delete_downloads
from asr_runtime.store.lineup import EVERY_MODEL
from asr_runtime.store.names import HubModel, resolve

SUMMARY = "list the models, fetch some ahead of time, free their downloads, or remove them"
ACTIONS = ("list", "fetch", "trim", "remove")
ACTION_HELP = "trim deletes what was downloaded for built models, which run without it"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=ACTIONS, default="list", help=ACTION_HELP)
    parser.add_argument("names", nargs="*", metavar="MODEL", help="names, hub ids or folders")
    parser.add_argument("--precision", choices=PRECISIONS, default="auto", help="for fetch")
    parser.add_argument("-l", "--language", help="fetch only what auto needs for these")


def run(flags: argparse.Namespace) -> int:
    if flags.action == "list":
        _list()
    elif flags.action == "fetch":
        _fetch(flags.names or [DEFAULT_MODEL], flags.precision, flags.language)
    elif flags.action == "trim":
        _trim(flags.names)
    elif flags.names:
        _remove(flags.names)
    else:
        raise OptionError("name the models to remove")
    return 0


def _list() -> None:
    built = built_models()
    rows = [("MODEL", "PARAMETERS", "LANGUAGES", "LICENCE", "TESTED", "BUILT")]
    for entry in CATALOGUE.values():
        size, codes = f"{entry.million_parameters} M", entry.languages
        languages = codes[0] if len(codes) == 1 else str(len(codes) or "multilingual")
        tested, builds = entry.pin.commit[:7] if entry.pin else "never", built.pop(entry.name, [])
        rows.append((entry.name, size, languages, entry.licence, tested, _describe(builds)))
    rows += [(name, "", "", "", "", _describe(folders)) for name, folders in built.items()]
    print(table(rows))
    say("")
    say("TESTED is the revision that has been run with asr-runtime, and the one that is fetched.")
    say(f"The default is {DEFAULT_MODEL}, which chooses. Built models are kept in {cache_folder()}")
    for line in _kernels_in_use():
        say(line)


def _kernels_in_use() -> Iterator[str]:
    from asr_runtime.engine.kernels.library import chosen_library
    from asr_runtime.engine.sessions.providers import why_no_kernels

    if cause := why_no_kernels():
        yield f"int8 runs on onnxruntime's operators, and not on asr-runtime's kernels: {cause}."
        return
    for name, folders in built_models().items():
        builds = {folder.name for folder in folders}
        if "cpu-int8" in builds and "kernels-int8" not in builds:
            yield f"{name} was built without the kernels; `models remove` and `fetch` renew it."
    yield f"int8 runs on asr-runtime's kernels, for {chosen_library().stem}."


def _describe(folders: Iterable[Path]) -> str:
    sizes = {folder: sum(file.stat().st_size for file in folder.iterdir()) for folder in folders}
    variants = (f"{f.name.removeprefix('cpu-')} ({size / 1e6:.0f} MB)" for f, size in sizes.items())
    return ", ".join(variants) or "no"


def _fetch(names: list[str], precision: str, language: str | None) -> None:
    from asr_runtime.audio.speech.detector import load_silero
    from asr_runtime.models.loading.choice import ModelChoice
    from asr_runtime.pipeline.transcriber import Transcriber

    options = Options().updated(language=language)
    for choice in [ModelChoice(name, precision) for name in names]:
        # Asked for by name, it is an error not to get them.
        Transcriber(choice).prepare(options, () if language else TASKS, insists=True)
        say(f"{choice.name} is ready, and now starts without the network")
    load_silero()


def _trim(names: list[str]) -> None:
    built = built_models()
    from_hub = [name for name in built if not Path(name).is_absolute()]
    for name in _each_model(names, built) if names else from_hub:
        if str(source := resolve(name)) not in built:
            raise OptionError(f"{source} is not built, so its download is still needed")
        if isinstance(source, HubModel) and (freed := delete_downloads(source)):
            say(f"Freed {freed / 1e6:,.0f} MB that {source} was built from")
        else:
            say(f"Nothing that asr-runtime downloaded for {source} is left; see `hf cache ls`")


def _each_model(names: list[str], built: Container[str]) -> list[str]:
    of_auto = [name for name in EVERY_MODEL if name in built]
    return [each for name in names for each in (of_auto if name == AUTO else [name])]


def _remove(names: list[str]) -> None:
    built = built_models()
    for name in _each_model(names, built):
        # As listed, so that what was built from a folder can be removed after the folder has gone.
        source = name if name in built and name not in CATALOGUE else resolve(name)
        folders = built.pop(str(source), [])
        for folder in folders:
            CacheEntry(folder).remove()
        say(f"Removed what was built from {source}" if folders else f"{source} is not built")
        if folders and isinstance(source, HubModel):
            say(f"To delete its download too, run: hf cache rm model/{source.repository}")
