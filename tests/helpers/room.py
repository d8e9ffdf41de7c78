"""A private PulseAudio server, whose default input hears what is played."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from unittest.mock import patch

from helpers.audio import RATE, pcm
from helpers.commands import wait_until
from helpers.needs import needed


class Room:
    SINKS = ("room",)  # The first is the default output.

    def open(self):
        sinks = (
            f"sink_name={name} sink_properties=device.description={name}" for name in self.SINKS
        )
        modules = ["-Lmodule-native-protocol-unix", *(f"-Lmodule-null-sink {s}" for s in sinks)]
        self._server = subprocess.Popen(
            ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", *modules]
        )
        choose = ["pactl", "set-default-source", "room.monitor"]
        wait_until(lambda: not subprocess.call(choose, stderr=subprocess.DEVNULL))

    def kill(self):
        self._server.kill()
        self._server.wait()

    def play(self, samples, sink="room"):
        """It returns when they have been played. They are sent ahead, so no stall is heard."""
        settings = ["--format=s16le", f"--rate={RATE}", "--channels=1", "--latency-msec=30000"]
        subprocess.run(["pacat", "-d", sink, *settings], input=pcm(samples), check=True)


@contextmanager
def opened_room(kind=Room):
    needed(shutil.which("pulseaudio") and shutil.which("pacat"), "PulseAudio is not installed")
    with tempfile.TemporaryDirectory() as folder:  # Short, as the path of a socket must be.
        variables = {"XDG_RUNTIME_DIR": folder, "PULSE_SERVER": f"unix:{folder}/pulse/native"}
        with patch.dict(os.environ, variables):
            (room := kind()).open()
            try:
                yield room
            finally:
                room.kill()
