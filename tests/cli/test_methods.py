"""Keeps the table of docs/methods.md true: each pair works, or is refused naming both options."""

import json
from pathlib import Path

import pytest

PAGE = Path(__file__).resolve().parents[2] / "docs" / "methods.md"


def pairs():
    section = PAGE.read_text().split("## What combines")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    head, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return [(head[i], row[0], row[i]) for row in rows for i in range(1, len(head))]


@pytest.mark.parametrize(("method", "other", "verdict"), pairs())
def test_a_pair_works_or_is_refused_by_name(tokenloom, models, method, other, verdict):
    settings = dict(option.split("=") for option in (method, other))
    flags = [
        f"--{name.replace('_', '-')}={value.replace('MODEL', str(models / 'llama-q8_0.gguf'))}"
        for name, value in settings.items()
    ]
    done = tokenloom("run", models / "llama", "The loom", "--max-tokens", 5, "--report", *flags)
    if verdict == "yes":
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["tokens"]
    else:
        assert done.returncode == 2
        assert all(name in done.stderr for name in settings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--num-beams 4 --num-beam-groups 3", "must divide num_beams"),
        ("--num-beams 2 --n 3", "n cannot be above num_beams"),
        ("--length-penalty 2", "length_penalty needs num_beams"),
        ("--plausibility 0.2", "plausibility needs amateur_model or dola_layers"),
        ("--dola-layers 4,2", "ascending layers"),
        ("--dola-layers middle", "expected low, high"),
        ("--penalty-alpha 0.5 --top-k 0", "top_k must be from 1"),
    ],
)
def test_bad_settings_are_refused_before_the_model_is_sought(tokenloom, flags, message):
    done = tokenloom("run", "absent/model", "x", *flags.split())
    assert done.returncode == 2
    assert message in done.stderr
