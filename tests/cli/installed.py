"""Building the examples against an installed copy, as its users do."""

import os
import shlex
import subprocess

from conftest import ROOT


def output_of(*words, env=None):
    environment = os.environ | {"MAKEFLAGS": ""} | {k: str(v) for k, v in (env or {}).items()}
    done = subprocess.run(
        [str(word) for word in words], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def library_folder(prefix):
    (archive,) = prefix.rglob("libtokenloom.a")
    return archive.parent


def pkg_config(prefix, *flags):
    env = {"PKG_CONFIG_LIBDIR": library_folder(prefix) / "pkgconfig", "PKG_CONFIG_PATH": ""}
    return shlex.split(output_of("pkg-config", *flags, "tokenloom", env=env))


def build_with_cmake(prefix, folder, *flags):
    """Makes generate, with the shared library, and guide, with the static one."""
    source = ROOT / "examples"
    output_of(
        "cmake", "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *flags
    )
    output_of("cmake", "--build", folder)
