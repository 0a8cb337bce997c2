"""Each limit of docs/limits.md is refused by name just past it, under a cap on memory and time."""

import json
import random
import re
import struct
from collections.abc import Callable
from typing import NamedTuple

import pytest
from capped import FIXTURES, LLAMA, MIB, VOCABULARY, chain, nested, tools
from pulling import NAME, WEIGHTS

ADAPTER = FIXTURES / "adapters" / "llama"


class Limit(NamedTuple):
    """`attempt` tries a size. With `reached`, the largest is tried too, and must work."""

    most: int
    attempt: Callable
    message: str
    reached: bool = True
    memory: int = 512 * MIB


def padded(text, size):
    return text + " " * (size - len(text))


def gguf_name(name):
    return struct.pack("<Q", len(name)) + name


def gguf_tensor(name, rank=1):
    return gguf_name(name) + struct.pack(f"<I{rank}QIQ", rank, *[1] * rank, 0, 0)


def gguf_keys(count):
    return b"".join(gguf_name(b"%d" % i) + struct.pack("<IB", 0, 0) for i in range(count))


def gguf_arrays(depth):
    inner = struct.pack("<IQ", 9, 1) * (depth - 1) + struct.pack("<IQ", 0, 0)
    return gguf_name(b"a") + struct.pack("<I", 9) + inner


def gguf_parts(c, count):
    keys = gguf_name(b"split.count") + struct.pack("<IH", 2, count)
    keys += gguf_name(b"split.no") + struct.pack("<IH", 2, 0)
    return c.gguf(keys, keys=2, name=f"model-00001-of-{count:05}.gguf")


def safetensors_header(c, size):
    c.llama_with("model.safetensors", b"")
    c.zeros(8 + size, struct.pack("<Q", size) + b'{"').replace(c.folder / "model/model.safetensors")
    return c.run(model=c.folder / "model")


def safetensors_files(c, count):
    c.llama_with(
        "model.safetensors.index.json",
        {"weight_map": {f"t{i}": f"{i}.safetensors" for i in range(count)}},
    )
    (c.folder / "model" / "model.safetensors").unlink()
    for i in range(count):
        c.file(struct.pack("<Q", 2) + b"{}", f"model/{i}.safetensors")
    return c.run(model=c.folder / "model")


def piped(c, path, *words):
    with path.open("rb") as file:
        return c(*words, stdin=file)


def adapters(c, count, name="a"):
    flags = [f"--lora={name}{i}={ADAPTER}" for i in range(count)]
    return c("batch", c.model, "--threads=1", *flags)


def normalizers(count, depth=1):
    inner = {"type": "Sequence", "normalizers": [{"type": "NFC"}] * count}
    return (
        inner
        if depth == 1
        else {"type": "Sequence", "normalizers": [normalizers(count, depth - 1)]}
    )


def splitting(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def bpe(vocabulary):
    return {"type": "BPE", "vocab": vocabulary, "merges": []}


def references(count):
    links = {str(i): {"$ref": f"#/$defs/{i + 1}"} for i in range(count - 1)}
    return {"$ref": "#/$defs/0", "$defs": links | {str(count - 1): {"minimum": 0}}}


def flag(most, line):
    """The last word of `line` is a flag that takes up to `most`."""
    words = [LLAMA if word == "MODEL" else word for word in line.split()]
    return Limit(most, lambda c, n: c(*words, n, input="a"), f"{words[-1]}.* {most}", False)


def setting(most, name):
    return Limit(most, lambda c, n: c.configured(**{name: n}), f"{name}.* {most}", False)


def endless_product(count):
    """A value is under one subschema for each "a" among its last `count` ancestors."""
    ref = [{"$ref": f"#/$defs/{i}"} for i in range(count + 1)]
    steps = {str(i): {"properties": dict.fromkeys("ab", ref[i + 1])} for i in range(1, count)}
    ends = {"0": {"properties": {"a": {"allOf": ref[:2]}, "b": ref[0]}}}
    return ref[0] | {"$defs": steps | ends | {str(count): {"required": ["z"]}}}


def coin_tosses(count):
    return "".join(random.Random(0).choices("ab", k=count))


def wide_classes(count):
    return "".join(rf"[\s\w{chr(0x100 + i % 300)}{chr(0x300 + i // 300)}]" for i in range(count))


INPUTS = {
    "a prompt's file": Limit(
        16 * MIB, lambda c, n: c("run", LLAMA, input="a" * n), "16 MiB", False
    ),
    "a schema's file": Limit(
        16 * MIB, lambda c, n: c.run("--schema", c.file(padded("{}", n))), "16 MiB"
    ),
    "a chat's message": Limit(
        16 * MIB, lambda c, n: c("chat", c.model, input="a" * n), "16 MiB", False
    ),
    "a batch's request": Limit(
        16 * MIB,
        lambda c, n: c(
            "batch", LLAMA, "--max-tokens=1", "--threads=1", input=padded('{"prompt": "a"}', n)
        ),
        "16 MiB",
    ),
    "a document of data": Limit(
        16 * MIB,
        lambda c, n: c("data", "pack", VOCABULARY, input=padded('{"text": "a"}', n)),
        "16 MiB",
    ),
    "a text to detect": Limit(
        16 * MIB, lambda c, n: c("detect", LLAMA, input=padded("a b", n)), "16 MiB"
    ),
    "a text to score": Limit(
        16 * MIB, lambda c, n: c("perplexity", LLAMA, c.zeros(n)), "16 MiB", False
    ),
    "a document to validate": Limit(
        256 * MIB, lambda c, n: c("validate", "{}", c.zeros(n)), "256 MiB", False
    ),
    "a text to tokenize": Limit(
        1024 * MIB,
        lambda c, n: piped(c, c.zeros(n), "tokenize", VOCABULARY),
        "1024 MiB",
        False,
        1100 * MIB,
    ),
    "nesting of JSON": Limit(2048, lambda c, n: c.validate({}, nested(n, "[", "", "]")), "depth"),
    "an integer of data": Limit(
        2**63 - 1,
        lambda c, n: c("data", "pack", VOCABULARY, input=json.dumps({"id": n, "text": "a"})),
        "line 1, column.*too big integer",
    ),
    "an integer of a training file": Limit(
        2**63 - 1,
        lambda c, n: c("train", "lora", LLAMA, c.file({"id": n}), "-o", c.folder / "out"),
        "line 1: column.*too big integer",
        False,
    ),
    "digits of an exponent": Limit(17, lambda c, n: c.validate({}, "1e" + "1" * n), "17 digits"),
}
FLAGS = {
    "batch --parallel": flag(256, "batch MODEL --parallel"),
    "bench --repeat": flag(1000, "bench MODEL --repeat"),
    "data --block-size": flag(2**24, "data pack MODEL --block-size"),
    "data --buffer-blocks": flag(2**24, "data pack MODEL --buffer-blocks"),
    "detect --vocab-size": flag(2**22, "detect MODEL --vocab-size"),
    "serve --parallel": flag(4096, "serve MODEL --parallel"),
    "serve --queue": flag(65536, "serve MODEL --queue"),
    "serve --max-connections": flag(65536, "serve MODEL --max-connections"),
    "serve --timeout": flag(86400, "serve MODEL --timeout"),
    "train --rank": flag(1024, "train lora MODEL data -o out --rank"),
    "train --heads": flag(8, "train medusa MODEL data -o out --heads"),
    "train --epochs": flag(10**6, "train lora MODEL data -o out --epochs"),
    "denoisers": Limit(
        64,
        lambda c, n: c(
            "data",
            "ul2",
            FIXTURES / "tokenizers" / "t5.json",
            "--denoisers",
            ",".join(["R:3:0.15"] * n),
        ),
        "64",
        False,
    ),
}
REQUESTS = {
    "a prompt": Limit(
        383,
        lambda c, n: c("batch", LLAMA, "--max-tokens=1", input=json.dumps({"prompt": [1] * n})),
        "384 tokens.*context of 384",
    ),
    "context": Limit(384, lambda c, n: c.run("--context", n, model=LLAMA), "385.*384"),
    "stop strings": Limit(
        1024, lambda c, n: c.request(stop=[f"{i}!" for i in range(n)]), "limit is 1024"
    ),
    "bytes of stop strings": Limit(65536, lambda c, n: c.request(stop="x" * n), "65536 bytes"),
    "breakers": Limit(
        256,
        lambda c, n: c.request(dry_multiplier=1, dry_sequence_breakers=[f"{i}!" for i in range(n)]),
        "limit is 256",
    ),
    "a breaker": Limit(
        256, lambda c, n: c.request(dry_multiplier=1, dry_sequence_breakers="x" * n), "256 bytes"
    ),
    "tools": Limit(
        4096,
        lambda c, n: c.request(tools=tools(n), tool_choice="none", chat_template="a"),
        "limit is 4096",
    ),
    "a tool's name": Limit(
        128, lambda c, n: c.request(tools=tools(1, "f" * (n - 1)), max_tokens=400), "at most 128"
    ),
    "adapters": Limit(256, adapters, "limit is 256", False),
    "an adapter's name": Limit(64, lambda c, n: adapters(c, 1, "a" * (n - 1)), "at most 64"),
    "contrastive candidates": Limit(
        64, lambda c, n: c.request(penalty_alpha=0.5, top_k=n), "1 to 64"
    ),
    "contrastive rows": Limit(
        512, lambda c, n: c.request(penalty_alpha=0.5, top_k=19, n=n // 19), "at most 512"
    ),
    "layers of DoLa": Limit(32, lambda c, n: c.request(dola_layers=list(range(n))), "32", False),
}
MODELS = {
    "layers": setting(1024, "num_hidden_layers"),
    "width": setting(2**16, "hidden_size"),
    "MLP width": setting(2**18, "intermediate_size"),
    "heads": setting(512, "num_attention_heads"),
    "head size": setting(512, "head_dim"),
    "vocabulary": setting(2**22, "vocab_size"),
    "trained context": setting(2**24, "max_position_embeddings")._replace(reached=True),
    "end tokens": Limit(
        256,
        lambda c, n: c.llama_with("generation_config.json", {"eos_token_id": list(range(n))}),
        "256 end tokens",
    ),
    "tensors": Limit(2**20, lambda c, n: c.gguf(bytes(40 * n), tensors=n), "1048576", False),
    "GGUF keys": Limit(2**16, lambda c, n: c.gguf(gguf_keys(n), keys=n), "65536", False),
    "a GGUF name": Limit(
        65535, lambda c, n: c.gguf(gguf_tensor(b"a" * n), tensors=1), "65535", False
    ),
    "GGUF dimensions": Limit(
        4, lambda c, n: c.gguf(gguf_tensor(b"a", n), tensors=1), "5 dimensions", False
    ),
    "GGUF arrays": Limit(8, lambda c, n: c.gguf(gguf_arrays(n), keys=1), "8 arrays", False),
    "GGUF parts": Limit(4096, gguf_parts, "4096", False),
    "safetensors dimensions": Limit(
        8,
        lambda c, n: c.safetensors(
            {"a": {"dtype": "F32", "shape": [0] * n, "data_offsets": [0, 0]}}
        ),
        "at most 8",
        False,
    ),
    "a safetensors header": Limit(10**8, safetensors_header, "100 MB", False),
    "safetensors files": Limit(4096, safetensors_files, "4096 files", False),
}
TOKENIZERS = {
    "ids": Limit(2**21 - 1, lambda c, n: c.tokenize(model=bpe({"a": n - 1})), "limit is 2097151"),
    "merges": Limit(
        2**22 - 1,
        lambda c, n: c.tokenize(model=bpe({"a": 0, "aa": 1}) | {"merges": ["a a"] * n}),
        "limit is 4194303",
        False,
    ),
    "a token": Limit(
        65535,
        lambda c, n: c.tokenize(model=bpe({"a" * n: 0}), decoder={"type": "Fuse"}),
        "limit is 65535",
    ),
    "beginnings of pieces": Limit(
        2**24,
        lambda c, n: c.tokenize(
            model={
                "type": "Unigram",
                "vocab": [[f"{i:03}" + "a" * 65000, -1.0] for i in range(n // 65000 + 1)],
            }
        ),
        "16777216 prefixes",
        False,
        1024 * MIB,
    ),
    "a normalized text": Limit(
        MIB,
        lambda c, n: c.tokenize(
            "b" * n,
            normalizer={"type": "Replace", "pattern": {"String": "b"}, "content": "a" * 1024},
        ),
        "normalized text.*1 GiB",
        False,
        2100 * MIB,
    ),
    "backtracking": Limit(
        40,
        lambda c, n: c.tokenize("a" * n + "!", pre_tokenizer=splitting("(a|aa)+$")),
        "cannot split this text.*limit",
        False,
    ),
    "steps": Limit(32, lambda c, n: c.tokenize(normalizer=normalizers(n)), "32 steps"),
    "Sequences": Limit(16, lambda c, n: c.tokenize(normalizer=normalizers(1, n)), "limit of 16"),
}
TEMPLATES = {
    "a template": Limit(MIB, lambda c, n: c.render("a" * n), "1 MiB"),
    "a template's name": Limit(256, lambda c, n: c.render("{{ " + "a" * n + " }}"), "256 bytes"),
    "a template's blocks": Limit(
        100, lambda c, n: c.render(nested(n, "{% if 1 %}", "", "{% endif %}")), "100 deep", False
    ),
    "a template's calls": Limit(
        1000,
        lambda c, n: c.render(
            "{% macro f(n) %}{{ f(n - 1) if n }}{% endmacro %}{{ f(n) }}", json.dumps({"n": n})
        ),
        "1000 deep",
        False,
    ),
    "a range": Limit(
        100_000, lambda c, n: c.render(f"{{{{ range({n}) | length }}}}"), "100000 items"
    ),
    "a template's string": Limit(
        256 * MIB, lambda c, n: c.render(f"{{{{ 'a' * {n} }}}}"), "256 MiB", False
    ),
    "a template's steps": Limit(
        20 * 10**6,
        lambda c, n: c.render(
            f"{{% set r = range({n // 1000 + 1}) %}}"
            "{% for a in range(1000) %}{% for b in r %}{{ '' }}{% endfor %}{% endfor %}"
        ),
        "steps",
        False,
    ),
    "a template's memory": Limit(
        256,
        lambda c, n: c.render(
            f"{{% for a in range({n}) %}}{{% set b = 'a' * {MIB} %}}{{% endfor %}}"
        ),
        "MiB of memory",
        False,
    ),
    "decimals": Limit(100, lambda c, n: c.render(f"{{{{ '%.{n}f' % 1.5 }}}}"), "100 decimals"),
}
GUIDES = {
    "a regex": Limit(MIB, lambda c, n: c.guide(regex="a" * n), "1 MiB"),
    "a regex's groups": Limit(
        200, lambda c, n: c.guide(regex=nested(n, "(", "a", ")")), "200 deep"
    ),
    "a regex's properties": Limit(500, lambda c, n: c.guide(regex=r"\p{Zs}" * n), "500 uses"),
    "a regex's count": Limit(10**9, lambda c, n: c.guide(regex=f"a{{{n}}}"), "1,000,000,000"),
    "a grammar": Limit(4 * MIB, lambda c, n: c.guide(grammar=padded('root ::= "a"', n)), "4 MiB"),
    "a grammar's parts": Limit(
        2 * 10**6, lambda c, n: c.guide(grammar="root ::= " + "." * n), "2,000,000 parts", False
    ),
    "a grammar's groups": Limit(
        256, lambda c, n: c.guide(grammar="root ::= " + nested(n, "(", '"a"', ")")), "256 deep"
    ),
    "a grammar's count": Limit(
        10**9, lambda c, n: c.guide(grammar=f'root ::= "a"{{{n}}}'), "1,000,000,000"
    ),
    "a grammar's leading parts": Limit(
        500, lambda c, n: c.guide(grammar=chain(n, '@ "a"', '"b" root?')), "500 deep", False
    ),
    "left-recursive rules": Limit(
        2000,
        lambda c, n: c.guide(grammar=chain(n, '@ "a" | @ "d" | "b"', 'r0 "c"')),
        "100 left-recursive",
        False,
    ),
    "states of one string": Limit(
        200_000,
        lambda c, n: c.guide(schema={"type": "string", "pattern": "^a+$", "minLength": n}),
        "200,000 states",
        False,
    ),
    "a completion": Limit(
        2 * MIB, lambda c, n: c.guide(regex=f"a{{{n}}}", max_tokens=n - 1), "2 MiB", False
    ),
    "a schema's nesting": Limit(
        256, lambda c, n: c.guide(schema=nested(n, '{"items":', "{}", "}")), "256 deep", False
    ),
    "a constant's nesting": Limit(
        256,
        lambda c, n: c.guide(schema=nested(n - 2, "[", "1", "]").join(['{"const":', "}"])),
        "256 deep",
    ),
    "a schema's conditions": Limit(
        500_000,
        lambda c, n: c.guide(
            schema={"allOf": [{"minimum": i, "maxLength": i, "maxItems": i} for i in range(n // 3)]}
        ),
        "500,000 conditions",
        False,
    ),
    "patterns for names": Limit(
        256,
        lambda c, n: c.guide(
            schema={"patternProperties": {f"^{i}$": {"minimum": i} for i in range(n)}}
        ),
        "256",
        False,
    ),
    "a regex's assertions": Limit(
        256, lambda c, n: c.guide(regex=rf"(\w\b ?){{{n}}}"), "256", False
    ),
    "a regex's steps": Limit(
        200, lambda c, n: c.guide(regex=nested(3, "(", r"a\b|$", f"){{{n}}}")), "4,000,000", False
    ),
    "a regex's classes": Limit(
        104_000, lambda c, n: c.guide(schema={"pattern": wide_classes(n)}), "16 MiB", False
    ),
    "a guide's nesting": Limit(
        1500, lambda c, n: c.guide({"op": "allowed"}, regex="(?!b)a?" * n), "1,500 deep", False
    ),
    "a guide's work": Limit(
        6000,
        lambda c, n: c.guide({"op": "check", "text": "ab" * 20}, regex="a?b?" * n),
        "200 million steps",
        False,
    ),
    "an automaton": Limit(
        4 * 10**6,
        lambda c, n: c.guide({"op": "check", "text": coin_tosses(n)}, regex="[ab]*a[ab]{60}"),
        "512 MiB",
        False,
        1536 * MIB,
    ),
    "combinations of subschemas": Limit(
        20, lambda c, n: c.guide(schema=endless_product(n)), "200,000 combinations", False
    ),
    "steps of logic": Limit(
        5000,
        lambda c, n: c.guide(
            schema={"enum": list(range(2 * n)), "oneOf": [{"minimum": i} for i in range(n)]}
        ),
        "40 million steps",
        False,
    ),
    "a random walk": Limit(
        10**6,
        lambda c, n: c.guide({"op": "random", "seed": 1, "max_tokens": n}, regex="a"),
        "1000000|1,000,000",
    ),
    "cases": Limit(
        9,
        lambda c, n: c.guide(
            schema={"type": "object", "dependentRequired": {f"a{i}": [f"b{i}"] for i in range(n)}}
        ),
        "1,000 cases",
    ),
    "kinds of item": Limit(
        4,
        lambda c, n: c.guide(schema={"allOf": [{"contains": {"const": i}} for i in range(n)]}),
        "4 kinds",
    ),
    "counts of items": Limit(
        256,
        lambda c, n: c.guide(schema={"contains": {"const": 1}, "minContains": n - 1}),
        "256 combinations",
    ),
    "counted items": Limit(
        1000, lambda c, n: c.guide(schema={"contains": {"const": 1}, "minItems": n}), "1,000 items"
    ),
    "distinct items": Limit(
        256,
        lambda c, n: c.guide(
            schema={"items": {"type": "integer"}, "uniqueItems": True, "minItems": n}
        ),
        "256",
    ),
    "unnamed properties": Limit(
        256, lambda c, n: c.guide(schema={"minProperties": n}), "256 properties"
    ),
    "classes of names": Limit(
        8,
        lambda c, n: c.guide(
            schema={"patternProperties": {chr(97 + i): {"minimum": i} for i in range(n)}}
        ),
        "256 classes",
    ),
    "failing keywords": Limit(
        4,
        lambda c, n: c.guide(
            schema={"allOf": [{"not": {"additionalProperties": {"const": i}}} for i in range(n)]}
        ),
        "4 such keywords",
    ),
    "digits of a bound": Limit(
        10_000, lambda c, n: c.guide(schema=f'{{"maximum": 1e{n - 1}}}'), "10,000 digits"
    ),
}
VALIDATION = {
    "subschemas": Limit(5000, lambda c, n: c.validate(references(n)), "5000 subschemas"),
    "back-references": Limit(
        40,
        lambda c, n: c.validate({"pattern": r"^(a|aa)+\1$"}, json.dumps("a" * n + "!")),
        "steps|limit",
        False,
    ),
    "dynamic scopes": Limit(
        10_000,
        lambda c, n: c.validate(
            {
                "allOf": [
                    {"$id": f"urn:{i}", "minimum": 0, "$dynamicAnchor": f"a{i}"} for i in range(n)
                ]
            }
        ),
        "10000 dynamic scopes",
    ),
    "an anchor": Limit(4096, lambda c, n: c.validate({"$anchor": "a" * n}), "4096 bytes", False),
    "digits of multipleOf": Limit(
        100, lambda c, n: c.validate(f'{{"multipleOf": {"1" * n}}}', "0"), "100"
    ),
    "a pattern's groups": Limit(
        200, lambda c, n: c.validate({"pattern": nested(n, "(", "a", ")")}, '"a"'), "200 deep"
    ),
}
HUB = {
    "an owner": Limit(96, lambda c, n: c("pull", "a" * n + "/b"), "96", False),
    "a revision": Limit(512, lambda c, n: c("pull", NAME, "--revision", "a" * n), "512", False),
    "a tag": Limit(512, lambda c, n: c("pull", f"{NAME}:{'a' * n}"), "512", False),
    "the cache's path": Limit(
        1024, lambda c, n: c("pull", NAME, env={"HF_HUB_CACHE": "a" * n}), "1024 bytes", False
    ),
}
LIMITS = INPUTS | FLAGS | REQUESTS | MODELS | TOKENIZERS | TEMPLATES | GUIDES | VALIDATION | HUB


@pytest.mark.parametrize("name", LIMITS)
def test_one_past_a_limit_is_refused_by_name(capped, name):
    limit = LIMITS[name]
    capped.memory = limit.memory
    refused = limit.attempt(capped, limit.most + 1)
    assert refused.returncode in (1, 2), refused.stderr
    assert re.search(limit.message, refused.stderr.replace(str(capped.folder), ""))


@pytest.mark.parametrize("name", [name for name, limit in LIMITS.items() if limit.reached])
def test_a_limit_can_be_reached(capped, name):
    done = LIMITS[name].attempt(capped, LIMITS[name].most)
    assert done.returncode == 0, done.stderr


SERVED = {
    "a body": (8 * MIB, lambda n: padded('{"prompt": "a"}', n).encode(), "8388608 bytes"),
    "fields": (256, lambda n: dict.fromkeys(map(str, range(n - 1))) | {"prompt": "a"}, "is 256"),
    "choices": (256, lambda n: {"prompt": ["a"] * n, "max_tokens": 1}, "is 256"),
    "alternatives": (20, lambda n: {"prompt": "a", "logprobs": n}, "is 20"),
    "log-probabilities": (
        10**6,
        lambda n: {"prompt": "a", "logprobs": 1, "max_tokens": (n + 1) // 2, "choice": ["a"]},
        "is 1000000",
    ),
    "a guide": (
        MIB,
        lambda n: {"prompt": "a", "grammar": padded("root ::= [a]", n - 2)},
        "guide is 1048576",
    ),
    "copied options": (
        4 * MIB,
        lambda n: {"prompt": ["a"] * 128, "stop": "x" * (-(-n // 128) - len('""16') - len("1"))},
        "is 4194304",
    ),
}


@pytest.mark.parametrize("name", SERVED)
def test_the_server_takes_a_limit_and_refuses_one_more(capped, serve, name):
    most, body, message = SERVED[name]
    with serve(preexec_fn=capped.cap) as server:
        error = server.refusal("/v1/completions", body(most + 1))
        assert error["status"] in (400, 413)
        assert message in error["message"]
        status, _, text = server.fetch("/v1/completions", body(most))
        assert status == 200, text


def test_a_listing_of_too_many_files_is_refused(capped, user, hub, monkeypatch):
    monkeypatch.setattr("mock_hub.PAGE_SIZE", 200_000)
    hub.publish(NAME, {f"{i}.txt": b"" for i in range(100_001)})
    assert "more than 100000 files" in capped("pull", NAME).stderr


def test_a_listing_of_too_many_pages_is_refused(capped, user, hub, monkeypatch):
    monkeypatch.setattr("mock_hub.PAGE_SIZE", 0)
    assert "more than 2000 pages" in capped("pull", NAME).stderr


def test_a_page_that_is_too_large_is_refused(capped, user, hub):
    hub.edit_entry = lambda entry: entry | {"note": "a" * 8 * MIB}
    assert "larger than 32 MiB" in capped("pull", NAME).stderr


def test_endless_redirects_are_refused(capped, user, hub):
    hub.elsewhere = hub.address
    assert "redirects" in capped("pull", NAME).stderr
    assert len(hub.requests_for(WEIGHTS)) == 11


@pytest.mark.parametrize("name", ["HF_ENDPOINT", "HF_TOKEN"])
def test_a_setting_of_the_hub_that_is_too_long_is_refused(user, hub, name):
    assert "1024 bytes" in user.refusal(**{name: f"{hub.address}/".ljust(1025, "a")})
    assert hub.requests == []


def test_json_that_outgrows_the_memory_is_not_called_malformed(capped):
    capped.memory = 64 * MIB
    assert "out of memory" in capped.run("--schema", capped.file({"enum": [[]] * MIB})).stderr


def words(count):
    return "".join(f"w{i % 97} " for i in range(count))


def messages(count):
    return [{"role": ("user", "assistant")[i % 2], "content": words(5)} for i in range(count)]


def integers(count):
    return {f"p{i}": {"type": "integer"} for i in range(count)}


STREAM = {"kv_policy": "streaming", "kv_budget": 32, "ignore_eos": True}
WALK = {"op": "random", "seed": 1, "max_tokens": 100_000}
LARGE = {
    "lines of a batch": lambda c: c(
        "batch", LLAMA, "--lines", "--max-tokens=1", "--threads=1", input="a\n" * 10_000
    ),
    "a prompt": lambda c: c.request(prompt=words(10_000), **STREAM),
    "an answer": lambda c: c.request(max_tokens=20_000, logprobs=5, stop="never said", **STREAM),
    "a text": lambda c: c("tokenize", VOCABULARY, "--count", input=words(10**6)),
    "one letter": lambda c: c("tokenize", VOCABULARY, "--count", input="a" * 2_000_000),
    "documents": lambda c: c("data", "pack", VOCABULARY, "--lines", input="a b\n" * 200_000),
    "examples": lambda c: c(
        "train",
        "lora",
        LLAMA,
        c.file([{"text": "a b"}] * 100_000),
        "-o",
        c.folder / "out",
        "--max-steps=1",
        "--eval-ratio=0",
        "--threads=1",
    ),
    "messages": lambda c: c("template", c.model, "--ids", input=json.dumps(messages(20_000))),
    "constants": lambda c: c.guide(WALK, schema={"enum": [f"v{i}" for i in range(50_000)]}),
    "properties": lambda c: c.guide(
        WALK, schema={"properties": integers(1000), "required": list(integers(1000))}
    ),
    "rounds with an anchor": lambda c: c.guide(WALK, regex=r"(\w+|$|(a|ab|b){3}){200}"),
    "items": lambda c: c.validate({"uniqueItems": True}, [{"a": i} for i in range(200_000)]),
}


@pytest.mark.parametrize("name", LARGE)
def test_ten_times_the_usual_size_fits_in_little_memory(capped, name):
    capped.memory = 256 * MIB
    done = LARGE[name](capped)
    assert done.returncode == 0, done.stderr
