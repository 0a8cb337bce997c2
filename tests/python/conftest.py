"""Makes the package importable over the library that is already built, and supplies tiny models."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
TEMPLATE = (
    "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}"
    "{% for m in messages %}{{ m.role }}:{{ m.content }}"
    "{% if 'tool_calls' in m %}{% for call in m.tool_calls %}"
    '<tool_call>\n{"name": "{{ call.function.name }}", '
    '"arguments": {{ call.function.arguments | tojson }}}\n</tool_call>'
    "{% endfor %}{% endif %}{{ eos_token }}{% endfor %}"
    "{{ 'assistant:' if add_generation_prompt }}"
)

_generate = [sys.executable, ROOT / "bindings/python/generate.py", "--link"]
subprocess.run([*_generate, BUILD / "libtokenloom.so", BUILD / "python/tokenloom"], check=True)
sys.path.insert(0, str(BUILD / "python"))

# A shell starts background jobs with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def fixtures():
    return ROOT / "tests" / "fixtures"


@pytest.fixture(scope="session")
def folder(fixtures, tmp_path_factory):
    """The tiny llama with a long context and a chat template."""
    path = shutil.copytree(fixtures / "models/llama", tmp_path_factory.mktemp("python") / "tiny")
    config = json.loads((path / "config.json").read_text())
    (path / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 1_000_000}))
    (path / "chat_template.jinja").write_text(TEMPLATE)
    return path


@pytest.fixture(scope="session")
def model(folder):
    import tokenloom

    return tokenloom.Model(folder, threads=1, kv_type="f32")


@pytest.fixture(scope="session")
def reference(fixtures):
    """What transformers computes with the tiny llama."""
    return json.loads((fixtures / "models/llama.json").read_text())


@pytest.fixture(scope="session")
def environment():
    """For a process that uses the built package and command."""
    return os.environ | {
        "PYTHONPATH": str(BUILD / "python"),
        "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}",
    }


@pytest.fixture(scope="session")
def command():
    """Runs the command, and gives the JSON lines that it prints."""

    def run(*arguments, lines=()):
        text = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        words = [BUILD / "tokenloom", *map(str, arguments)]
        done = subprocess.run(words, input=text, capture_output=True, check=False, timeout=120)
        assert done.stdout, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run
