"""Checks tool calls and thinking under real chat templates, with a scripted model.

TEMPLATES is a file of JSON lines, perhaps gzipped, each with a "name" and a "template". What the
model wants to write is cut from transformers' rendering of a message with calls. Every template is
tried with its markers as special tokens, as other added tokens and as text, at every token limit.
"""

import argparse
import gzip
import json
import re
import sys
import tempfile
import traceback
from collections import Counter
from itertools import takewhile
from pathlib import Path

from jinja2 import TemplateError
from library import BUILD
from scripted import (
    CALLS,
    END,
    KINDS,
    MARKER,
    QUESTION,
    THOUGHT,
    TOOLS,
    Call,
    Json,
    RefusedError,
    Scripted,
    check_calls,
    check_thinking,
)
from transformers.utils.chat_template_utils import _compile_jinja_template

THINKING = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
]


def message_with(calls: list[Call]) -> Json:
    made = [
        {"id": f"call0000{i}", "type": "function", "function": {"name": name, "arguments": given}}
        for i, (name, given) in enumerate(calls)
    ]
    return {"role": "assistant", "content": "", "tool_calls": made}


def rendered(template: str, message: Json) -> list[str]:
    """In markers and single characters."""
    text = _compile_jinja_template(template).render(
        messages=[*QUESTION, message], tools=TOOLS, bos_token="", eos_token=END
    )
    return re.findall(f"{MARKER.pattern}|.", text, re.DOTALL)


def alike(first: list[str], second: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def own_calls(template: str, calls: list[Call]) -> str:
    """Where a message with calls is not like one with text. Models write no ids."""
    text = rendered(template, {"role": "assistant", "content": "Words."})
    called = rendered(template, message_with(calls))
    own = called[alike(text, called) : len(called) - alike(text[::-1], called[::-1])]
    script = re.sub(r', "id": "\w+"', "", "".join(own))
    return script.removeprefix("<|START_THINKING|><|END_THINKING|>")


def script_for(template: str, plain: bool) -> tuple[str, list[Call]]:
    if plain:
        lines = [json.dumps({"tool": name, "arguments": given}) for name, given in CALLS]
        return "\n".join(lines), CALLS
    try:
        script = own_calls(template, CALLS)
    except TemplateError:
        script = own_calls(template, CALLS[:1])
    return script, [call for call in CALLS if call[0] in script]


def thinking_markers(template: str, prompt: str) -> tuple[str, str] | None:
    for start, end in THINKING:
        if end in template and not prompt.rstrip().endswith(end):
            return "" if prompt.rstrip().endswith(start) else start, end
    return None


def check_history(model: Scripted) -> None:
    message = message_with(CALLS[:1])
    message["content"] = None
    call = message["tool_calls"][0]
    call["id"] = "call_of_another_server"
    call["function"]["arguments"] = json.dumps({"city": "Ottawa"})
    result = {"role": "tool", "tool_call_id": call["id"], "content": "Drizzle"}
    prompt, _ = model.prompt([*QUESTION, message, result], {"tools": TOOLS})
    assert "Ottawa" in prompt and "Drizzle" in prompt and '\\"city' not in prompt, prompt


def check(model: Scripted, template: str) -> tuple[str, int]:
    prompt, _ = model.prompt(QUESTION, {"tools": TOOLS})
    plain = '{"tool": "NAME"' in prompt
    noted = "notes" in model.answer(QUESTION, {"tools": TOOLS})
    outcome = "plain, with a note" if noted else "plain" if plain else "own format"
    markers = thinking_markers(template, prompt)
    lead = f"{markers[0]}{THOUGHT}{markers[1]}" if markers else ""
    runs = check_calls(model, lead, *script_for(template, plain))
    check_history(model)
    if markers := thinking_markers(template, model.prompt(QUESTION, {})[0]):
        runs += check_thinking(model, *markers)
        outcome += "; thinks"
    return outcome, runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("templates", type=Path, metavar="TEMPLATES")
    parser.add_argument("--build", type=Path, default=BUILD, help="the folder of libtokenloom.so")
    parser.add_argument("--only", default="", help="a part of the names to check")
    arguments = parser.parse_args()
    data = arguments.templates.read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    entries = [json.loads(line) for line in data.splitlines() if line.strip()]
    tally: Counter[str] = Counter()
    runs = 0
    for entry in (it for it in entries if arguments.only in it["name"]):
        outcome = detail = ""
        for kind in KINDS:
            library = arguments.build / "libtokenloom.so"
            with (
                tempfile.TemporaryDirectory() as folder,
                Scripted(library, Path(folder), entry["template"], kind) as model,
            ):
                try:
                    outcome, count = check(model, entry["template"])
                    runs += count
                except (RefusedError, AssertionError) as error:
                    outcome = "refused" if isinstance(error, RefusedError) else "FAILED"
                    detail = (
                        f" ({kind}, {traceback.extract_tb(error.__traceback__)[-1].name}): {error}"
                    )
                    break
        tally[outcome] += 1
        print(f"{entry['name']}: {outcome}{detail[:600]}", flush=True)
    print(f"{runs} answers; {dict(tally)}")
    return int(tally["FAILED"] > 0 or runs == 0)


if __name__ == "__main__":
    sys.exit(main())
