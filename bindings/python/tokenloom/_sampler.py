"""Choosing a token from a row of logits, without a model."""

from __future__ import annotations

import secrets
import threading
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _options
from ._arrays import Floats, address, floats, ids
from ._errors import ArgumentError
from ._native import c_string, call, create, fetch, ffi, library, natural, sized
from ._tokenizer import Tokenizer

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import SamplerOptions

_ACCEPTED = _options.in_groups("Sampling", "Penalties", "Watermark")


class Random:
    """The library's stream of random numbers. Without a seed it draws one below 2^53."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = secrets.randbits(53) if seed is None else natural(seed, "seed", 64)
        self._pointer = ffi.new("tl_random *", library.tl_random_start(self.seed))
        self._lock = threading.Lock()

    def next(self) -> float:
        """The next number, in [0, 1)."""
        with self._lock:
            return float(library.tl_random_next(self._pointer))


class Sampler:
    """Draws tokens as a request with these options does, on a model with no settings of its own.

    It holds one output's random stream and Mirostat's mu. DRY needs `tokenizer` to find its
    sequence breakers.
    """

    def __init__(
        self, *, tokenizer: Tokenizer | None = None, **options: Unpack[SamplerOptions]
    ) -> None:
        given = _options.make(options, _ACCEPTED, "Sampler")
        values = _options.checked(given)
        self.random = Random(values.get("seed"))
        self._lock = threading.Lock()
        self._width = 0
        self._memory = ffi.NULL
        self._settings, self._mu = sized("tl_sampling"), ffi.new("double *")
        call(library.tl_sampling_from_options, self._settings, self._mu, given)
        fields = self._dry_fields(values.get("dry_sequence_breakers"), tokenizer)
        biases = [(int(token), bias) for token, bias in values.get("logit_bias", {}).items()]
        fields["logit_bias"] = ffi.new("tl_logit_bias[]", biases)
        fields["logit_bias_count"] = len(biases)
        watermark, marks = sized("tl_watermark"), ffi.new("bool *")
        call(library.tl_watermark_from_options, watermark, marks, given)
        if marks[0]:
            fields["watermark"] = watermark
        self._fields = fields  # keeps what they point to
        for name, value in fields.items():
            setattr(self._settings, name, value)

    def _dry_fields(self, given: list[str] | None, tokenizer: Tokenizer | None) -> dict[str, Any]:
        if self._settings.dry_multiplier == 0 or given in ([], ["none"]):
            return {}
        if tokenizer is None:
            raise ArgumentError("dry_sequence_breakers needs a tokenizer, unless it is none")
        fields = {"dry_tokenizer": tokenizer._pointer}
        if given:
            self._breakers = [c_string(text, "dry_sequence_breakers") for text in given]
            fields["dry_sequence_breakers"] = ffi.new("char *[]", self._breakers)
            fields["dry_sequence_breaker_count"] = len(given)
        return fields

    def _arguments(self, row: Floats, prompt: ArrayLike, output: ArrayLike) -> tuple[Any, ...]:
        if self._memory == ffi.NULL or len(row) != self._width:
            self._memory = create("tl_sampler", library.tl_sampler_new, len(row))
            self._width = len(row)
        start = ids(prompt, "prompt")
        self._tokens = address(np.concatenate([start, ids(output, "output")]))
        history = ffi.new("tl_history *", [self._tokens, len(self._tokens), len(start)])
        return self._memory, address(row), self._settings, history

    def sample(self, logits: ArrayLike, prompt: ArrayLike = (), output: ArrayLike = ()) -> int:
        """The token that follows `prompt` and `output`, which penalties and the watermark read."""
        row = floats(logits, "logits", None)
        with self._lock:
            arguments = self._arguments(row, prompt, output)
            return int(fetch("tl_token", library.tl_sample, *arguments, self.random.next()))

    def distribution(
        self, logits: ArrayLike, prompt: ArrayLike = (), output: ArrayLike = ()
    ) -> Floats:
        """For each token, the probability that `sample` chooses it."""
        row = floats(logits, "logits", None)
        out = np.empty_like(row)
        with self._lock:
            arguments = self._arguments(row, prompt, output)
            call(library.tl_sample_distribution, address(out), *arguments)
        return out
