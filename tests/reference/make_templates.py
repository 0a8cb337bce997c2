"""Makes tests/fixtures/templates.json: how transformers renders template_snippets.txt.

That file has one template a line, with a pilcrow for each line end in it. Blank lines and those
that start with "# " are skipped. Each case of the fixture is a template and its rendering, which is
null where transformers raises.
"""

import json
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest import mock

from transformers.utils import chat_template_utils

SNIPPETS = Path(__file__).resolve().parent / "template_snippets.txt"
PATH = SNIPPETS.parent.parent / "fixtures" / "templates.json"
NOW = datetime.fromisoformat("2026-03-05T14:07:09")
VARIABLES: dict[str, Any] = {
    "text": " Héllo wörld 😀 ",
    "numbers": [3, 1, 4, 1, 5],
    "table": {"b": 1.5, "C": None, "A": [True, "é"]},
    "people": [
        {"name": "c", "age": 3, "pet": ["cat"]},
        {"name": "B", "age": 3, "pet": []},
        {"name": "a", "age": 7},
    ],
}


def render(template: str) -> str | None:
    with mock.patch.object(chat_template_utils, "datetime", mock.Mock(now=lambda: NOW)):
        try:
            return str(chat_template_utils._compile_jinja_template(template).render(**VARIABLES))
        except Exception as cause:
            print(f"{template}  raises {cause!r}")
            return None


def main() -> None:
    lines = SNIPPETS.read_text(encoding="utf-8").splitlines()
    templates = [line.replace("¶", "\n") for line in lines if line and not line.startswith("# ")]
    cases = ",\n".join(json.dumps([each, render(each)], ensure_ascii=False) for each in templates)
    variables = json.dumps(VARIABLES, ensure_ascii=False)
    PATH.write_text(f'{{"variables": {variables},\n"cases": [\n{cases}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
