"""Compares every element of every gradient with PyTorch's, for the cases of make_training.py.

It also has PEFT load each adapter after a step of ours, and compares the loss. It prints the worst
relative error of a tensor in each case, and fails at 1e-4.
"""

import ctypes
import sys
import tempfile
from typing import Any

import numpy as np
import torch
from library import Library
from make_training import ALPHA, CASES, FIXTURES, RANK, documents, load, mean_loss, parameters
from peft import PeftModel

FLOATS = ctypes.POINTER(ctypes.c_float)


class Tuning(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("neftune_alpha", ctypes.c_double),
        ("all_parameters", ctypes.c_bool),
        ("target_modules", ctypes.c_char_p),
        ("rank", ctypes.c_int),
        ("lora_alpha", ctypes.c_double),
        ("use_rslora", ctypes.c_bool),
        ("base_name", ctypes.c_char_p),
    )


class Parameter(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("rows", ctypes.c_size_t),
        ("columns", ctypes.c_size_t),
        ("values", FLOATS),
        ("gradients", FLOATS),
    )


def arrays(library: Library, trainer: ctypes.c_void_p, field: str) -> dict[str, Any]:
    library.functions.tl_trainer_parameter.restype = ctypes.POINTER(Parameter)
    found: dict[str, Any] = {}
    while item := library.functions.tl_trainer_parameter(trainer, ctypes.c_size_t(len(found))):
        shape = (item[0].rows, item[0].columns)
        found[item[0].name.decode()] = np.ctypeslib.as_array(getattr(item[0], field), shape)
    return found


def accumulate(library: Library, trainer: ctypes.c_void_p, name: str) -> float:
    rows = [
        (token, target, position)
        for tokens, targets in documents(name)
        for position, (token, target) in enumerate(zip(tokens, targets, strict=True))
    ]
    columns = [(ctypes.c_int32 * len(rows))(*column) for column in zip(*rows, strict=True)]
    weight = 1 / sum(target >= 0 for _, target, _ in rows)
    loss = ctypes.c_double()
    sizes = (ctypes.c_size_t(len(rows)), ctypes.c_float(weight))
    library.call("tl_trainer_accumulate", ctypes.byref(loss), trainer, *columns, *sizes)
    return loss.value * weight


def worst_error(library: Library, name: str, targets: str | None) -> float:
    theirs = load(name, targets)
    mean_loss(theirs, documents(name)).backward()
    tuning = Tuning(ctypes.sizeof(Tuning), all_parameters=True)
    if targets:
        tuning = Tuning(ctypes.sizeof(Tuning), 0, False, targets.encode(), RANK, ALPHA)
    model = library.make("model", "load", bytes(FIXTURES / "models" / name), None)
    trainer = library.make("trainer", "new", model, ctypes.byref(tuning), None)
    values, gradients = arrays(library, trainer, "values"), arrays(library, trainer, "gradients")
    for label, tensor in parameters(theirs) if targets else []:
        values[label][:] = tensor.detach().numpy()
    accumulate(library, trainer, name)
    errors = []
    for label, tensor in parameters(theirs):
        expected = tensor.grad.numpy().reshape(len(tensor), -1)
        errors.append(float(np.linalg.norm(gradients[label] - expected) / np.linalg.norm(expected)))
    if targets:
        library.call("tl_trainer_step", trainer, ctypes.c_double(0.01))
        with tempfile.TemporaryDirectory() as folder:
            library.call("tl_trainer_save", trainer, folder.encode())
            loss = mean_loss(PeftModel.from_pretrained(load(name, None), folder), documents(name))
        errors.append(abs(accumulate(library, trainer, name) / loss.item() - 1))
    return float(np.max(errors))


def main() -> int:
    torch.set_num_threads(1)
    passed = True
    for name, targets in CASES:
        with Library() as library:
            error = worst_error(library, name, targets)
        print(f"{name}, {targets or 'all parameters'}: {error:.1e}")
        passed &= error < 1e-4
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
