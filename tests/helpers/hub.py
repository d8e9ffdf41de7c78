"""A stand-in for the Hugging Face hub, which serves one folder as any model of a few owners."""

import hashlib
import json
import shutil
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from asr_runtime.store.catalogue import PINS

COMMITS = {"main": "a" * 40, "v1": "b" * 40}
OWNERS = ("acme", "nvidia", "ibm-granite")


@contextmanager
def serving(folder, downloads, monkeypatch):
    """For the commands that are started meanwhile."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.folder, server.requests, server.cuts_weights = folder, [], False
        server.claimed_bytes, server.refusals, server.sent_bytes = None, [], 0
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(downloads))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@cache
def etag(path, *as_of):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.requests.append((self.command, self.path))
        if self.path.startswith("/api/models/acme/"):
            return self.list_files()
        _, owner, name, _, revision, file = [*self.path.split("/", 5), "", "", "", ""][:6]
        commit = COMMITS.get(revision, revision)
        if hub.refusals:
            return self.answer(*hub.refusals.pop())
        if owner not in OWNERS or (
            name == "private" and self.headers["Authorization"] != "Bearer key"
        ):
            return self.answer(401, {"X-Error-Code": "RepoNotFound"})
        if commit not in (*COMMITS.values(), *(pin.commit for pin in PINS.values())):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if not (hub.folder / file).is_file():
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        status = (path := hub.folder / file).stat()
        headers = {"X-Repo-Commit": commit, "ETag": etag(path, status.st_size, status.st_ctime_ns)}
        claimed = hub.claimed_bytes if file.endswith(".safetensors") else None
        self.answer(200, headers, claimed or status.st_size)
        if self.command == "GET":
            hub.sent_bytes += status.st_size
            with path.open("rb") as content:
                if hub.cuts_weights and file.endswith((".safetensors", ".gguf")):
                    self.wfile.write(content.read(1000))
                else:
                    shutil.copyfileobj(content, self.wfile)
        return None

    do_GET = do_HEAD

    def list_files(self):
        folder = self.server.folder
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*")]
        data = json.dumps([{"type": "file", "path": n, "size": 1, "oid": "0"} for n in names])
        self.answer(200, {}, len(data))
        self.wfile.write(data.encode())

    def answer(self, status, headers, length=0):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": length}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *details):
        pass
