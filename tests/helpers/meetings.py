"""A virtual microphone and loudspeakers, and `asr-runtime record` as a user runs it."""

import subprocess
import threading
from pathlib import Path

import soundfile

from asr_runtime import Transcript
from helpers.commands import send, start, wait_until
from helpers.room import Room, opened_room


class Devices(Room):
    SINKS = ("loudspeakers", "headphones", "room")

    def plug_in(self, sink):
        subprocess.run(["pactl", "set-default-sink", sink], check=True)

    def talk(self, sides, sink="loudspeakers"):
        """[time, 2]: what the microphone hears, and what the system plays."""
        (far := threading.Thread(target=self.play, args=[sides[:, 1], sink])).start()
        self.play(sides[:, 0])
        far.join()


def opened_devices():
    return opened_room(Devices)


class Recorder:
    def __init__(self, name, *flags, waits_for="Listening to", **settings):
        self.name, self.messages, self.captions = Path(name), [], []
        self.process = process = start("asr-runtime", "record", name, *flags, **settings)
        pipes = (process.stderr, self.messages), (process.stdout, self.captions)
        self._readers = [threading.Thread(target=self._read, args=pipe) for pipe in pipes]
        for reader in self._readers:
            reader.start()
        self.wait_for(waits_for)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.process.kill()
        self.wait()

    def wait_for(self, text):
        wait_until(lambda: self.has_said(text) or not self._readers[0].is_alive())
        assert self.has_said(text), self.messages

    def has_said(self, text):
        return any(text in line for line in [*self.messages, *self.captions])

    def stop(self, signal="SIGINT"):
        send(self.process, signal)
        return self.wait()

    def wait(self):
        for reader in self._readers:
            reader.join(120)
        return self.process.wait(1)

    @property
    def samples(self):
        return soundfile.read(f"{self.name}.flac", dtype="float32", always_2d=True)[0]

    @property
    def transcript(self):
        return Transcript.from_json(Path(f"{self.name}.json").read_bytes())

    @staticmethod
    def _read(pipe, lines):
        with pipe:
            for line in pipe:
                lines.append(line.decode().rstrip())
