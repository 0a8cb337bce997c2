"""Compares schema guides and the validator with Python's jsonschema, on seeded random schemas.

Every generated document must be valid. On those, on altered copies and on random values, the
validator must agree with jsonschema, and so must the guide, with properties in any order. A guide
that leaves a keyword out must still accept every valid one.
"""

import argparse
import ctypes
import decimal
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema
from library import BUILD, Library
from random_schemas import DRAFTS, Maker, Schema, altered, value
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

# Tokens that span the parts of a document, beside the single bytes.
WORDS = '{" ": ", "} "] ," ":" "," ":{" }, ], }} ]] [] {} "" a" "a "a" "b": ab 1, 1] ,1 10 true'
SEPARATORS = {"spaced": (", ", ": "), "compact": (",", ":"), "free": (" ,\n", "\t: ")}
BUDGETS = (6, 12, 24, 48, 96)


def write_vocabulary(path: Path) -> None:
    merges = sorted({(word[:i], word[i]) for word in WORDS.split() for i in range(1, len(word))})
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet()) + [a + b for a, b in merges]
    tokenizer = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(path))


class Judge:
    """jsonschema with exact numbers, and with patterns as ECMA-262 reads them."""

    def __init__(self, schema: Schema) -> None:
        self.draft_4 = schema["$schema"] == DRAFTS[4]
        text = json.dumps(schema).replace('$"', '\\\\Z"').replace("\\\\d", "[0-9]")
        text = text.replace("^.", "^[^\\n\\r\\u2028\\u2029]")
        self.validator = jsonschema.validators.validator_for(schema)(self.parse(text))

    def parse(self, text: str) -> Any:
        def number(spelling: str) -> decimal.Decimal | int:
            digits, _, exponent = spelling.lower().partition("e")
            exact = decimal.Decimal(f"{digits}e{max(-500, min(500, int(exponent or 0)))}")
            return int(exact) if exact == int(exact) and not self.draft_4 else exact

        return json.loads(text, parse_float=number)

    def __call__(self, text: str) -> bool:
        return bool(self.validator.is_valid(self.parse(text)))


class Checker:
    def __init__(self, process: subprocess.Popen[str], build: Path) -> None:
        self.process = process
        self.build = build
        self.counts = Counter[str]()

    def ask(self, op: str, **fields: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"op": op, **fields}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def generate(self, dice: random.Random, schema: Schema, **options: str) -> Iterator[str]:
        if "error" not in self.ask("init", schema=schema, **options):
            for budget in BUDGETS:
                reply = self.ask("random", seed=dice.randrange(1 << 30), max_tokens=budget)
                if "error" not in reply or "needs" not in reply["error"]:
                    yield reply.get("text") or reply["error"]

    def validator_faults(self, schema: Schema, verdicts: dict[str, bool]) -> Iterator[str]:
        with Library(self.build) as library:
            source = json.dumps(schema).encode()
            validator = library.make("validator", "new", source, ctypes.c_size_t(len(source)), None)
            for text, valid in verdicts.items():
                data = text.encode()
                size = ctypes.c_size_t(len(data))
                status = library.functions.tl_validator_check(validator, data, size, None, None)
                if (status == 0) != valid:
                    yield f"the validator says {status == 0} of {text!r}"

    def faults(self, dice: random.Random, schema: Schema) -> Iterator[str]:
        judge = Judge(schema)
        whitespace = dice.choice(list(SEPARATORS))
        values = [value(dice) for _ in range(30)]
        for order in ("schema", "any"):
            for text in self.generate(dice, schema, whitespace=whitespace, property_order=order):
                self.counts["generated"] += 1
                if text.startswith("schema") or not judge(text):
                    yield f"generated {text!r} ({whitespace}, {order})"
                else:
                    values += [altered(dice, json.loads(text)) for _ in range(4)]
        texts = (
            json.dumps(each, ensure_ascii=False, separators=SEPARATORS[whitespace])
            for each in values
        )
        # Python rewrites such numbers in spellings that a guide may leave out.
        unusual = re.compile(r"\d[eE]|\.0\b|Infinity|[\ud800-\udfff]")
        verdicts = {text: judge(text) for text in texts if not unusual.search(text)}
        yield from self.validator_faults(schema, verdicts)
        request = {"schema": schema, "whitespace": whitespace, "property_order": "any"}
        error = self.ask("init", **request).get("error", "")
        if "--unenforced" in error:
            self.counts["refused: " + re.sub(r'^.*?" |;.*', "", error)] += 1
            error = self.ask("init", unenforced="warn", **request).get("error", "")
            verdicts = {text: valid for text, valid in verdicts.items() if valid}
        else:
            self.counts["unsatisfiable" if error else "compiled"] += 1
        if error and "satisfy" not in error:
            yield error
        for text, valid in verdicts.items():
            self.counts["valid" if valid else "invalid"] += 1
            if (not error and self.ask("check", text=text)["accepted"]) != valid:
                yield f"the guide says {not valid} of {text!r}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000, help="how many schemas")
    parser.add_argument("--build", type=Path, default=BUILD)
    arguments = parser.parse_args()
    decimal.getcontext().prec = 5000
    with tempfile.TemporaryDirectory() as folder:
        vocabulary = Path(folder, "tokenizer.json")
        write_vocabulary(vocabulary)
        command = [arguments.build / "tokenloom", "guide", vocabulary]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
            checker = Checker(process, arguments.build)
            for seed in range(arguments.first, arguments.first + arguments.count):
                dice = random.Random(seed)
                schema = Maker(dice).root()
                if fault := next(checker.faults(dice, schema), None):
                    checker.counts["faults"] += 1
                    print(f"seed {seed}: {fault} under {json.dumps(schema)}", flush=True)
    print(json.dumps(checker.counts, indent=1))
    return int(checker.counts["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
