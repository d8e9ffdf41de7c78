"""Finds input devices through PortAudio."""

from typing import Any, NamedTuple

from asr_runtime.audio.source import MOST_CHANNELS
from asr_runtime.errors import AsrError, OptionError, reason

# ALSA's routing devices claim dozens of channels, whatever lies behind them.
ROUTING_DEVICES = ("default", "sysdefault", "pulse", "pipewire", "jack")
NO_INPUT = (
    "no input device was found; connect a microphone, or pipe PCM to `transcribe --live -` "
    "or Recognizer.stream()"
)


class Device(NamedTuple):
    number: int
    name: str
    system: str  # PortAudio's host API, such as ALSA or WASAPI.
    sample_rate: float
    channels: int
    is_default: bool


def portaudio() -> Any:
    try:
        import sounddevice
    except Exception as error:  # OSError without the library, and its own error without a server.
        raise AsrError(
            f"the microphone needs PortAudio ({reason(error)}); install it, for example with "
            "`apt install libportaudio2` or `brew install portaudio`"
        ) from error
    return sounddevice


def rescan_devices() -> None:
    """PortAudio lists them only as it starts, and sounddevice has no public way to restart it."""
    library = portaudio()
    try:
        if library._initialized:
            library._terminate()
        library._initialize()
    except library.PortAudioError as error:
        raise AsrError(f"cannot reach the sound system ({reason(error)})") from error


def input_devices() -> list[Device]:
    library = portaudio()
    devices = []
    for number, device in enumerate(library.query_devices()):
        if channels := device["max_input_channels"]:
            most = 2 if device["name"] in ROUTING_DEVICES else MOST_CHANNELS
            system = library.query_hostapis(device["hostapi"])["name"]
            is_default = number == library.default.device[0]
            rate = device["default_samplerate"]
            devices.append(
                Device(number, device["name"], system, rate, min(channels, most), is_default)
            )
    if not devices:
        raise AsrError(NO_INPUT)
    return devices


def find_device(wanted: int | str | None) -> Device:
    """By number, by name, or by a part of its name in any case."""
    # Windows lists each device once for each sound system; the default one's comes first here.
    devices = sorted(input_devices(), key=lambda device: not device.is_default)
    if wanted is None:
        return devices[0]
    text = str(wanted).strip().casefold()
    found = [d for d in devices if text in (str(d.number), d.name.casefold())]
    if not found and not text.isdigit():
        found = [device for device in devices if text in device.name.casefold()]
        found = [device for device in found if device.system == found[0].system]
        if len(found) > 1:
            choices = ", ".join(f"{device.number} ({device.name})" for device in found)
            raise OptionError(f"'{wanted}' matches several input devices; choose from {choices}")
    if not found:
        raise OptionError(f"there is no input device '{wanted}'; see `transcribe --list-devices`")
    return found[0]
