"""A Hugging Face hub on loopback, with the faults that a real one and its network have."""

import hashlib
import json
import re
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

PAGE_SIZE = 4
API = re.compile(r"/api/models/([^/]+/[^/]+)/(revision|tree)/([^/]+)")
RESOLVE = re.compile(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")

Files = dict[str, bytes]


def is_large(path: str) -> bool:
    return path.endswith((".safetensors", ".gguf"))


def blob_name(path: str, content: bytes) -> str:
    if is_large(path):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def tree_entry(path: str, content: bytes) -> dict[str, Any]:
    facts = {"oid": blob_name(path, content), "size": len(content)}
    if is_large(path):
        return {"type": "file", "path": path, "oid": "0" * 40, "size": len(content), "lfs": facts}
    return {"type": "file", "path": path, **facts}


@dataclass
class Request:
    path: str
    range: str | None
    authorization: str | None


@dataclass
class Fault:
    """What goes wrong with one request for a file."""

    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    content: bytes | None = None  # sent in place of the file
    cut_after: int | None = None  # bytes, after which the connection closes
    hold_after: int | None = None  # bytes, after which the rest waits for `release`
    ignores_range: bool = False


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Hub"

    def log_message(self, format: str, *arguments: Any) -> None:
        """Keeps the log of requests out of the test's output."""

    def do_GET(self) -> None:
        hub = self.server
        hub.requests.append(
            Request(self.path, self.headers["Range"], self.headers["Authorization"])
        )
        address = urlsplit(self.path)
        match = API.fullmatch(address.path) or RESOLVE.fullmatch(address.path)
        if hub.refusal:
            self.answer(*hub.refusal)
        elif not match or match[1] not in hub.revisions:
            self.answer(401, {"X-Error-Code": "RepoNotFound"})
        elif match.re is RESOLVE:
            self.send_file(match[2], unquote(match[3]))
        elif (commit := hub.revisions[match[1]].get(unquote(match[3]))) is None:
            self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        elif match[2] == "revision":
            self.answer(200, {}, json.dumps({"sha": commit}).encode())
        else:
            self.send_tree(address.path, commit, int(parse_qs(address.query).get("cursor", "0")[0]))

    def answer(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.send_head(status, headers, len(body))
        self.wfile.write(body)

    def send_head(self, status: int, headers: dict[str, str], size: int) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(size)}).items():
            self.send_header(name, value)
        self.end_headers()

    def send_tree(self, path: str, commit: str, start: int) -> None:
        hub = self.server
        entries = [hub.edit_entry(tree_entry(*file)) for file in hub.commits[commit].items()]
        entries.append({"type": "directory", "path": "folder.gguf", "oid": "1" * 40, "size": 0})
        end = start + PAGE_SIZE
        link = f'<{hub.elsewhere or hub.address}{path}?recursive=true&cursor={end}>; rel="next"'
        headers = {"link": link} if end < len(entries) else {}
        self.answer(200, headers, json.dumps(entries[start:end]).encode())

    def send_file(self, commit: str, path: str) -> None:
        hub = self.server
        if hub.elsewhere and is_large(path):
            self.answer(302, {"Location": hub.elsewhere + self.path}, b"Found. Redirecting")
            return
        fault = hub.faults[path].pop(0) if hub.faults.get(path) else Fault()
        if fault.status:
            self.answer(fault.status, fault.headers, b"an error page")
            return
        content = hub.commits[commit][path] if fault.content is None else fault.content
        asked = None if fault.ignores_range else self.headers["Range"]
        start = int(asked.removeprefix("bytes=").removesuffix("-")) if asked else 0
        part = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        self.send_head(206 if asked else 200, part if asked else {}, len(content) - start)
        body = content[start:]
        if fault.hold_after is not None:
            self.wfile.write(body[: fault.hold_after])
            hub.release.wait()
            body = body[fault.hold_after :]
        self.wfile.write(body[: fault.cut_after])
        self.close_connection = fault.cut_after is not None


class Hub(ThreadingHTTPServer):
    """Serves from the moment it is made until `stop`."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.revisions: dict[str, dict[str, str]] = {}  # repository -> revision -> commit
        self.commits: dict[str, Files] = {}
        self.requests: list[Request] = []
        self.faults: dict[str, list[Fault]] = {}  # by path; each is used once
        self.refusal: tuple[int, dict[str, str]] | None = None  # the answer to everything
        self.elsewhere: str | None = None  # serves the large files and the later pages
        self.edit_entry: Callable[[dict[str, Any]], dict[str, Any]] = lambda entry: entry
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Tests make clients leave in the middle of an answer."""

    def stop(self) -> None:
        self.release.set()
        self.shutdown()
        self.server_close()

    def publish(self, name: str, files: Files, revision: str = "main") -> str:
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.commits[commit] = files
        self.revisions.setdefault(name, {}).update({revision: commit, commit: commit})
        return commit

    def requests_for(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path.endswith(f"/{path}")]
