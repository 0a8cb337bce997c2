"""Text to token ids and back."""

from __future__ import annotations

import json
import os
from functools import partial
from itertools import accumulate
from typing import Any

from numpy.typing import ArrayLike

from ._arrays import address, ids
from ._errors import ArgumentError
from ._hub import pull
from ._native import (
    Name,
    c_string,
    call,
    create,
    fetch,
    ffi,
    library,
    listed,
    natural,
    sized,
    take,
    text_of,
    utf8,
)


def _encoding_flags(add_special: bool, parse_special: bool) -> int:
    adding = library.TL_ENCODE_ADD_SPECIAL if add_special else 0
    return adding | (library.TL_ENCODE_PARSE_SPECIAL if parse_special else 0)


class Tokenizer:
    """The vocabulary of a model, a tokenizer.json or a rank file. Threads may share it.

    No weights are loaded or downloaded. `pattern` says how a rank file cuts text into words.
    """

    def __init__(
        self, name: Name, *, revision: str | None = None, pattern: str | None = None
    ) -> None:
        path = c_string(pull(name, revision=revision, skip_weights=True), "name")
        words = c_string(pattern, "pattern")
        options = sized("tl_tokenizer_options", pattern=words)
        self._pointer = create("tl_tokenizer", library.tl_tokenizer_load, path, options)

    @classmethod
    def _of(cls, pointer: Any) -> Tokenizer:
        tokenizer = cls.__new__(cls)
        tokenizer._pointer = pointer
        return tokenizer

    @classmethod
    def from_text(cls, text: str, *, pattern: str | None = None) -> Tokenizer:
        """From the text of a tokenizer.json or of a rank file."""
        data = utf8(text, "text")
        words = c_string(pattern, "pattern")
        options = sized("tl_tokenizer_options", pattern=words)
        load = library.tl_tokenizer_from_text
        return cls._of(create("tl_tokenizer", load, data, len(data), options))

    def __len__(self) -> int:
        """One more than the highest id. A model's logits may be padded beyond it."""
        return int(library.tl_tokenizer_size(self._pointer))

    @property
    def end_token(self) -> int | None:
        token = int(library.tl_tokenizer_end_token(self._pointer))
        return token if token >= 0 else None

    @property
    def notes(self) -> list[str]:
        """What the user should be told, such as a setting that the file left to a default."""
        return [text_of(note) for note in listed(partial(library.tl_tokenizer_note, self._pointer))]

    def encode(
        self, text: str, *, add_special: bool = True, parse_special: bool = True
    ) -> list[int]:
        """`add_special` adds tokens such as BOS; `parse_special` reads them where spelt out."""
        data = utf8(text, "text")
        tokens, count = ffi.new("tl_token **"), ffi.new("size_t *")
        flags = _encoding_flags(add_special, parse_special)
        call(library.tl_tokenizer_encode, tokens, count, self._pointer, data, len(data), flags)
        return list(take(tokens[0], count[0]))

    def encode_offsets(
        self, text: str, *, add_special: bool = True, parse_special: bool = True
    ) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids, and for each the start and the end of its characters in `text`."""
        data = utf8(text, "text")
        tokens, spans, count = ffi.new("tl_token **"), ffi.new("tl_span **"), ffi.new("size_t *")
        flags = _encoding_flags(add_special, parse_special)
        encode = library.tl_tokenizer_encode_offsets
        call(encode, tokens, spans, count, self._pointer, data, len(data), flags)
        characters = [0, *accumulate(int(byte & 0xC0 != 0x80) for byte in data)]
        offsets = [
            (characters[spans[0][i].start], characters[spans[0][i].end]) for i in range(count[0])
        ]
        library.tl_free(spans[0])
        return take(tokens[0], count[0]), offsets

    def decode(self, tokens: ArrayLike, *, skip_special: bool = False) -> str:
        """Bytes that make no character become U+FFFD."""
        array = ids(tokens, "tokens")
        text, size = ffi.new("char **"), ffi.new("size_t *")
        flags = library.TL_DECODE_SKIP_SPECIAL if skip_special else 0
        decode = library.tl_tokenizer_decode
        call(decode, text, size, self._pointer, address(array), len(array), flags)
        return bytes(take(text[0], size[0])).decode()

    def token_bytes(self, token: int) -> bytes:
        """What a token adds in the middle of a text, which may be part of a character."""
        size = ffi.new("size_t *")
        found = library.tl_tokenizer_token_bytes(self._pointer, natural(token, "token"), size)
        if not found:
            raise ArgumentError(f"token {token} is not in the vocabulary")
        return bytes(ffi.unpack(found, size[0]))

    def export(self, path: Name) -> dict[str, Any]:
        """Writes a tokenizer.json, or a rank file if `path` ends in .tiktoken.

        Gives what the file cannot hold: for a rank file, tiktoken's `pat_str` and `special_tokens`.
        """
        name = c_string(os.fspath(path), "path")
        rest = fetch("char *", library.tl_tokenizer_export, self._pointer, name)
        return dict(json.loads(take(rest))) if rest else {}
