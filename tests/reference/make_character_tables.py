"""Writes src/tokenizer/character_tables.c by asking `tokenizers` about every character.

Its normalizers know an older Unicode than ours, and models were trained on what they gave.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path

from tokenizers import normalizers, pre_tokenizers

TARGET = Path(__file__).resolve().parents[2] / "src" / "tokenizer" / "character_tables.c"
HEAD = """// Written by tests/reference/make_character_tables.py.
#include "tokenizer/character_tables.h"

#include "base/sizes.h"
"""
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

decompose = normalizers.NFD().normalize_str
decompose_fully = normalizers.NFKD().normalize_str
clean = normalizers.BertNormalizer(True, False, False, False).normalize_str
strip_nonspacing = normalizers.BertNormalizer(False, False, True, False).normalize_str
strip_marks = normalizers.StripAccents().normalize_str
split_punctuation = pre_tokenizers.Punctuation().pre_tokenize_str


def is_normalizable(character: str) -> bool:
    """A mark with a combining class lets the marks of classes 240 and 1 around it be sorted."""
    between = f"\u0345{character}\u0334"
    return bool(decompose_fully(character) != character or decompose(between) != between)


SETS: dict[str, Callable[[str], bool]] = {
    "control": lambda character: not clean(character),
    "punctuation": lambda character: len(split_punctuation("a" + character)) == 2,
    "mark": lambda character: not strip_marks(character),
    "nonspacing": lambda character: not strip_nonspacing(character),
    "normalizable": is_normalizable,
}


def table(name: str, holds: Callable[[str], bool]) -> str:
    ranges: list[list[int]] = []
    for code in map(ord, filter(holds, CHARACTERS)):
        if ranges and ranges[-1][1] == code - 1:
            ranges[-1][1] = code
        else:
            ranges.append([code, code])
    bounds = "".join(f"0x{first:X}, 0x{last + 1:X}, " for first, last in ranges)
    return (
        f"\nstatic const int32_t {name}[] = {{{bounds}}};\n\n"
        f"bool character_is_{name}(int32_t code) {{\n"
        f"return character_within(code, {name}, COUNT_OF({name}));\n}}\n"
    )


def main() -> None:
    TARGET.write_text(HEAD + "".join(table(name, holds) for name, holds in SETS.items()))
    subprocess.run(["clang-format-14", "-i", TARGET], check=True)


if __name__ == "__main__":
    main()
