"""What the tests of downloads share: a model to publish, and a user who pulls it."""

import random
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mock_hub import Hub, blob_name

NAME = "acme/tiny"
WEIGHTS = "model.safetensors"
MODEL = {
    "config.json": b'{"model_type": "llama"}',
    "generation_config.json": b'{"eos_token_id": 2}',
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b"{}",
    "special_tokens_map.json": b"{ }",
    "chat_template.jinja": b"",
    "additional_chat_templates/tool_use.jinja": b"tools",
    WEIGHTS: random.Random(0).randbytes(300_000),
}


class User:
    """Runs the command against `hub`, with a cache of their own."""

    def __init__(self, command: Any, hub: Hub) -> None:
        self.command = command
        self.hub = hub
        self.commit = hub.publish(NAME, MODEL)
        self.folder: Path = command.home / "hub" / "models--acme--tiny"
        self.blob = self.folder / "blobs" / blob_name(WEIGHTS, MODEL[WEIGHTS])
        self.part = self.blob.with_suffix(".incomplete")
        command.environment |= {"HF_ENDPOINT": f"{hub.address}/", "HF_HUB_OFFLINE": "0"}

    def pull(self, name: str = NAME, *flags: str, **env: object) -> Path:
        result = self.command("pull", name, *flags, env=env)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.removesuffix("\n"))

    def refusal(self, name: str = NAME, *flags: str, **env: object) -> str:
        result = self.command("pull", name, *flags, env=env)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        return str(result.stderr)

    def start(self) -> "subprocess.Popen[str]":
        process: subprocess.Popen[str] = self.command.start("pull", NAME)
        return process

    def leave_part(self, content: bytes) -> None:
        self.part.parent.mkdir(parents=True)
        self.part.write_bytes(content)


def serving(hub: Hub) -> Iterator[Hub]:
    """The body of a fixture."""
    yield hub
    hub.stop()


def contents(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*") if not path.is_dir())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
