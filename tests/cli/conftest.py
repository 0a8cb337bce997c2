"""What the tests of the command share: a way to run it, a hub, and the tiny models."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from capped import Capped
from mock_hub import Hub
from pulling import User, serving
from served import Server, make_model

ROOT = Path(__file__).resolve().parents[2]

# A shell starts background jobs with Ctrl-C ignored, which the command would inherit and respect.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Command:
    """The built command, cut off from the user's Hugging Face cache, settings and network."""

    def __init__(self, path, scratch):
        self.path = path
        self.home = scratch / "huggingface"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("HF_", "HUGGING", "XDG_", "TOKENLOOM_API"))
            and not name.upper().endswith("_PROXY")
        }
        self.environment |= {
            "HOME": str(scratch),
            "HF_HOME": str(self.home),
            "HF_HUB_OFFLINE": "1",
        }

    def __call__(self, *arguments, env=None, timeout=60, **options):
        """Runs to the end. A None in `env` removes a variable; `options` go to subprocess.run."""
        options = self.settings(env, options)
        return subprocess.run(self.line(arguments), timeout=timeout, check=False, **options)

    def start(self, *arguments, env=None, **options):
        """The same as a subprocess.Popen, which the test must end."""
        return subprocess.Popen(self.line(arguments), **self.settings(env, options))

    def line(self, arguments):
        return [self.path, *(word if isinstance(word, bytes) else str(word) for word in arguments)]

    def settings(self, env, options):
        """Output is captured as UTF-8 unless `text=False`; stdin is empty unless given."""
        environment = self.environment | (env or {})
        defaults = {
            "env": {name: str(value) for name, value in environment.items() if value is not None},
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        if options.get("input") is None:
            defaults["stdin"] = subprocess.DEVNULL
        if options.get("text", True):
            defaults["encoding"] = "utf-8"
        return defaults | options


def find_command(scratch):
    path = Path(os.environ.get("TOKENLOOM", ROOT / "build" / "tokenloom")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is not built; run make, or set TOKENLOOM")
    return Command(path, scratch)


@pytest.fixture
def tokenloom(tmp_path):
    return find_command(tmp_path)


@pytest.fixture
def hub():
    yield from serving(Hub())


@pytest.fixture
def user(tokenloom, hub):
    return User(tokenloom, hub)


@pytest.fixture(scope="session")
def models():
    """The folder that tests/reference/make_models.py fills; its docstring lists the files."""
    return ROOT / "tests" / "fixtures" / "models"


@pytest.fixture
def instruct(models, tmp_path):
    """The tiny llama with a long context, and a template that ends each message with token 0."""
    folder = shutil.copytree(models / "llama", tmp_path / "instruct")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 1_000_000}))
    (folder / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ m.role }}:{{ m.content + eos_token }}{% endfor %}"
        "{{ mood }}{{ 'assistant:' if add_generation_prompt }}"
    )
    return folder


@pytest.fixture(scope="session")
def served_model(models, tmp_path_factory):
    return make_model(models, tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="session")
def server(served_model, tmp_path_factory):
    """One server with the default settings, for the tests that leave it as they found it."""
    with Server(find_command(tmp_path_factory.mktemp("server")), served_model) as running:
        yield running


@pytest.fixture
def serve(tokenloom, served_model):
    """Starts a server of the test's own, with flags."""
    return lambda *flags, **options: Server(tokenloom, served_model, *flags, **options)


@pytest.fixture
def capped(tokenloom, served_model, tmp_path):
    return Capped(tokenloom, tmp_path, served_model)
