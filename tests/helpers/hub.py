"""A stand-in for the Hugging Face hub, which serves one folder as any model of `acme`."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler

COMMITS = {"main": "a" * 40, "v1": "b" * 40}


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
        if owner != "acme" or (name == "private" and self.headers["Authorization"] != "Bearer key"):
            return self.answer(401, {"X-Error-Code": "RepoNotFound"})
        if commit not in COMMITS.values():
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if not (hub.folder / file).is_file():
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        data = (hub.folder / file).read_bytes()
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(data).hexdigest()}
        claimed = hub.claimed_bytes if file.endswith(".safetensors") else None
        self.answer(200, headers, claimed or len(data))
        if self.command == "GET":
            cut = hub.cuts_weights and file.endswith(".safetensors")
            self.wfile.write(data[:1000] if cut else data)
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
