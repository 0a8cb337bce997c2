"""What the tests of limits share: a command under a cap, and large inputs for it."""

import json
import resource
import shutil
import struct
from pathlib import Path

from batching import jsonl, parsed

MIB = 1 << 20
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
LLAMA = FIXTURES / "models" / "llama"
VOCABULARY = FIXTURES / "tokenizers" / "gpt2.json"


class Capped:
    """Runs the command in `folder`, with at most `memory` bytes of heap and a minute of CPU."""

    def __init__(self, command, folder, model):
        self.command = command
        self.folder = folder
        self.model = model
        self.memory = 512 * MIB

    def cap(self):
        resource.setrlimit(resource.RLIMIT_DATA, (self.memory, self.memory))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    def __call__(self, *words, **options):
        return self.command(*words, preexec_fn=self.cap, timeout=300, errors="replace", **options)

    def file(self, content, name="input"):
        """Holds bytes, text, or else JSON."""
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.folder / name

    def zeros(self, size, start=b""):
        """A file that takes no room on the disk."""
        with self.file(start).open("r+b") as file:
            file.truncate(size)
        return self.folder / "input"

    def run(self, *flags, model=None, prompt="a"):
        words = [model or self.model, prompt, "--threads=1", "--max-tokens=1"]
        return self("run", *words, *flags)

    def request(self, **fields):
        line = json.dumps({"prompt": "a", "max_tokens": 1} | fields)
        return self("batch", self.model, "--threads=1", input=line)

    def guide(self, *requests, **fields):
        """A refusal is an answer of the protocol, which is made to look like any other here."""
        done = self("guide", VOCABULARY, input=jsonl({"op": "init"} | fields, *requests))
        errors = [reply["error"] for reply in parsed(done.stdout) if "error" in reply]
        if done.returncode == 0 and errors:
            done.returncode, done.stderr = 1, errors[0]
        return done

    def render(self, template, variables="{}"):
        return self("template", "--file", self.file(template), input=variables)

    def validate(self, schema, document="1"):
        return self("validate", self.file(schema, "schema"), self.file(document))

    def tokenize(self, text="a", **parts):
        model = {"type": "BPE", "vocab": {"a": 0}, "merges": []}
        path = self.file({"model": model} | parts, "tokenizer.json")
        return self("tokenize", path, "--count", input=text)

    def llama_with(self, name, content):
        folder = shutil.copytree(LLAMA, self.folder / "model", dirs_exist_ok=True)
        self.file(content, f"model/{name}")
        return self.run(model=folder)

    def configured(self, **settings):
        config = json.loads((LLAMA / "config.json").read_text())
        return self.llama_with("config.json", config | settings)

    def gguf(self, body=b"", tensors=0, keys=0, name="model.gguf"):
        head = b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)
        return self("inspect", self.file(head + body + bytes(64), name))

    def safetensors(self, header):
        text = json.dumps(header).encode()
        return self.llama_with("model.safetensors", struct.pack("<Q", len(text)) + text)


def nested(depth, start, middle, end):
    return start * depth + middle + end * depth


def chain(count, rule, last):
    """A grammar in which each rule names the next, as @."""
    rules = (f"r{i} ::= {rule.replace('@', f'r{i + 1}')}\n" for i in range(count))
    return f"root ::= r0\n{''.join(rules)}r{count} ::= {last}\n"


def tools(count, name="f", **parameters):
    functions = ({"name": f"{name}{i}", "parameters": parameters} for i in range(count))
    return [{"type": "function", "function": function} for function in functions]
