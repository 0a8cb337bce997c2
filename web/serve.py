"""Serves the built playground on loopback, until Ctrl-C."""

import argparse
import contextlib
import re
import sys
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class Handler(SimpleHTTPRequestHandler):
    # The system's own table may lack these, and a browser refuses a module of another type.
    extensions_map = {".js": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def __init__(self, *arguments: Any, policy: str, directory: str) -> None:
        self.policy = policy
        super().__init__(*arguments, directory=directory)

    def do_GET(self) -> None:
        if self.path != "/":
            super().do_GET()
            return
        self.send_response(HTTPStatus.FOUND)
        self.send_header("Location", "/playground/")
        self.end_headers()

    def end_headers(self) -> None:
        # A worker is bound by the policy that comes with its script, not by the page's.
        self.send_header("Content-Security-Policy", self.policy)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only failures are worth a line."""


def page_policy(site: Path) -> str:
    page = site / "playground" / "index.html"
    found = re.search(r'Content-Security-Policy" content="([^"]+)"', page.read_text("utf-8"))
    if not found:
        raise ValueError(f"{page} has no Content-Security-Policy")
    return " ".join(found[1].split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="the folder that `make web` fills")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any that is free")
    given = parser.parse_args()
    try:
        handler = partial(Handler, policy=page_policy(given.site), directory=str(given.site))
        server = ThreadingHTTPServer(("127.0.0.1", given.port), handler)
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"cannot serve {given.site} on port {given.port}: {error}")
    print(f"The playground is at http://127.0.0.1:{server.server_port}/playground/", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
