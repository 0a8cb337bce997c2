"""make install and uninstall, and programs that use the installed copy."""

import json
import re

import pytest
from conftest import ROOT
from installed import build_with_cmake, library_folder, output_of, pkg_config

SETTINGS = ["--raw", "--max-tokens", 32, "--temperature", 0.7, "--seed", 7]


def make(target, **variables):
    """With what is already built."""
    output_of("make", "-C", ROOT, "-o", "all", target, *(f"{k}={v}" for k, v in variables.items()))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged, and so not where PREFIX says that it is."""
    stage = tmp_path_factory.mktemp("stage")
    make("install", DESTDIR=stage, PREFIX="/opt/loom")
    return stage / "opt" / "loom"


@pytest.fixture
def check_examples(tokenloom, models, prefix):
    def check(folder, env=None):
        expected = tokenloom("run", models / "gpt2", "Hello", *SETTINGS).stdout
        assert output_of(folder / "generate", models / "gpt2", "Hello", env=env) == expected
        assert json.loads(output_of(folder / "guide", models / "gpt2")).keys() == {"age", "name"}
        assert "[libtokenloom.so.0]" in output_of("readelf", "-d", folder / "generate")
        assert "libtokenloom" not in output_of("readelf", "-d", folder / "guide")

    return check


def test_the_command_and_every_header_are_installed(prefix):
    version = output_of(prefix / "bin" / "tokenloom", "--version").split()[1]
    assert pkg_config(prefix, "--modversion") == [version]
    assert files_in(prefix / "share") == {
        "man/man1/tokenloom.1",
        "bash-completion/completions/tokenloom",
        "fish/vendor_completions.d/tokenloom.fish",
    }
    assert files_in(prefix / "include") == files_in(ROOT / "include")


def test_no_installed_file_points_back_to_the_checkout(prefix):
    for path in [*prefix.rglob("*.pc"), *prefix.rglob("*.cmake")]:
        assert str(ROOT) + "/" not in path.read_text()
    for path in (prefix / "bin" / "tokenloom", library_folder(prefix) / "libtokenloom.so"):
        assert not re.search("RPATH|RUNPATH", output_of("readelf", "-d", path))


def test_the_examples_build_with_pkg_config(prefix, check_examples, tmp_path):
    shared = pkg_config(prefix, "--cflags", "--libs")
    static = pkg_config(prefix, "--cflags", "--libs", "--static")
    static[static.index("-ltokenloom")] = "-l:libtokenloom.a"
    for name, flags in (("generate", shared), ("guide", static)):
        output_of("cc", ROOT / "examples" / f"{name}.c", *flags, "-o", tmp_path / name)
    check_examples(tmp_path, {"LD_LIBRARY_PATH": library_folder(prefix)})


def test_the_examples_build_with_cmake(prefix, check_examples, tmp_path):
    build_with_cmake(prefix, tmp_path)
    check_examples(tmp_path)


def test_the_guide_example_takes_a_hub_name(prefix, user, hub, models, tmp_path):
    hub.publish("acme/words", {"tokenizer.json": (models / "gpt2/tokenizer.json").read_bytes()})
    build_with_cmake(prefix, tmp_path)
    printed = output_of(tmp_path / "guide", "acme/words", env=user.command.environment)
    assert json.loads(printed).keys() == {"age", "name"}


def test_uninstall_removes_its_own_files_and_no_others(tmp_path):
    prefix = tmp_path / "my tools"
    make("install", PREFIX=prefix)
    make("install", DESTDIR=tmp_path / "later", PREFIX="/usr")
    kept = files_in(tmp_path / "later")
    (prefix / "bin" / "other").touch()
    make("uninstall", PREFIX=prefix)
    assert files_in(prefix) == {"bin/other"}
    assert not list(prefix.rglob("tokenloom"))
    assert kept and files_in(tmp_path / "later") == kept
    make("uninstall", DESTDIR=tmp_path / "later", PREFIX="/usr")
    assert not files_in(tmp_path / "later")
