"""Imports onnxruntime, and opens its sessions. All else takes the library from here."""

import logging
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from asr_runtime.engine.kernels.library import NoKernels, chosen_library
from asr_runtime.engine.sessions.devices import (
    DEVICES,
    ONE_THREAD,
    Placement,
    how_to_install,
    installed_builds,
)
from asr_runtime.engine.sessions.forking import keep_in_children
from asr_runtime.errors import DamagedFile, ModelError, reason
from asr_runtime.store.cache import CacheEntry, UnwritableCache, cache_folder
from asr_runtime.store.integrity import check_graph_files
from asr_runtime.support.tensors import Array

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, on import.
try:
    import onnxruntime as onnxruntime

    VERSION = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
except (ImportError, AttributeError) as broken:  # As removing one of two builds leaves it.
    _package = (installed_builds() or ["onnxruntime"])[-1]
    raise ModelError(
        f"onnxruntime cannot be imported ({reason(broken)}); {how_to_install(_package)}"
    ) from broken

log = logging.getLogger(__name__)

FATAL_ONLY = 4  # Failures reach the caller as exceptions; onnxruntime need not print them too.
# By default an idle session's threads spin on, and take cores from the session that runs.
# A short spin, where it can be had, still bridges the gap between two decoder steps.
NO_SPIN = ("session.force_spinning_stop", "1")
SHORT_SPIN = ("session.intra_op.spin_duration_us", "1000") if VERSION >= (1, 30) else NO_SPIN
FIRST_SAFE_REPLAY = (1, 32)  # In older ones a replayed Concat can read recycled memory.
FIRST_SAFE_COREML = (1, 25)  # Older ones crash on weights that lie outside the graph.
LARGEST_GRAPH = 2**31 - 2**20  # In bytes, that a protocol buffer can hold.
CPU_SETTINGS = {
    "session.use_env_allocators": "1",
    "session.use_device_allocator_for_initializers": "1",  # So that weights go with their session.
    "session.dynamic_block_base": "4",  # A thread that was held up is left less of the work.
}
SLOW_FUSIONS = ["SkipLayerNormFusion"]  # It takes several times as long as its two parts.
ARENA_BYTES = 2**27  # In one piece, freed blocks merge. Only pages that are written cost memory.
ALIASES = {"float": "float32", "double": "float64"}


class Port(NamedTuple):
    """An input or output as its graph declares it."""

    dtype: str
    dims: tuple[int | str | None, ...]

    def shape(self, **sizes: int) -> tuple[int, ...]:
        return tuple(dim if isinstance(dim, int) else sizes[str(dim)] for dim in self.dims)


@cache
def _share_one_arena() -> None:
    """Scratch memory then follows the graphs that run at once, not all that have ever run."""
    kinds = (onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT)
    settings = {"initial_chunk_size_bytes": ARENA_BYTES, "max_dead_bytes_per_chunk": 4096}
    with suppress(Exception):  # The program may have registered its own.
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo("Cpu", *kinds), onnxruntime.OrtArenaCfg(settings)
        )


def _register_kernels(options: onnxruntime.SessionOptions) -> None:
    with suppress(NoKernels):
        library = chosen_library()  # A wrong setting is the user's error, and is raised.
        with suppress(Exception):  # The probe then fails, and only graphs without them are built.
            options.register_custom_ops_library(str(library))


def _options(placement: Placement, *, spins: bool, packs: bool) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = placement.threads
    options.log_severity_level = FATAL_ONLY
    # A plan would be kept for every input shape, and nearly every span has a new one.
    options.enable_mem_pattern = False
    options.add_session_config_entry(*(SHORT_SPIN if spins else NO_SPIN))
    if placement.device == "cpu":
        _share_one_arena()
        _register_kernels(options)
        options.enable_mem_reuse = False  # The arena reuses buffers too, and frees them sooner.
        for entry in CPU_SETTINGS.items():
            options.add_session_config_entry(*entry)
        options.add_session_config_entry("session.disable_prepacking", str(int(not packs)))
    elif placement.device == "openvino":  # It wants the graph as written, to fuse in its own way.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def has_provider(device: str) -> bool:
    return _provider(device) in onnxruntime.get_available_providers()


def _provider(device: str) -> str:
    return f"{DEVICES[device].provider}ExecutionProvider"


def _ports(declared: Any) -> dict[str, Port]:
    kinds = (port.type.removeprefix("tensor(").removesuffix(")") for port in declared)
    pairs = zip(declared, kinds, strict=True)
    return {port.name: Port(ALIASES.get(kind, kind), tuple(port.shape)) for port, kind in pairs}


class Session:
    """One graph, ready to run from any number of threads."""

    def __init__(
        self,
        graph: Path | bytes,
        placement: Placement,
        *,
        spins: bool = True,
        replays: bool = False,
        packs: bool = True,
    ) -> None:
        """`spins` keeps its threads awake after a run, for a graph that will soon run again.

        With `replays`, CUDA records the run of each numbered Binding and then plays it back.
        Without `packs`, the CPU reads the weights where they lie on disk, and not from a copy in
        its kernels' layout. It opens five times as fast, and short inputs take a quarter longer.
        """
        self._spins, self._packs = spins, packs
        self.name = str(graph) if isinstance(graph, Path) else "a built-in graph"
        self.native: Any = None
        if replays and placement.device == "cuda" and VERSION < FIRST_SAFE_REPLAY:
            log.warning("steps will be slower, without a CUDA graph; upgrade onnxruntime-gpu")
        elif replays and placement.device == "cuda":
            try:
                self.native = self._open(graph, placement, enable_cuda_graph="1")
            except DamagedFile as error:
                log.warning("steps will be slower, without a CUDA graph: %s", error)
        self.native = self.native or self._open(graph, placement)
        self.inputs = _ports(self.native.get_inputs())
        self.outputs = _ports(self.native.get_outputs())
        self.copies_inputs = placement.device != "cpu"  # When they are bound, not when it runs.
        # Not every provider can run a session twice at once.
        self.turn = nullcontext() if placement.device == "cpu" else threading.Lock()

    def run(self, inputs: Mapping[str, Array]) -> list[Array]:
        try:
            with self.turn:
                return list(self.native.run(None, inputs))
        except Exception as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> ModelError:
        return ModelError(f"{self.name} failed: {reason(error)}")

    def _open(self, graph: Path | bytes, placement: Placement, **settings: str) -> Any:
        device, provider = placement.device, _provider(placement.device)
        if device == "cuda":
            _find_cuda_libraries()
        providers = [(provider, {**DEVICES[device].options, **settings, **placement.options})]
        model = _for_coreml(graph) if device == "coreml" and isinstance(graph, Path) else graph
        options = _options(placement, spins=self._spins, packs=self._packs)
        try:
            native = onnxruntime.InferenceSession(
                model,
                options,
                providers,
                enable_fallback=0,
                disabled_optimizers=SLOW_FUSIONS if device == "cpu" else None,
            )
        except Exception as error:  # onnxruntime's errors have no narrower common base.
            if isinstance(graph, Path):
                check_graph_files(graph)
            place = "" if device == "cpu" else f" on '{device}'"
            raise DamagedFile(f"cannot load {self.name}{place}: {reason(error)}") from error
        if provider not in native.get_providers():
            raise ModelError(
                f"the device '{device}' did not start; check its driver and any provider options, "
                f"and for its libraries {how_to_install(DEVICES[device].package)}"
            )
        if placement.threads > 1 or device != "cpu":
            keep_in_children(native)
        return native


def open_encoder(folder: Path, placement: Placement) -> Session:
    return Session(folder / "encoder.onnx", placement, spins=False, packs=not placement.is_brief)


def _for_coreml(graph: Path) -> Path | bytes:
    """With its weights inside where they fit: that provider has had faults in reading them."""
    import onnx

    check_graph_files(graph)
    if sum(path.stat().st_size for path in graph.parent.glob(f"{graph.name}*")) < LARGEST_GRAPH:
        with suppress(Exception):  # Not ONNX at all, which onnxruntime's message says.
            return bytes(onnx.load(graph).SerializeToString())
    elif VERSION < FIRST_SAFE_COREML:
        raise ModelError(f"CoreML needs onnxruntime 1.25 or later for {graph}, which is over 2 GB")
    return graph


@cache
def _find_cuda_libraries() -> None:
    """Those that pip installed, which are not on the system's path."""
    with suppress(Exception), redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()


def small_graph(name: str, placement: Placement = ONE_THREAD) -> Session:
    """A helper graph. It is cached only to spare the import of onnx, so memory will do instead."""

    def build() -> bytes:
        from asr_runtime.engine.graph.small import SMALL_GRAPHS

        return SMALL_GRAPHS[name]()

    def write(folder: Path) -> None:
        (folder / "graph.onnx").write_bytes(build())

    with suppress(UnwritableCache, DamagedFile):
        return Session(CacheEntry(cache_folder() / name).ensure(write) / "graph.onnx", placement)
    return Session(build(), placement)
