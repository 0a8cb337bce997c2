"""Records what a release promises: `record.py FOLDER`, after `make python`.

It writes the public names, and one small file of each format that users keep. The tests hold every
later version to them, so run it once for a release, and never again for an old one.
"""

import http.client
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ROOT / "build" / "tokenloom"
MODEL = ROOT / "tests" / "fixtures" / "models" / "gpt2"
PROMPT = "one two three " * 3
MESSAGES = [{"role": "user", "content": "a"}]
ROUTES: dict[str, dict[str, object] | None] = {
    "/v1/chat/completions": {"messages": MESSAGES, "max_tokens": 2, "seed": 1, "logprobs": True},
    "/v1/completions": {"prompt": "a", "max_tokens": 2, "seed": 1},
    "/v1/responses": {"input": "a", "max_output_tokens": 2, "seed": 1},
    "/v1/models": None,
    "/tokenize": {"prompt": "a"},
    "/detokenize": {"tokens": [1]},
    "/health": None,
    "/no-such-route": None,
}
TRAINING = [
    "--max-steps=400",
    "--block-size=32",
    "--rank=1",
    "--target-modules=c_fc",
    "--threads=1",
]


def tokenloom(*words: object, folder: Path | None = None) -> str:
    line = [str(word) for word in (COMMAND, *words)]
    return subprocess.check_output(line, stdin=subprocess.DEVNULL, cwd=folder, text=True)


def c_names(package: Any) -> Iterator[str]:
    """Each with its type, value or offset. A struct that cannot grow also has its size."""
    ffi, library = package._native.ffi, package._native.library
    for name in dir(library):
        value = getattr(library, name)
        yield f"C {name} {value if isinstance(value, int) else ffi.typeof(value).cname}"
    headers = "".join(path.read_text() for path in (ROOT / "include").rglob("*.h"))
    for name in re.findall(r"^typedef struct (\w+) \{", headers, re.MULTILINE):
        fields = ffi.typeof(name).fields
        for field, place in fields:
            yield f"C {name}.{field} at {place.offset} {place.type.cname}"
        if name not in ("tl_option_info", "tl_piece") and fields[0][0] != "size":
            yield f"C {name} has {ffi.sizeof(name)} bytes"


def command_names(*words: str) -> Iterator[str]:
    text = tokenloom("help", *words)
    commands = text.partition("Commands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield from command_names(*words, name)
    for flag, value in re.findall(r"^  (--[\w-]+)( [A-Z=]+\b)?", text, re.MULTILINE):
        yield f"command {' '.join(words)} {flag}{' VALUE' if value else ''}"


def word_names(package: Any) -> Iterator[str]:
    native = package._native
    for option in native.listed(native.library.tl_option_at):
        if option.type == native.library.TL_OPTION_WORD:
            for word in native.text_of(option.accepts).split(", "):
                yield f"option {native.text_of(option.name)} {word}"


def python_names(name: str, thing: object) -> Iterator[str]:
    yield f"Python {name}"
    if inspect.isfunction(thing):
        for index, it in enumerate(inspect.signature(thing).parameters.values()):
            place = "" if it.kind is it.KEYWORD_ONLY else f" at {index}"
            yield f"Python {name}({it.name}{place})"
    elif inspect.isclass(thing) or inspect.ismodule(thing):
        members = dict.fromkeys(getattr(thing, "__annotations__", {})) | vars(thing)
        home = thing.__name__ if inspect.ismodule(thing) else None
        for member, value in members.items():
            is_own = home is None or getattr(value, "__module__", None) == home
            if is_own and (member == "__init__" or not member.startswith("_")):
                yield from python_names(f"{name}.{member}", value)


def json_names(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from json_names(f"{name}.{key}", inner)
    elif isinstance(value, list) and value:
        yield from json_names(f"{name}[]", value[0])
    else:
        yield f"JSON {name}"


def printed_names() -> Iterator[str]:
    for name, *words in (
        ["run", MODEL, "a", "--report", "--max-tokens=2", "--logprobs=1", "--n=2"],
        ["bench", MODEL, "--json", "--prompt-tokens=1", "--new-tokens=1"],
        ["inspect", MODEL, "--json", "--tensors"],
        ["inspect", "--devices", "--json"],
    ):
        printed = json.loads(tokenloom(name, *words))
        if "--devices" in words:
            printed["notes"].clear()  # only a machine without a GPU has any
        yield from json_names(f"{name} ", printed)


def served_names() -> Iterator[str]:
    words = ["serve", MODEL, "--port=0", "--chat-template={{ messages[0].content }}"]
    with subprocess.Popen([COMMAND, *map(str, words)], stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r" at http://\S+:(\d+)", line) for line in server.stderr or ())
            connection = http.client.HTTPConnection("127.0.0.1", int(next(filter(None, found))[1]))
            for path, body in ROUTES.items():
                sent = json.dumps(body) if body else None
                connection.request("POST" if body else "GET", path, sent)
                yield from json_names(f"{path} ", json.load(connection.getresponse()))
            connection.request("GET", "/metrics")
            metrics = connection.getresponse().read().decode()
            yield from re.findall(r"^# (TYPE .*)", metrics, re.MULTILINE)
        finally:
            server.terminate()


def public_names() -> set[str]:
    package = import_module("tokenloom")
    names = {*c_names(package), *command_names(), *printed_names(), *served_names()}
    names |= {*word_names(package)}
    for name in package.__all__:
        names |= {*python_names(name, getattr(package, name))}
    return names


def interrupt_training(folder: Path) -> None:
    out = folder / "unfinished"
    words = ["train", "lora", MODEL, "examples.jsonl", "-o", out, "--save-steps=1", *TRAINING]
    with subprocess.Popen([COMMAND, *map(str, words)], cwd=folder) as running:
        while not (out / "checkpoint.bin").exists():
            time.sleep(0.001)
        running.send_signal(signal.SIGINT)


def store_files(folder: Path) -> None:
    lines = [f'{{"prompt": "{word} is", "completion": " red."}}\n' for word in "abcdefgh"]
    (folder / "examples.jsonl").write_text("".join(lines))
    (folder / "requests.jsonl").write_text('{"prompt": "one"}\n{"prompt": "two", "id": 2}\n')
    for words in (
        ["batch", MODEL, "requests.jsonl", "-o", "results.jsonl", "--max-tokens=4", "--seed=1"],
        ["run", MODEL, PROMPT, "--prompt-cache=prompt.cache", "--max-tokens=1"],
        ["convert", MODEL, "model.gguf", "--type=q4_0"],
        [
            "train",
            "lora",
            os.path.relpath(MODEL, folder),
            "examples.jsonl",
            "-o",
            "lora",
            *TRAINING,
        ],
        ["train", "medusa", MODEL, "examples.jsonl", "-o", "medusa", "--heads=1", "--epochs=20"],
    ):
        tokenloom(*words, folder=folder)
    interrupt_training(folder)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "build" / "python"))
    release = Path(sys.argv[1]).resolve()
    (release / "stored").mkdir(parents=True)
    store_files(release / "stored")
    (release / "names.txt").write_text("".join(f"{name}\n" for name in sorted(public_names())))
