"""Writes the two modules of the package that follow from the C library.

_declarations.py gives cffi the public headers, and _keywords.py gives type checkers the options
table. With --link, the folder also gets links to the package's sources and to the library, and
can then be imported where it is.
"""

import argparse
import re
from pathlib import Path
from typing import Any

import cffi
from cffi.recompiler import make_py_source

HERE = Path(__file__).resolve().parent
HEADERS = HERE.parents[1] / "include"
NOTICE = '"""Written by generate.py from the options table."""'
TYPES = {
    "BOOLEAN": "bool",
    "INTEGER": "int",
    "NUMBER": "float",
    "WORD": "str",
    "TEXT": "str",
    "TEXT_LIST": "str | Sequence[str]",
    "TOKEN_MAP": "Mapping[int, float]",
    "OBJECT": "Mapping[str, Any]",
    "TOKEN_LIST": "Sequence[int]",
    "PATH": "str | PathLike[str]",
    "JSON": "str | Sequence[Any] | Mapping[str, Any]",
    "KEY": "int | str",
}


def declarations(header: str, seen: set[str]) -> str:
    """A header after those that it includes, without comments and preprocessor lines."""
    if header in seen:
        return ""
    seen.add(header)
    text = (HEADERS / header).read_text(encoding="utf-8").replace("\\\n", "")
    text = re.sub(r"//[^\n]*|/\*.*?\*/", "", text, flags=re.DOTALL)
    included = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    own = re.sub(r"^[ \t]*#.*|\bTL_API\b", "", text, flags=re.MULTILINE)
    return "".join(declarations(name, seen) for name in included) + own


def keywords(ffi: Any, library: Any) -> str:
    rows: list[Any] = []
    while row := library.tl_option_at(len(rows)):
        rows.append(row)
    loading = library.TL_SCOPE_HUB | library.TL_SCOPE_MODEL | library.TL_SCOPE_ENGINE
    groups = {"Sampling", "Penalties", "Watermark"}
    classes = {
        "ModelOptions": [row for row in rows if row.scope & loading],
        "RequestOptions": [row for row in rows if row.scope & library.TL_SCOPE_REQUEST],
        "GuideOptions": [row for row in rows if ffi.string(row.group) == b"Guides"],
        "SamplerOptions": [row for row in rows if ffi.string(row.group).decode() in groups],
    }
    lines = [
        NOTICE,
        "from collections.abc import Mapping, Sequence",
        "from os import PathLike",
        "from typing import Any, TypedDict",
    ]
    for name, members in classes.items():
        lines.append(f"\n\nclass {name}(TypedDict, total=False):")
        for row in members:
            kind = ffi.string(ffi.cast("tl_option_type", row.type)).removeprefix("TL_OPTION_")
            # Each function spells out `schema`, whose type decides that of the result.
            if kind != "SCHEMA":
                lines.append(f"    {ffi.string(row.name).decode()}: {TYPES[kind]} | None")
                lines.append(f"    {ffi.string(row.help).decode()!r}")
    return "\n".join(lines) + "\n"


def link(folder: Path, library: Path) -> None:
    sources = {path.name: path for path in (HERE / "tokenloom").iterdir() if path.is_file()}
    for path in folder.iterdir():
        if path.is_symlink():
            path.unlink()
    for name, source in (sources | {"libtokenloom.so": library}).items():
        (folder / name).symlink_to(source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--link", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    ffi = cffi.FFI()
    ffi.cdef(declarations("tokenloom/tokenloom.h", set()))
    make_py_source(ffi, "tokenloom._declarations", str(given.folder / "_declarations.py"))
    (given.folder / "_declarations.pyi").write_text("from typing import Any\n\nffi: Any\n")
    table = keywords(ffi, ffi.dlopen(str(given.library.resolve())))
    (given.folder / "_keywords.py").write_text(table, encoding="utf-8")
    if given.link:
        link(given.folder, given.library.resolve())


if __name__ == "__main__":
    main()
