"""Installs the package as a user does, outside the checkout, and runs the README's example.

`make test-python` runs this after `make wheel`. It downloads the example's model.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# What the manylinux standard lets a wheel take from the system, of the libraries that we use.
BASELINE = re.compile(r"(ld-linux.*|lib(c|m|z|dl|rt|pthread|resolv))\.so")


def run(folder, *words):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(words, cwd=folder, env=environment, text=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_example_runs_in_a_clean_environment(tmp_path, source):
    [wheel] = (ROOT / "build-wheel/dist").glob("*.whl")
    tools = tmp_path / "venv/bin"
    run(tmp_path, sys.executable, "-m", "venv", "venv")
    run(tmp_path, tools / "pip", "install", wheel if source == "wheel" else f"git+{ROOT.as_uri()}")
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    printed = run(tmp_path, tools / "python", "-c", example).strip()
    assert "quantity=12 city='Utrecht'" in printed
    assert f"# {printed}" in example
    assert "Usage" in run(tmp_path, tools / "tokenloom", "--help")
    [package] = tmp_path.glob("venv/lib/*/site-packages/tokenloom")
    assert (package / "py.typed").exists()
    if source == "wheel":
        binaries = package / "libtokenloom.so", package.parent / "tokenloom.scripts/tokenloom"
        linked = run(tmp_path, "ldd", *binaries)
        assert "not found" not in linked
        paths = [Path(path) for path in re.findall(r"=> (\S+)", linked)]
        assert any(path.name.startswith("libcurl") for path in paths)
        outside = [path for path in paths if not path.is_relative_to(tmp_path)]
        assert [path for path in outside if not BASELINE.match(path.name)] == []
