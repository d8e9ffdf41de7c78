"""Captures the microphone or the system's sound, each in a process that ends if it fails."""

import logging
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from asr_runtime.apps.desktop.meeting.messages import Arrived, Opened
from asr_runtime.apps.desktop.meeting.processes import Parent
from asr_runtime.audio.source import Block
from asr_runtime.errors import AsrError, OptionError, reason
from asr_runtime.pipeline.live.devices import find_device
from asr_runtime.pipeline.live.microphone import Microphone
from asr_runtime.support.tensors import Floats

RATE = 48_000
# In seconds. PulseAudio delivers once a block is full, and Windows loses what does not fit in one.
BLOCK_LENGTH = 0.5 if sys.platform == "win32" else 0.03
WAIT = 0.1
LOOK_AFTER = 0.2  # For other loudspeakers.
MAC_DRIVER = "BlackHole"
WITHOUT = "or add --no-system to record only the microphone"

log = logging.getLogger("asr_runtime")


def capture_input(wanted: str | None, parent: Parent) -> None:
    # Blocks of another size than the device's would arrive in a rhythm that looks like a drift.
    microphone = Microphone(find_device(wanted), block_length=0, warns=False)
    parent.send(Opened(microphone.name))
    reported = 0.0
    while not parent.wants_end.is_set():
        if blocks := microphone.take(WAIT):
            _send(parent, np.concatenate(blocks), microphone.sample_rate)
        if microphone.lost_seconds > reported:
            reported = microphone.lost_seconds
            log.warning("the driver of '%s' has dropped about %.2f s", microphone.name, reported)


def capture_system(wanted: str | None, parent: Parent) -> None:
    """What the loudspeakers play. Unless they are named, it follows a change to others."""
    if sys.platform == "darwin":
        try:
            capture_input(wanted or MAC_DRIVER, parent)
        except OptionError as error:
            raise OptionError(
                f"{error}. For the system's sound, macOS needs {MAC_DRIVER} (`brew install "
                "blackhole-2ch`) and, in Audio MIDI Setup, a Multi-Output Device of that and your "
                f"loudspeakers; set those up, {WITHOUT}"
            ) from error
        return
    library = _soundcard()
    while not parent.wants_end.is_set():
        output = _output(library, wanted)
        try:
            _capture_output(library, output, parent, lambda: _output(library, wanted).id)
        except RuntimeError as error:
            raise AsrError(
                f"cannot record what '{output.name}' plays ({reason(error)}); choose another "
                f"output with --system-device, {WITHOUT}"
            ) from error


def _capture_output(library: Any, output: Any, parent: Parent, chosen: Callable[[], str]) -> None:
    name = output.id if sys.platform == "win32" else f"{output.id}.monitor"
    loopback = library.get_microphone(name, include_loopback=True)
    with loopback.recorder(RATE, blocksize=round(BLOCK_LENGTH * RATE)) as recorder:
        parent.send(Opened(output.name))
        while chosen() == output.id and not parent.wants_end.is_set():
            until = time.perf_counter() + LOOK_AFTER
            while time.perf_counter() < until:
                _send(parent, recorder.record(), RATE)


def _send(parent: Parent, samples: Floats, rate: float) -> None:
    parent.send(Arrived(Block(np.asarray(samples, np.float32), rate), time.perf_counter()))


def _soundcard() -> Any:
    try:
        import soundcard
    except Exception as error:  # OSError without libpulse, and a failed assertion without a server.
        cause = reason(error) if str(error) else "no sound server answers"
        raise AsrError(
            f"cannot reach the system's sound ({cause}); on Linux, start PulseAudio or "
            f"pipewire-pulse, {WITHOUT}"
        ) from error
    return soundcard


def _output(library: Any, wanted: str | None) -> Any:
    if not (outputs := library.all_speakers()):
        raise AsrError(f"there are no loudspeakers or headphones; connect some, {WITHOUT}")
    if wanted is None:
        return library.default_speaker()
    text = wanted.strip().casefold().removesuffix(".monitor")
    found = [each for each in outputs if text in (each.id.casefold(), each.name.casefold())]
    found = found or [each for each in outputs if text in each.name.casefold()]
    if len(found) != 1:
        problem = "matches several outputs" if found else "is none of the outputs"
        choices = ", ".join(f"'{each.name}' ({each.id})" for each in found or outputs)
        raise OptionError(f"--system-device '{wanted}' {problem}; choose from {choices}")
    return found[0]
