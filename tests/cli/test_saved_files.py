"""Every command that reads a file, on that file as people save it and as downloads spoil it."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest
from batching import answer, jsonl, parsed
from conftest import ROOT, find_command
from served import HELLO

FIXTURES = ROOT / "tests" / "fixtures"
PROSE = "The naïve weaver threads the loom,\n\nand the shuttle flies over and under.\n"
LINES = "The naïve weaver\nthreads the loom\n"
IDS = "5 17 40\n41 99 7\n"
GRAMMAR = '# a pair\nroot ::= word " " word\nword ::= (\n  "naïve" |\n  "loom"\n)\n'
JINJA = "{% for m in messages %}\n{{ m.role }} é\n{{ m.content }}\n{% endfor %}\nanswer:\n"
TEXTS = jsonl(*({"text": line} for line in LINES.splitlines()))
PROMPTS = jsonl(*({"prompt": line} for line in LINES.splitlines()))
EXAMPLES = jsonl(*({"prompt": f"Row {i}:", "completion": " over the naïve loom"} for i in range(3)))
SCHEMA = {"properties": {"é": {"enum": ["naïve"]}}, "required": ["é"], "maxProperties": 1}
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}]


def indented(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def results(output):
    return [answer(result) for result in parsed(output)]


def figures(output):
    return {name: value for name, value in json.loads(output).items() if "second" not in name}


class Reader(NamedTuple):
    """In `line`, FILE is the file, FOLDER its folder, and OUT a folder that is part of the result.
    Without either of the first two, the file is stdin, unless `stdin` names it."""

    kind: str
    clean: str | Path
    line: str
    stdin: str = ""
    beside: Path | None = None  # the rest of FOLDER
    lasting: Callable[[str], object] = str


def within(folder, name, line, kind="code"):
    return Reader(kind, folder / name, line, beside=folder)


SHORT = "--max-tokens=40 --seed=1 --temperature=1 --threads=1"
RUN = f"run MODEL Hello {SHORT}"
STEP = "-o OUT --max-steps=1 --threads=1"
LLAMA, ADAPTER = FIXTURES / "models" / "llama", FIXTURES / "adapters" / "llama"
READERS = {
    "run --prompt-file": Reader("prompt", PROSE, f"run MODEL --prompt-file FILE {SHORT}"),
    "run, piped": Reader("prompt", PROSE, f"run MODEL {SHORT}"),
    "run --schema": Reader("code", indented(SCHEMA), f"{RUN} --schema FILE"),
    "run --grammar": Reader("code", GRAMMAR, f"{RUN} --grammar FILE"),
    "run --tools": Reader(
        "code", indented(TOOLS), f"{RUN} --tools FILE --tool-choice=none --report", lasting=results
    ),
    "run --chat-template": Reader("template", JINJA, f"{RUN} --chat-template FILE"),
    "chat, piped": Reader("lines", LINES, f"chat MODEL {SHORT}"),
    "chat /load": Reader("code", indented(HELLO), f"chat MODEL {SHORT}", "/load FILE\nAnd?\n"),
    "template --file": Reader("template", JINJA, "template --file FILE", json.dumps(HELLO)),
    "template, piped": Reader("code", indented(HELLO), "template MODEL"),
    "validate SCHEMA": Reader("code", indented(SCHEMA), 'validate FILE {"é":"naïve"}'),
    "validate DOCUMENT": Reader("code", indented("é"), 'validate {"const":"é"} FILE'),
    "batch": Reader("records", PROMPTS, f"batch MODEL FILE {SHORT}", lasting=results),
    "batch, piped": Reader("records", PROMPTS, f"batch MODEL {SHORT}", lasting=results),
    "batch --lines": Reader("lines", LINES, f"batch MODEL FILE --lines {SHORT}", lasting=results),
    "tokenize --jsonl": Reader("records", TEXTS, "tokenize MODEL --jsonl"),
    "tokenize --decode": Reader("code", IDS, "tokenize MODEL --decode"),
    "detect": Reader("text", PROSE, "detect MODEL FILE --json"),
    "detect --ids": Reader("code", IDS, "detect MODEL FILE --ids --json"),
    "perplexity": Reader(
        "text", PROSE, "perplexity MODEL FILE --window=8 --json --threads=1", lasting=figures
    ),
    "data pack": Reader("records", TEXTS, "data pack MODEL FILE --block-size=16"),
    "data pack --lines": Reader("lines", LINES, "data pack MODEL FILE --lines --block-size=16"),
    "data mlm": Reader("records", TEXTS, "data mlm BERT FILE --seed=1"),
    "train lora": Reader("records", EXAMPLES, f"train lora MODEL FILE {STEP}"),
    "train medusa": Reader("records", EXAMPLES, f"train medusa MODEL FILE {STEP}"),
    "train --eval-data": Reader(
        "records", EXAMPLES, f"train lora MODEL DATA {STEP} --eval-data FILE"
    ),
    "a GGUF model": Reader("binary", LLAMA.with_suffix(".gguf"), f"run FILE Hello {SHORT}"),
    "a GGUF vocabulary": Reader("binary", LLAMA.with_suffix(".gguf"), "tokenize FILE Hello"),
    "convert": Reader("binary", LLAMA.with_suffix(".gguf"), "convert FILE OUT"),
    "--draft-model": Reader("binary", LLAMA.with_suffix(".gguf"), f"{RUN} --draft-model FILE"),
    "a tokenizer": Reader("code", LLAMA / "tokenizer.json", "tokenize FILE Hello"),
    "weights": within(LLAMA, "model.safetensors", f"run FOLDER Hello {SHORT}", "binary"),
    "config.json": within(LLAMA, "config.json", f"run FOLDER Hello {SHORT}"),
    "generation_config.json": within(LLAMA, "generation_config.json", f"run FOLDER Hello {SHORT}"),
    "tokenizer.json": within(LLAMA, "tokenizer.json", f"run FOLDER Hello {SHORT}"),
    "tokenizer_config.json": within(LLAMA, "tokenizer_config.json", f"run FOLDER Hello {SHORT}"),
    "adapter_config.json": within(ADAPTER, "adapter_config.json", f"{RUN} --lora FOLDER"),
    "an adapter": within(ADAPTER, "adapter_model.safetensors", f"{RUN} --lora FOLDER", "binary"),
}

# A blank line is a part of a prompt or a template, and a web page may be the subject of any text.
TEXTUAL = {"prompt", "template", "text", "lines", "code", "records"}
SAVED = {
    "a path with spaces and accents": ({*TEXTUAL, "binary"}, lambda data: data),
    "BOM": (TEXTUAL, lambda data: b"\xef\xbb\xbf" + data),
    "CRLF": (TEXTUAL, lambda data: data.replace(b"\n", b"\r\n")),
    "no last newline": (TEXTUAL, lambda data: data.removesuffix(b"\n")),
    "blank lines at the end": ({"text"}, lambda data: data + b"\r\n\n"),
    "blank lines": (
        {"lines", "code", "records"},
        lambda data: b"\n" + data.replace(b"\n", b"\n \r\n\n"),
    ),
    "an array": ({"records"}, lambda data: json.dumps(parsed(data.decode())).encode()),
    "an array from Windows": (
        {"records"},
        lambda data: indented(parsed(data.decode())).replace("\n", "\r\n").encode("utf-8-sig"),
    ),
    "joined files": ({"records"}, lambda data: data.replace(b"{", b"\xef\xbb\xbf{")),
}
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%b\nsize 9\n" % (b"0" * 64)
PAGE = b'\n<!DOCTYPE html>\n<html lang="en"><body>Sign in</body></html>\n'
SPOILT = {
    "UTF-16": (TEXTUAL, lambda data: b"\xff\xfe" + data.decode().encode("utf-16-le")),
    "UTF-16, big-endian": (TEXTUAL, lambda data: b"\xfe\xff" + data.decode().encode("utf-16-be")),
    "Git LFS pointer": ({*TEXTUAL, "binary"}, lambda _: POINTER),
    "web page": ({"template", "code", "records", "binary"}, lambda _: PAGE),
}


def cases(forms):
    pairs = ((name, form) for name in READERS for form in forms)
    return [(name, form) for name, form in pairs if READERS[name].kind in forms[form][0]]


@pytest.fixture(scope="module")
def read(served_model, tmp_path_factory):
    """Runs a reader on its changed file. Gives the process, and all that it made."""
    scratch = tmp_path_factory.mktemp("saved")
    tokenloom = find_command(scratch)
    (scratch / "data.jsonl").write_text(EXAMPLES)

    def run(reader, change, folder_name):
        folder = tmp_path_factory.mktemp("case") / folder_name
        is_fixture = isinstance(reader.clean, Path)
        file = folder / (reader.clean.name if is_fixture else folder_name)
        shutil.copytree(reader.beside, folder) if reader.beside else folder.mkdir()
        file.write_bytes(change(reader.clean.read_bytes() if is_fixture else reader.clean.encode()))
        paths = {"FILE": file, "FOLDER": folder, "OUT": folder / "out", "MODEL": served_model}
        paths |= {"DATA": scratch / "data.jsonl", "BERT": FIXTURES / "tokenizers" / "bert.json"}
        words = [paths.get(word, word) for word in reader.line.split()]
        stdin = reader.stdin.replace("FILE", str(file)).encode()
        is_named = file in words or folder in words or stdin
        done = tokenloom(*words, input=stdin if is_named else file.read_bytes(), text=False)
        made = [path.read_bytes() for path in sorted(folder.glob("out/*"))]
        return done, made, file.name if is_named else "stdin"

    return run


@pytest.fixture(scope="module")
def clean_results():
    return {}


def outcome(read, reader, change, folder_name):
    done, made, _ = read(reader, change, folder_name)
    assert done.returncode == 0, done.stderr
    assert made or done.stdout
    return made or reader.lasting(done.stdout.decode())


@pytest.mark.parametrize(("name", "form"), cases(SAVED))
def test_a_file_as_people_save_it_gives_the_clean_result(read, clean_results, name, form):
    reader = READERS[name]
    if name not in clean_results:
        clean_results[name] = outcome(read, reader, lambda data: data, "plain")
    assert outcome(read, reader, SAVED[form][1], "mes données (1)") == clean_results[name]


@pytest.mark.parametrize(("name", "form"), cases(SPOILT))
def test_a_spoilt_file_is_named_with_the_cause(read, name, form):
    done, made, source = read(READERS[name], SPOILT[form][1], "download")
    assert (done.returncode, made) == (1, [])
    assert READERS[name].stdin or done.stdout == b""
    (message,) = (line for line in done.stderr.decode().splitlines() if source in line)
    assert form.split(",")[0] in message


@pytest.mark.parametrize("name", ["run --prompt-file", "batch --lines", "perplexity"])
def test_a_web_page_is_a_text_like_any_other(read, name):
    assert outcome(read, READERS[name], lambda _: PAGE, "page")
