"""A real server in a process of its own, on a free port of this machine."""

import json
import os
import re
import subprocess
import urllib.request
from contextlib import suppress

import openai
import psutil

from helpers.commands import command_line, wait_until


class Server:
    def __init__(self, folder, *flags, command="fake-asr-runtime", env=None):
        self.temporary = folder / "temporary"
        self.temporary.mkdir(exist_ok=True)
        self._log = folder / "log.txt"
        if os.path.isabs(command):  # Another installation's, which must run its own code.
            env = {"PYTHONPATH": "", **(env or {})}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command_line(command, "serve", "--port", "0", *flags),
                stderr=log,
                cwd=folder,
                env={**os.environ, "TMPDIR": str(self.temporary), **(env or {})},
            )
        wait_until(lambda: "Serving" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"http://\S+", self.log)[0]
        self.port = int(self.url.rsplit(":", 1)[1])
        self._at_start = set(self.temporary.iterdir())

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.process.kill()
        self.process.wait()
        assert "Traceback" not in self.log

    @property
    def log(self):
        return self._log.read_text("utf-8")

    def last_line(self, phrase):
        """The log's last line, once it has this in it. It is written after the reply."""
        wait_until(lambda: phrase in self.log.splitlines()[-1])
        return self.log.splitlines()[-1]

    def client(self, key="unused"):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0)

    def health(self):
        with urllib.request.urlopen(f"{self.url}/health") as response:
            return json.load(response)

    def settle(self):
        """Waits until nothing is left of any request: no place, and no temporary file."""
        wait_until(lambda: self.health() == {"status": "ok", "requests": 0, "streams": 0})
        assert set(self.temporary.iterdir()) == self._at_start
        assert self.spooled() == []

    def spooled(self):
        """Open temporary files. They have no names, so only the process's own list shows them."""
        if not psutil.LINUX:  # Wine shows /proc too, where that number is another process's.
            paths = [file.path for file in psutil.Process(self.process.pid).open_files()]
        else:
            links, paths = f"/proc/{self.process.pid}/fd", []
            for name in os.listdir(links):
                with suppress(FileNotFoundError):  # It has just been closed.
                    paths.append(os.readlink(f"{links}/{name}"))
        known = set(map(str, self._at_start))
        return [
            path for path in paths if path.startswith(str(self.temporary)) and path not in known
        ]


class Restartable:
    """A server that hangs, dies and comes back at the same address."""

    def __init__(self, folder, *flags):
        self._start = lambda *more: Server(folder, *flags, *more)
        self._server = self._start()
        self.url = self._server.url

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.kill()

    def hang(self):
        psutil.Process(self._server.process.pid).suspend()

    def kill(self):
        self._server.__exit__()

    def come_back(self):
        if self._server.process.poll() is None:
            psutil.Process(self._server.process.pid).resume()
        else:
            self._server = self._start("--port", self._server.port)
