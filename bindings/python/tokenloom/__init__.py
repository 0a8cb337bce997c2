"""Runs open language models locally, with full control over how each token is chosen."""

from . import _native, cache, data, drafts, scoring, watermark
from ._devices import devices
from ._engine import Sequence
from ._errors import (
    ArgumentError,
    CancelledError,
    ContextError,
    DeviceError,
    Error,
    FileError,
    FormatError,
    InvalidError,
    LimitError,
    NetworkError,
    NoTokenError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._guide import Guide, GuideState, Validator
from ._hub import pull
from ._model import Model
from ._result import Piece, Result, Stream
from ._sampler import Random, Sampler
from ._tokenizer import Tokenizer

__version__ = _native.text_of(_native.library.tl_version())
__all__ = [
    "ArgumentError",
    "CancelledError",
    "ContextError",
    "DeviceError",
    "Error",
    "FileError",
    "FormatError",
    "Guide",
    "GuideState",
    "InvalidError",
    "LimitError",
    "Model",
    "NetworkError",
    "NoTokenError",
    "OutOfMemoryError",
    "Piece",
    "Random",
    "Result",
    "Sampler",
    "Sequence",
    "Stream",
    "Tokenizer",
    "UnsupportedError",
    "Validator",
    "cache",
    "data",
    "devices",
    "drafts",
    "pull",
    "scoring",
    "watermark",
]
