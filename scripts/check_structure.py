"""Checks what no standard linter does: line widths, the order of layers, and exported names."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

COLUMNS = 100
LAYERS = [
    "base",
    "format",
    "hub",
    "kernels",
    "gpu",
    "tokenizer",
    "chat",
    "model",
    "sample",
    "guide",
    "decode",
    "train",
]
FOLDERS = [".ci", "apps", "bench", "cmake", "examples", "include", "scripts", "src", "tests"]
FOLDERS += ["bindings", "web"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def source_files() -> Iterator[Path]:
    yield from (Path("CMakeLists.txt"), Path("Makefile"))
    for folder in FOLDERS:
        for path in sorted(Path(folder).rglob("*")):
            is_code = path.suffix in {"", ".c", ".h", ".py", ".cmake", ".comp", ".glsl"}
            if is_code and path.is_file() and "fixtures" not in path.parts:
                yield path


def may_include(path: Path, header: str) -> bool:
    if ".." in header.split("/"):
        return False
    layer = header.split("/")[0]
    if layer not in LAYERS or path.parts[0] == "tests":
        return True
    return path.parts[0] == "src" and path.parts[1] in LAYERS[LAYERS.index(layer) :]


def file_problems(path: Path) -> Iterator[str]:
    if path.parts[0] == "src" and path.parts[1] not in LAYERS:
        yield f"{path}: not in a known layer"
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if len(line) > COLUMNS:
            yield f"{path}:{number}: {len(line)} columns; the limit is {COLUMNS}"
        include = INCLUDE.match(line)
        if include and not may_include(path, include[1]):
            yield f"{path}:{number}: the order of layers forbids including {include[1]}"


def export_problems(library: str, scope: str) -> Iterator[str]:
    command = ["nm", scope, "--defined-only", "--print-file-name", library]
    exported = {line.split()[-1] for line in subprocess.check_output(command).decode().splitlines()}
    headers = "".join(path.read_text(encoding="utf-8") for path in Path("include").rglob("*.h"))
    declared = set(re.findall(r"^TL_API [^(;]*\b(tl_\w+)\(", headers, re.MULTILINE))
    for name in sorted(exported - declared):
        yield f"{library}: exports {name}, which is no tl_ function of the public headers"
    for name in sorted(declared - exported):
        yield f"{library}: lacks the public function {name}"


def main() -> int:
    problems = [problem for path in source_files() for problem in file_problems(path)]
    problems += export_problems("build/libtokenloom.so", "--dynamic")
    problems += export_problems("build/libtokenloom.a", "--extern-only")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
