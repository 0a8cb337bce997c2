"""Compares the ids of chat prompts with those of apply_chat_template, on a real vocabulary.

It tries the model's own template, and then others over the same vocabulary. Each gets plain
conversations, and a fifth as many in which every text spells out a special token.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from conversations import Context, Reference, make_conversation
from jinja2 import TemplateError
from transformers import AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("TOKENLOOM", str(ROOT / "build" / "tokenloom"))
TEMPLATES = sorted((ROOT / "tests" / "fixtures" / "chat").glob("*.jinja"))


def our_ids(model: str, template: Path | None, context: Context) -> list[int] | None:
    line = [COMMAND, "template", model, "--ids", *(["--file", str(template)] if template else [])]
    done = subprocess.run(
        line, input=json.dumps(context).encode(), capture_output=True, check=False
    )
    if done.returncode not in (0, 1):
        sys.exit(f"exit status {done.returncode}: {done.stderr.decode()}")
    return [int(word) for word in done.stdout.split()] if done.returncode == 0 else None


def check(reference: Reference, model: str, template: Path | None, count: int) -> Counter[str]:
    source = template.read_text() if template else None
    tally: Counter[str] = Counter()
    for seed in range(count + count // 5):
        context = make_conversation(seed, reference.markers if seed >= count else [])
        try:
            expected = reference.ids(context, source)
            outcome = "plain" if seed < count else "with markers"
        except (TemplateError, TypeError):
            expected = None
            outcome = "refused by both"
        if our_ids(model, template, context) != expected:
            outcome = "DIFFERENT"
            print(f"{template or model}: conversation {seed} differs", file=sys.stderr)
        tally[outcome] += 1
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--templates", nargs="*", type=Path, default=TEMPLATES)
    parser.add_argument("--count", type=int, default=100, help="plain conversations for each")
    arguments = parser.parse_args()
    reference = Reference(AutoTokenizer.from_pretrained(arguments.model))
    total: Counter[str] = Counter()
    for template in [None, *arguments.templates]:
        tally = check(reference, arguments.model, template, arguments.count)
        print(f"{template.name if template else arguments.model}: {dict(tally)}", flush=True)
        total += tally
    print(f"all: {dict(total)}")
    return int(total["DIFFERENT"] > 0 or total["plain"] == 0)


if __name__ == "__main__":
    sys.exit(main())
