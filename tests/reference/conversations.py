"""Seeded conversations, and the ids that transformers gives them."""

import json
import random
from typing import Any

from tokenizers import Tokenizer

Context = dict[str, Any]

TEXTS = [
    "Name three kinds of weave.",
    "  a space before, and two after  ",
    "\nstarts and ends with a newline\n",
    "def pick(n):\n\tif n < 2:\r\n        return [n]  # {{ not a tag }} {% nor this %}",
    "naïve café, Zürich, e\u0301, “quoted” and 'plain' \"too\" C:\\new",
    "日本語のテキスト、שלום, Ещё раз, नमस्ते",
    "🧵👩\u200d👩\u200d👧 ½ 12345678 3.14e-9",
    "<think>\nCount the threads.\n</think>\n\nForty.",
    "<|almost a marker| <b>&amp;</b> <|",
    "user",
    "",
]


def make_text(generator: random.Random, markers: list[str]) -> str:
    pieces = generator.choices(TEXTS, k=generator.randint(1, 2))
    if markers:
        pieces.insert(generator.randint(0, len(pieces)), generator.choice(markers))
    return generator.choice(["", " ", "\n"]).join(pieces)


def make_tool(description: str) -> Context:
    thread = {"type": "object", "properties": {"colour": {"type": "string", "description": "Hue"}}}
    properties = {
        "note": {"type": "string", "description": description},
        "threads": {"type": "array", "description": "The warp", "items": thread},
    }
    parameters = {"type": "object", "properties": properties, "required": ["note"]}
    function = {"name": "weave", "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def make_tool_use(note: str, result: str) -> list[Context]:
    function = {"name": "weave", "arguments": {"note": note, "threads": [{"colour": "red"}]}}
    call = {"id": "call00001", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call00001", "name": "weave", "content": result},
    ]


def make_conversation(seed: int, markers: list[str]) -> Context:
    """Every text in it spells out one of `markers`, if there are any."""
    generator = random.Random(seed)

    def text() -> str:
        return make_text(generator, markers)

    roles = ["system"] * generator.randint(0, 1) + ["user", "assistant"] * generator.randint(0, 2)
    messages = [{"role": role, "content": text()} for role in [*roles, "user"]]
    context: Context = {"messages": messages, "add_generation_prompt": generator.random() < 0.8}
    if seed % 3 == 0:
        context["tools"] = [make_tool(text())]
        messages += make_tool_use(text(), text())
    if seed % 4 == 0:
        context["enable_thinking"] = seed % 8 == 0
    return context


def swap(text: str, pairs: dict[str, str]) -> str:
    for old in sorted(pairs, key=len, reverse=True):
        text = text.replace(old, pairs[old])
    return text


class Reference:
    """apply_chat_template, and what it would give if messages could not make special tokens."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        rules = json.loads(tokenizer.backend_tokenizer.to_str())
        special = [token for token in rules["added_tokens"] if token["special"]]
        self.markers = [token["content"] for token in special]
        self.aliases = {marker: f"\ue000{i}\ue001" for i, marker in enumerate(self.markers)}
        self.disguises = {marker: f"@@{i}@@" for i, marker in enumerate(self.markers)}
        for token in special:
            rules["model"]["vocab"].pop(token["content"], None)
            token["content"] = self.aliases[token["content"]]
            rules["model"]["vocab"][token["content"]] = token["id"]
        self.renamed = Tokenizer.from_str(json.dumps(rules | {"post_processor": None}))

    def apply(self, context: Context, template: str | None, *, tokenize: bool) -> Any:
        rest = {name: value for name, value in context.items() if name != "messages"}
        return self.tokenizer.apply_chat_template(
            context["messages"], chat_template=template, tokenize=tokenize, **rest
        )

    def ids(self, context: Context, template: str | None) -> list[int]:
        """Markers in messages are hidden from the template, and its own are then renamed."""
        hidden = json.loads(swap(json.dumps(context), self.disguises))
        if hidden == context:
            return list(self.apply(context, template, tokenize=True))
        text = swap(self.apply(hidden, template, tokenize=False), self.aliases)
        text = swap(text, {disguise: marker for marker, disguise in self.disguises.items()})
        return list(self.renamed.encode(text).ids)
