"""Guides and the validator, for use without a model."""

from __future__ import annotations

import threading
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _options
from ._arrays import Booleans, Floats, address, floats, ids
from ._native import call, create, fetch, ffi, library, listed, natural, text_of, utf8
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import GuideOptions

_COMPILED = _options.in_groups("Guides") - {"finish_after", "budget"}
_NO_BUDGET = int(ffi.cast("size_t", -1))


class Guide:
    """A compiled schema, regex, grammar or list of choices. Threads may share it.

    `end_tokens` end the output; by default, the tokenizer's end token does.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        *,
        schema: _options.Schema | type[Any] | None = None,
        end_tokens: ArrayLike = (),
        **options: Unpack[GuideOptions],
    ) -> None:
        given = _options.make({"schema": schema, **options}, _COMPILED, "Guide")
        ends = ids(end_tokens, "end_tokens")
        vocabulary = tokenizer._pointer
        arguments = vocabulary, given, address(ends), len(ends)
        compile_guide = library.tl_guide_from_options
        self._pointer = create("tl_guide", compile_guide, *arguments, needs=vocabulary)
        self.tokenizer = tokenizer
        own_end = [] if tokenizer.end_token is None else [tokenizer.end_token]
        self.end_tokens: list[int] = [int(token) for token in ends] or own_end

    @property
    def notes(self) -> list[str]:
        """What the user should be told, such as a keyword that is not enforced."""
        return [text_of(note) for note in listed(partial(library.tl_guide_note, self._pointer))]

    def start(self, max_tokens: int | None = None) -> GuideState:
        """Starts an output that will be complete within `max_tokens`, or raises LimitError."""
        budget = _NO_BUDGET if max_tokens is None else natural(max_tokens, "max_tokens")
        guide = self._pointer
        state = create("tl_guide_state", library.tl_guide_start, guide, budget, needs=guide)
        return GuideState(self, state)


class GuideState:
    """One output's way through a guide, from Guide.start.

    With `finish`, only tokens that bring the end of the document nearer are allowed.
    """

    def __init__(self, guide: Guide, pointer: Any) -> None:
        self.guide = guide
        self._pointer = pointer
        self._lock = threading.Lock()

    def _flags(self, finish: bool) -> int:
        return int(library.TL_GUIDE_FINISH) if finish else 0

    def mask(self, *, finish: bool = False) -> Booleans:
        """For each token of the vocabulary, whether it may come next."""
        words = np.empty(library.tl_guide_mask_words(self.guide._pointer), "<u4")
        with self._lock:
            call(library.tl_guide_mask, address(words), self._pointer, self._flags(finish))
        size = len(self.guide.tokenizer)
        return np.unpackbits(words.view(np.uint8), count=size, bitorder="little").view(np.bool_)

    def allows(self, token: int, *, finish: bool = False) -> bool:
        arguments = self._pointer, natural(token, "token"), self._flags(finish)
        with self._lock:
            return bool(fetch("bool", library.tl_guide_allows, *arguments))

    def apply(self, logits: ArrayLike, *, finish: bool = False) -> Floats:
        """A copy of `logits` with minus infinity for each token that may not come next."""
        row = floats(logits, "logits", None).copy()
        with self._lock:
            call(library.tl_guide_apply, address(row), len(row), self._pointer, self._flags(finish))
        return row

    def greedy(self, logits: ArrayLike, *, finish: bool = False) -> int:
        """The allowed token with the highest logit. It does not advance."""
        row = floats(logits, "logits", None)
        arguments = self._pointer, address(row), len(row), self._flags(finish)
        with self._lock:
            return int(fetch("tl_token", library.tl_guide_greedy, *arguments))

    def advance(self, token: int) -> None:
        """Takes `token`, or raises InvalidError and changes nothing."""
        with self._lock:
            call(library.tl_guide_advance, self._pointer, natural(token, "token"))

    def roll_back(self, count: int) -> None:
        """Takes back the last `count` tokens."""
        with self._lock:
            call(library.tl_guide_roll_back, self._pointer, natural(count, "count"))

    def fork(self) -> GuideState:
        needs = self.guide._pointer
        with self._lock:
            state = create("tl_guide_state", library.tl_guide_fork, self._pointer, needs=needs)
        return GuideState(self.guide, state)

    __copy__ = fork

    @property
    def accepting(self) -> bool:
        """Whether the output so far is a complete document."""
        with self._lock:
            return bool(library.tl_guide_accepting(self._pointer))

    @property
    def ended(self) -> bool:
        """Whether an end token has been taken."""
        with self._lock:
            return bool(library.tl_guide_ended(self._pointer))

    @property
    def forced(self) -> bytes:
        """What every valid output has next; it may end inside a character."""
        text, size = ffi.new("const char **"), ffi.new("size_t *")
        with self._lock:
            call(library.tl_guide_forced_text, text, size, self._pointer)
            return bytes(ffi.unpack(text[0], size[0])) if size[0] else b""


class Validator:
    """Checks documents against a JSON Schema. Threads may share it."""

    def __init__(self, schema: _options.Schema | type[Any]) -> None:
        plain = _options.plain_schema(schema)
        encode = utf8 if isinstance(plain, str) else _options.json_text
        text = encode(plain, "schema")  # type: ignore[arg-type]
        self._pointer = create("tl_validator", library.tl_validator_new, text, len(text), ffi.NULL)

    def check(self, document: str) -> None:
        """Raises InvalidError with the path that fails, or FormatError if the text is not JSON."""
        text = utf8(document, "document")
        call(library.tl_validator_check, self._pointer, text, len(text), ffi.NULL)
