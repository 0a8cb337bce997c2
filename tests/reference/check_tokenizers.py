"""Compares ids, offsets and decoded text with `tokenizers`, on seeded strings.

Downloads only the tokenizer.json of each model, and fails on any difference but one: `tokenizers`
misplaces offsets next to a character that it drops, so those differences are only counted.
"""

import argparse
import ctypes
import random
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download
from library import BUILD, Library
from make_tokenizers import byte_offsets
from tokenizers import Tokenizer

MODELS = [
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
ADD_AND_PARSE_SPECIAL = 3
SKIP_SPECIAL = 1
SHOWN = 3

# The first and last character of each.
BLOCKS = {
    "ASCII": (0x20, 0x7E),
    "controls": (0x0, 0xA0),
    "Latin": (0xA0, 0x2FF),
    "Greek": (0x370, 0x3FF),
    "Cyrillic": (0x400, 0x4FF),
    "Armenian and Hebrew": (0x531, 0x5F4),
    "Arabic": (0x600, 0x6FF),
    "Devanagari": (0x900, 0x97F),
    "Bengali to Sinhala": (0x980, 0xDF4),
    "Thai": (0xE01, 0xE5B),
    "Tibetan to Georgian": (0xF00, 0x10FF),
    "Hangul letters": (0x1100, 0x11FF),
    "Ethiopic to Mongolian": (0x1200, 0x18AA),
    "accented Latin and Greek": (0x1E00, 0x1FFF),
    "punctuation and symbols": (0x2000, 0x27BF),
    "kana": (0x3000, 0x30FF),
    "squared words": (0x3200, 0x33FF),
    "ideographs": (0x4E00, 0x9FA5),
    "Hangul": (0xAC00, 0xD7A3),
    "compatibility forms": (0xF900, 0xFFFF),
    "mathematical letters": (0x1D400, 0x1D7FF),
    "emoji": (0x1F300, 0x1F64F),
    "rare ideographs": (0x20000, 0x2A6D6),
}
WORDS = (
    "The weaver's loom isn't new she'll THEY'RE I'd we've I'M don't n't unbelievable Istanbul "
    "İstanbul ΟΔΟΣ Straße naïve métier Tiếng Việt станок 织布机 こんにちは ｶﾞｷﾞ 베틀 नमस्ते مرحبا שלום "
    "สวัสดี ﬁne ½ ™ … 3.14 1,000 -7e+9 . , ? ! ' ## ##ing ▁ Ġ https://example.com/a?b=c&d=%20"
)
CODE = [
    "def weave(warp, *weft):\n    return [x ** 2 for x in warp]\n",
    "for (size_t i = 0; i < n; i++) {\r\n\tsum += a[i]->b;\r\n}",
    '{"key": [1, 2.5, null], "snake_case": "\\n"}',
    '<div class="a-b">&amp;</div> <!-- c -->',
    "SELECT * FROM t WHERE a <> 'b'; -- $x | `y` ~z^",
]
EMOJI = ["👩\u200d👩\u200d👧", "👍🏽", "🇳🇴🇯🇵", "❤\ufe0f", "1\ufe0f\u20e3", "🏳\ufe0f\u200d🌈", "🧵"]
SPACES = " \t\n\r\v\f\x85\xa0\u1680\u180e\u2003\u200b\u2028\u202f\u3000\ufeff"
DIGITS = ["0123456789", "0123456789", "٠١٢٣", "०१२३", "０１２３", "²³½Ⅷ"]
MARKS = [*map(chr, range(0x300, 0x370)), *"\u05b4\u064e\u093c\u094d\u0e31\u0f71\u20d7\u3099"]


def part(generator: random.Random, added: list[str]) -> str:
    choose, choices = generator.choice, generator.choices
    length = generator.randint(1, choose([3, 3, 8, 8, 40, 130]))
    first, last = choose(list(BLOCKS.values()))
    letters = "".join(chr(generator.randint(first, last)) for _ in range(min(length, 12)))
    kinds = [
        letters,
        letters,
        " ".join(choices(WORDS.split(), k=min(length, 6))),
        choose(CODE)[generator.randrange(20) :][:length],
        choose(EMOJI),
        choose(choose([" ", SPACES])) * length,
        "".join(choices(SPACES[: choose([4, len(SPACES)])], k=min(length, 8))),
        "".join(choices(choose(DIGITS), k=length)),
        choose(["a", "E", " ", letters[0]]) + "".join(choices(MARKS, k=min(length, 20))),
        letters[0] * length,
        choose(added)[: choose([3, 99, 99])],
    ]
    return choose(kinds) + choose(["", " "])


def strings(seed: int, count: int, added: list[str]) -> list[str]:
    generator = random.Random(seed)
    return [
        "".join(part(generator, added) for _ in range(generator.randint(1, 6)))
        for _ in range(count)
    ]


class Result(NamedTuple):
    ids: list[int]
    ids_with_offsets: list[int]
    offsets: list[tuple[int, int]]
    decoded: str
    decoded_without_special: str


def theirs(reference: Any, text: str) -> Result:
    encoding = reference.encode(text)
    ids = encoding.ids
    texts = (reference.decode(ids, skip_special_tokens=skip) for skip in (False, True))
    return Result(ids, ids, byte_offsets(text, encoding.offsets), *texts)


def decode(library: Library, tokenizer: object, ids: list[int], flags: int) -> str:
    text, size = ctypes.c_void_p(), ctypes.c_size_t()
    tokens = (ctypes.c_int32 * len(ids))(*ids), ctypes.c_size_t(len(ids))
    outputs = ctypes.byref(text), ctypes.byref(size)
    library.call("tl_tokenizer_decode", *outputs, tokenizer, *tokens, flags)
    decoded = ctypes.string_at(text, size.value).decode()
    library.functions.tl_free(text)
    return decoded


def ours(library: Library, tokenizer: object, text: str) -> Result:
    data, count = text.encode(), ctypes.c_size_t()
    fast, slow = ctypes.POINTER(ctypes.c_int32)(), ctypes.POINTER(ctypes.c_int32)()
    spans = ctypes.POINTER(ctypes.c_size_t)()
    rest = ctypes.byref(count), tokenizer, data, ctypes.c_size_t(len(data)), ADD_AND_PARSE_SPECIAL
    library.call("tl_tokenizer_encode", ctypes.byref(fast), *rest)
    ids = fast[: count.value]
    library.call("tl_tokenizer_encode_offsets", ctypes.byref(slow), ctypes.byref(spans), *rest)
    bounds = spans[: 2 * count.value]
    offsets = list(zip(bounds[::2], bounds[1::2], strict=True))
    texts = (decode(library, tokenizer, ids, flags) for flags in (0, SKIP_SPECIAL))
    result = Result(ids, slow[: count.value], offsets, *texts)
    for memory in (fast, slow, spans):
        library.functions.tl_free(memory)
    return result


def differing(library: Library, tokenizer: object, reference: Any, text: str) -> list[str]:
    pairs = zip(ours(library, tokenizer, text), theirs(reference, text), strict=True)
    return [name for name, (a, b) in zip(Result._fields, pairs, strict=True) if a != b]


def show(library: Library, tokenizer: object, reference: Any, text: str, field: str) -> None:
    """Drops each character that the difference does not need."""
    for at in reversed(range(len(text))):
        shorter = text[:at] + text[at + 1 :]
        if field in differing(library, tokenizer, reference, shorter):
            text = shorter
    got = getattr(ours(library, tokenizer, text), field)
    print(f"  {field} of {text!a}: {got!a}, not {getattr(theirs(reference, text), field)!a}")


def drops(reference: Any, character: str) -> bool:
    if reference.normalizer:
        return not reference.normalizer.normalize_str(character)
    return character not in reference.decode(reference.encode(character).ids)


def check(name: str, options: argparse.Namespace) -> bool:
    path = name if Path(name).is_file() else hf_hub_download(name, "tokenizer.json")
    reference = Tokenizer.from_file(path)
    reference.no_truncation()
    reference.no_padding()
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    misses = Counter[str]()
    excused = failed = 0
    with Library(options.build) as library:
        tokenizer = library.make("tokenizer", "load", path.encode(), None)
        for text in strings(options.seed, options.count, ["<s>", *added]):
            fields = differing(library, tokenizer, reference, text)
            misses.update(fields)
            if fields == ["offsets"] and any(drops(reference, character) for character in text):
                excused += 1
            elif fields:
                failed += 1
                if failed <= SHOWN:
                    show(library, tokenizer, reference, text, fields[0])
    counts = ", ".join(f"{field} {options.count - misses[field]}" for field in Result._fields)
    print(f"{name}: equal of {options.count}: {counts}")
    print(f"  other offsets with a dropped character: {excused}", flush=True)
    return failed == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names, or tokenizer.json files")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--build", type=Path, default=BUILD)
    options = parser.parse_args()
    passed = [check(name, options) for name in options.models]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
