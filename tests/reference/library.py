"""The built shared library, for the scripts that compare it with a reference."""

import ctypes
import sys
from contextlib import ExitStack
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"


class Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 1024))


class Library(ExitStack):
    """Calls the C API, and frees on exit the handles that it made."""

    def __init__(self, build: Path = BUILD) -> None:
        super().__init__()
        self.functions = ctypes.CDLL(str(build / "libtokenloom.so"))
        self.functions.tl_model_vocabulary_size.restype = ctypes.c_size_t

    def call(self, name: str, *arguments: object) -> None:
        error = Error()
        if self.functions[name](*arguments, ctypes.byref(error)) != 0:
            sys.exit(error.message.decode())

    def make(self, kind: str, verb: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(f"tl_{kind}_{verb}", ctypes.byref(handle), *arguments)
        self.callback(self.functions[f"tl_{kind}_free"], handle)
        return handle
