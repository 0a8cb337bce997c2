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
_FILTERS = _options.in_groups("Sampling") - {"seed", "temperature", "xtc_threshold"}
_FIELDS = {name for name, _ in ffi.typeof("tl_sampling").fields}
_DEFAULTS = {"dry_base": 1.75, "dry_allowed_length": 2, "xtc_threshold": 0.1}
_MIROSTAT_DEFAULTS = {"mirostat_tau": 5, "mirostat_eta": 0.1}
_DEFAULT_BREAKERS = ["\n", ":", '"', "*"]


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
        fields: dict[str, Any] = {"temperature": 1 if _FILTERS & values.keys() else 0, **_DEFAULTS}
        mirostat = _MIROSTAT_DEFAULTS.keys() & values.keys()
        fields |= _MIROSTAT_DEFAULTS if mirostat else {}
        fields |= {name: value for name, value in values.items() if name in _FIELDS}
        if mirostat:
            fields["mirostat_mu"] = ffi.new("double *", 2 * fields["mirostat_tau"])
        biases = [(int(token), bias) for token, bias in values.get("logit_bias", {}).items()]
        fields["logit_bias"] = ffi.new("tl_logit_bias[]", biases)
        fields["logit_bias_count"] = len(biases)
        watermark, marks = sized("tl_watermark"), ffi.new("bool *")
        call(library.tl_watermark_from_options, watermark, marks, given)
        if marks[0]:
            fields["watermark"] = watermark
        self._fields = fields | self._dry_fields(values, tokenizer)  # keeps what they point to
        self._settings = sized("tl_sampling", **self._fields)

    def _dry_fields(self, values: dict[str, Any], tokenizer: Tokenizer | None) -> dict[str, Any]:
        window = values.get("dry_penalty_last_n", -1)
        multiplier = values.get("dry_multiplier", 0) if window != 0 else 0
        breakers = values.get("dry_sequence_breakers", _DEFAULT_BREAKERS)
        breakers = [] if multiplier == 0 or breakers == ["none"] else breakers
        if breakers and tokenizer is None:
            raise ArgumentError("dry_sequence_breakers needs a tokenizer, unless it is none")
        self._breakers = [c_string(text, "dry_sequence_breakers") for text in breakers]
        return {
            "dry_multiplier": multiplier,
            "dry_window": max(window, 0),
            "dry_sequence_breakers": ffi.new("char *[]", self._breakers),
            "dry_sequence_breaker_count": len(breakers),
            "dry_tokenizer": ffi.NULL if tokenizer is None else tokenizer._pointer,
        }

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
