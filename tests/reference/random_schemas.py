"""Seeded random JSON Schemas of every draft, and small values that come close to them."""

import random
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]
DRAFTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    19: "https://json-schema.org/draft/2019-09/schema",
    20: "https://json-schema.org/draft/2020-12/schema",
}
TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
NAMES = ("a", "b", "c", "ab", "", 'q"', "é")
STRINGS = (*NAMES, "abc", "1", "a1", "\n", "🧵", "bbbb")
NUMBERS = (0, 1, 2, 3, 4, 6, 10, 15, 100, -1, -2, 0.5, 1.5, -2.5, 0.25, 0.1)
PATTERNS = ("^a", "b$", "^[ab]*$", "^.$", "c", "^(a|b)$", "\\d", "^$", "^[^a]", "^(ab)+$", "^é?$")
DEFINITIONS = 2


def value(dice: random.Random, depth: int = 2) -> Any:
    kind = dice.randrange(7 if depth > 0 else 3)
    if kind < 3:
        return dice.choice(((None, True, False), NUMBERS, STRINGS)[kind])
    size = dice.choice((0, 1, 1, 2, 2, 3, 4))
    if kind < 5:
        return [value(dice, depth - dice.randint(1, 2)) for _ in range(size)]
    return {dice.choice(NAMES): value(dice, depth - dice.randint(1, 2)) for _ in range(size)}


def altered(dice: random.Random, original: Any) -> Any:
    """A copy with one part added, dropped, repeated or replaced."""
    if not isinstance(original, list | dict) or dice.random() < 0.1:
        return value(dice, 1)
    parts = list(original.items() if isinstance(original, dict) else enumerate(original))
    action = dice.randrange(4) if parts else 0
    at = dice.randrange(len(parts) + (action == 0))
    if action == 0:
        parts.insert(at, (dice.choice(NAMES), value(dice, 1)))
    elif action == 1:
        del parts[at]
    elif action == 2:
        parts.append((dice.choice(NAMES), parts[at][1]))
    else:
        parts[at] = (parts[at][0], altered(dice, parts[at][1]))
    return dict(parts) if isinstance(original, dict) else [item for _, item in parts]


class Maker:
    """Makes one schema. A reference about the same value only leads on, so none is a loop."""

    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.draft = dice.choice((4, 6, 7, 7, 19, 20, 20, 20))
        self.about = dice.sample(("scalar", "array", "array", "object", "object"), 2)

    def root(self) -> Schema:
        schema = {"$schema": DRAFTS[self.draft], **self.keywords(3, 0)}
        schema["definitions"] = {f"d{i}": self.keywords(2, i + 1) for i in range(DEFINITIONS)}
        return schema

    def schema(self, depth: int, first_target: int) -> Any:
        if self.draft > 4 and self.dice.random() < 0.1:
            return self.dice.random() < 0.5
        return self.keywords(depth, first_target)

    def keywords(self, depth: int, first_target: int) -> Schema:
        dice = self.dice
        schema: Schema = {}
        kind = dice.choice((*self.about, "scalar")) if depth > 0 else "scalar"
        makers = {"scalar": self.scalar, "array": self.array, "object": self.object}
        if dice.random() < 0.5:
            schema["type"] = dice.sample(TYPES, dice.randint(1, 2)) if kind == "scalar" else kind
        for _ in range(dice.randint(1, 3) if depth > 0 else dice.randint(0, 2)):
            if depth > 0 and dice.random() < 0.35:
                schema |= self.logic(depth - 1, first_target)
            else:
                schema |= makers[kind](lambda: self.schema(depth - dice.randint(1, 2), -1))
        if isinstance(schema.get("items"), bool):
            schema.pop("additionalItems", None)  # jsonschema raises on this pair
        return schema

    def since(self, *rows: tuple[int, Callable[[], Schema]]) -> Schema:
        return self.dice.choice([make for draft, make in rows if draft <= self.draft])()

    def names(self) -> list[str]:
        return self.dice.sample(NAMES[: self.dice.choice((3, 3, 7))], self.dice.randint(1, 2))

    def size(self, noun: str) -> Schema:
        return {self.dice.choice(("min", "max")) + noun: self.dice.randint(0, 3)}

    def logic(self, depth: int, first_target: int) -> Schema:
        dice = self.dice

        def part() -> Any:
            return self.schema(depth, first_target)

        def listed() -> Schema:
            keyword = dice.choice(("allOf", "anyOf", "oneOf"))
            return {keyword: [part() for _ in range(dice.randint(1, 3))]}

        def reference() -> Schema:
            target = dice.randint(first_target, DEFINITIONS)
            path = "#" if target < 0 else f"#/definitions/d{target}"
            return {"$ref": path} if target < DEFINITIONS else {}

        def dependent() -> Schema:
            keyword = "dependentSchemas" if self.draft > 7 else "dependencies"
            return {keyword: {name: part() for name in self.names()}}

        branches = dice.choice((("if", "then"), ("if", "else"), ("if", "then", "else")))
        return self.since(
            (4, listed),
            (4, listed),
            (4, reference),
            (4, dependent),
            (4, lambda: {"not": part()}),
            (7, lambda: {keyword: part() for keyword in branches}),
        )

    def scalar(self, _: Callable[[], Any]) -> Schema:
        dice = self.dice
        bound, limit = dice.choice(("minimum", "maximum")), dice.choice(NUMBERS)
        exclusive = "exclusive" + bound.capitalize()
        return self.since(
            (4, lambda: {bound: limit}),
            (4, lambda: {exclusive: limit} if self.draft > 4 else {bound: limit, exclusive: True}),
            (4, lambda: {"multipleOf": dice.choice((1, 2, 3, 5, 7, 20, 0.5, 0.1, 1.5, 0.12))}),
            (4, lambda: self.size("Length")),
            (4, lambda: {"pattern": dice.choice(PATTERNS)}),
            (4, lambda: {"enum": [value(dice, dice.randint(0, 1)) for _ in range(4)]}),
            (6, lambda: {"const": value(dice, dice.randint(0, 2))}),
        )

    def array(self, part: Callable[[], Any]) -> Schema:
        first, rest = ("prefixItems", "items") if self.draft == 20 else ("items", "additionalItems")

        def listed() -> Schema:
            return {first: [part() for _ in range(self.dice.randint(1, 2))]}

        return self.since(
            (4, lambda: self.size("Items")),
            (4, lambda: {"items": part()}),
            (4, listed),
            (4, lambda: {**listed(), rest: part()}),
            (4, lambda: {"uniqueItems": True, "items": part()}),
            (6, lambda: {"contains": part()}),
            (19, lambda: {"contains": part(), **self.size("Contains")}),
            (20, lambda: {"unevaluatedItems": part()}),  # jsonschema misreads it in 2019-09
        )

    def object(self, part: Callable[[], Any]) -> Schema:
        dependent = "dependentRequired" if self.draft > 7 else "dependencies"
        return self.since(
            (4, lambda: self.size("Properties")),
            (4, lambda: {"required": self.names()}),
            (4, lambda: {"properties": {name: part() for name in self.names()}}),
            (4, lambda: {"properties": {name: part() for name in self.names()}}),
            (4, lambda: {"patternProperties": {self.dice.choice(PATTERNS): part()}}),
            (4, lambda: {"additionalProperties": self.dice.choice((False, part()))}),
            (4, lambda: {dependent: {name: self.names() for name in self.names()}}),
            (6, lambda: {"propertyNames": self.schema(self.dice.randint(0, 1), DEFINITIONS)}),
            (20, lambda: {"unevaluatedProperties": self.dice.choice((False, part()))}),
        )
