"""Our sampler and llama.cpp's, through ctypes."""

import ctypes
import sys
from ctypes import c_bool, c_char_p, c_double, c_float, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

TOKEN_DATA = np.dtype([("id", "i4"), ("logit", "f4"), ("p", "f4")])


class Sampling(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("repetition_penalty", c_double),
        ("frequency_penalty", c_double),
        ("presence_penalty", c_double),
        ("penalty_window", c_size_t),
        ("logit_bias", c_void_p),
        ("logit_bias_count", c_size_t),
        ("dry_multiplier", c_double),
        ("dry_base", c_double),
        ("dry_allowed_length", c_size_t),
        ("dry_window", c_size_t),
        ("dry_sequence_breakers", ctypes.POINTER(c_char_p)),
        ("dry_sequence_breaker_count", c_size_t),
        ("dry_tokenizer", c_void_p),
        ("watermark", c_void_p),
        ("processor", c_void_p),
        ("processor_user", c_void_p),
        ("min_tokens", c_size_t),
        ("end_tokens", ctypes.POINTER(c_int32)),
        ("end_token_count", c_size_t),
        ("no_repeat_ngram_size", c_size_t),
        ("temperature", c_double),
        ("top_n_sigma", c_double),
        ("top_k", c_size_t),
        ("top_p", c_double),
        ("min_p", c_double),
        ("typical_p", c_double),
        ("epsilon_cutoff", c_double),
        ("eta_cutoff", c_double),
        ("xtc_probability", c_double),
        ("xtc_threshold", c_double),
        ("mirostat_mu", ctypes.POINTER(c_double)),
        ("mirostat_tau", c_double),
        ("mirostat_eta", c_double),
    )


class History(ctypes.Structure):
    _fields_ = (
        ("tokens", ctypes.POINTER(c_int32)),
        ("count", c_size_t),
        ("prompt_count", c_size_t),
    )


class TokenArray(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("selected", c_int64), ("sorted", c_bool))


class ModelParameters(ctypes.Structure):
    """Room for any version's llama_model_params, which is only handed back."""

    _fields_ = (("words", c_int64 * 64),)


def texts(strings: list[str]) -> Any:
    return (c_char_p * len(strings))(*(text.encode() for text in strings))


def token_data(logits: Any) -> Any:
    data = np.zeros(len(logits), TOKEN_DATA)
    data["id"] = np.arange(len(logits))
    data["logit"] = logits
    return data


class Llama:
    """A libllama.so. Floats among the arguments of its calls become C floats."""

    def __init__(self, path: Path) -> None:
        self.functions = ctypes.CDLL(str(path))
        self.quiet = ctypes.CFUNCTYPE(None)(lambda: None)
        self.functions.llama_log_set(self.quiet, None)

    def make(self, name: str, *arguments: object) -> c_void_p:
        function = self.functions[f"llama_{name}"]
        function.restype = c_void_p
        handle = function(*(c_float(it) if isinstance(it, float) else it for it in arguments))
        if not handle:
            sys.exit(f"llama_{name} failed")
        return c_void_p(handle)

    def vocabulary(self, model: Path) -> c_void_p:
        self.functions.llama_model_default_params.restype = ModelParameters
        parameters = self.functions.llama_model_default_params()
        loaded = self.make("model_load_from_file", bytes(model), parameters)
        return self.make("model_get_vocab", loaded)

    def apply(self, sampler: c_void_p, logits: Any, history: list[int]) -> Any:
        """The logits that `sampler` leaves, with minus infinity for those it drops. Frees it."""
        for token in history:
            self.functions.llama_sampler_accept(sampler, token)
        data = token_data(logits)
        array = TokenArray(data.ctypes.data, len(data), -1, False)
        self.functions.llama_sampler_apply(sampler, ctypes.byref(array))
        self.functions.llama_sampler_free(sampler)
        kept = data[(array.data - data.ctypes.data) // data.itemsize :][: array.size]
        result = np.full(len(data), -np.inf)
        result[kept["id"]] = kept["logit"]
        return result
