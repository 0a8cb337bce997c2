"""Makes tests/fixtures/validation.json: the verdicts of Python's jsonschema on the cases below.

Each group has `documents` and `schemas`, as text. A schema's `verdicts` has a 1 for each document
that is valid and a 0 for each that is not. Numbers are read as exact decimals. Patterns and formats
keep to what Python reads as the specifications do.
"""

import decimal
import json
from pathlib import Path
from typing import Any

import jsonschema

PATH = Path(__file__).resolve().parent.parent / "fixtures" / "validation.json"
DRAFTS = {
    "D4": "http://json-schema.org/draft-04/schema#",
    "D6": "http://json-schema.org/draft-06/schema#",
    "D7": "http://json-schema.org/draft-07/schema#",
    "D19": "https://json-schema.org/draft/2019-09/schema",
}

# Documents are parted by spaces. A schema starts at the margin; "D4" and the like set its draft.
SCALARS = (
    """null true false 0 -0.0 1 1.0 10e-1 1.5 -3 7 0.3 0.07 19.99 35 1e30 1e999 1e-999
    9007199254740992 9007199254740993 123456789012345678901234567890 0.10000000000000000001
    "" "1" "ab" "né" "🧵🧵" "a\\u0000b" "loom" [] [1] [true] {} {"a":1,"b":2} {"b":2.0,"a":1}""",
    """
true
false
{"type": "integer"}
{"D4", "type": "integer"}
{"type": ["number", "null"]}
{"type": ["string", "boolean", "array"]}
{"const": 1}
{"D4", "const": 1}
{"D6", "const": {"a": 1, "b": 2}}
{"enum": [0, "a\\u0000b", [1.0], {"b": 2, "a": 1}, null, 9007199254740993]}
{"enum": []}
{"minimum": 0.1, "maximum": 9007199254740992}
{"exclusiveMinimum": 0, "exclusiveMaximum": 1e999}
{"D4", "minimum": 1, "exclusiveMinimum": true, "maximum": 7, "exclusiveMaximum": false}
{"D4", "maximum": 1, "exclusiveMaximum": true}
{"multipleOf": 0.01}
{"multipleOf": 7}
{"multipleOf": 1024}
{"multipleOf": 1e-999}
{"multipleOf": 41152263004115226300411522630}
{"minLength": 2, "maxLength": 2.0}
{"maxLength": 1e30, "minLength": 3}
{"pattern": "^l.+m$|1"}
{"format": "colour", "unknown": 1}
{"not": {"type": "number"}}
{"allOf": [{"minimum": 1}, {"multipleOf": 5}]}
{"anyOf": [{"type": "string"}, {"maximum": 0}]}
{"oneOf": [{"type": "integer"}, {"minimum": 1.5}]}
{"if": {"type": "number"}, "then": {"minimum": 2}, "else": {"type": "string"}}
{"D6", "if": {"type": "number"}, "then": false}
{"$ref": "#/$defs/a~1b%25", "maximum": 5, "$defs": {"a/b%": {"type": "integer"}}}
{"D7", "$ref": "#/definitions/a", "maximum": 5, "definitions": {"a": {"type": "integer"}}}
{"$ref": "#/parts/list/1", "parts": {"list": [0, {"type": "null"}]}}
{"$ref": "#word", "$defs": {"a": {"$anchor": "word", "type": "string"}}}
{"D4", "allOf": [{"$ref": "#word"}], "definitions": {"a": {"id": "#word", "type": "string"}}}
{"$id": "https://example.com/a/b/root", "$ref": "../c/./leaf#/$defs/x", "$defs": {"x": false,
 "leaf": {"$id": "/a/c/leaf", "$defs": {"x": {"$ref": "#/$defs/y"}, "y": {"type": "array"}}}}}
{"$id": "urn:example:root", "$ref": "urn:example:root#/$defs/x", "$defs": {"x": {"const": 7}}}
""",
)
ARRAYS = (
    """3 [] [1] ["a"] [1,"a"] [1,2] [1,1.0] [1,true] [0,false] ["a",1,2] [1,"a",null] [1,2,3,4]
    [[1],[1]] [[1,2],[2,1]] [[[]],[]] [{"a":1,"b":2},{"b":2,"a":1}] [{"a":"b"},{"ab":""}]
    [-1,1,10,0.1] [["a"]]""",
    """
{"minItems": 1, "maxItems": 2}
{"uniqueItems": true}
{"uniqueItems": false}
{"items": {"type": "integer"}}
{"prefixItems": [{"type": "integer"}, {"type": "string"}], "items": false}
{"D7", "prefixItems": [false], "items": {"type": "integer"}, "additionalItems": false}
{"D4", "items": [{"type": "string"}], "additionalItems": {"type": "integer"}}
{"D19", "items": [true], "unevaluatedItems": {"type": "string"}}
{"contains": {"type": "string"}}
{"contains": {"type": "integer"}, "minContains": 2, "maxContains": 3}
{"contains": {"type": "integer"}, "minContains": 0, "maxContains": 1}
{"D7", "contains": {"type": "integer"}, "minContains": 2}
{"contains": {"type": "string"}, "unevaluatedItems": {"const": 1}}
{"anyOf": [{"prefixItems": [{"const": 1}]}, {"prefixItems": [true, {"const": "a"}]}],
 "unevaluatedItems": false}
{"type": "array", "items": {"$ref": "#"}}
{"$id": "https://example.com/words", "$ref": "list", "$defs": {
 "item": {"$dynamicAnchor": "item", "type": "string"},
 "list": {"$id": "list", "items": {"$dynamicRef": "#item"},
  "$defs": {"item": {"$dynamicAnchor": "item"}}}}}
{"$id": "https://example.com/words", "$ref": "list", "$defs": {
 "item": {"$dynamicAnchor": "item", "type": "string"},
 "list": {"$id": "list", "items": {"$dynamicRef": "#item"},
  "$defs": {"item": {"$anchor": "item", "type": "integer"}}}}}
{"D19", "$id": "https://example.com/short", "$recursiveAnchor": true, "$ref": "tree",
 "not": {"const": "a"}, "$defs": {
 "tree": {"$id": "tree", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}}}
{"D19", "$id": "https://example.com/short", "$recursiveAnchor": true, "$ref": "tree",
 "type": "array", "$defs": {"tree": {"$id": "tree", "items": {"$recursiveRef": "#"}}}}
""",
)
OBJECTS = (
    """3 {} {"a":1} {"a":"x"} {"b":1} {"a":1,"b":2} {"a":1,"b":"x"} {"a":2,"c":3} {"x1":1}
    {"x1":"y","a":1} {"a":1,"b":2,"c":3} {"a\\u0000":1} {"":1} {"a":{"a":{}}} {"a":{"b":1}}""",
    """
{"minProperties": 1, "maxProperties": 2}
{"required": ["a", "b"]}
{"required": ["a\\u0000"]}
{"properties": {"a": {"type": "integer"}, "b": false, "": false}}
{"properties": {"a": true}, "patternProperties": {"^x": {"type": "string"}},
 "additionalProperties": false}
{"D4", "patternProperties": {"a|b": {"minimum": 2}}, "additionalProperties": {"type": "string"}}
{"propertyNames": {"minLength": 1, "maxLength": 1}}
{"D7", "dependencies": {"a": ["b"], "b": {"maxProperties": 2}}}
{"dependentRequired": {"b": ["a"]}, "dependentSchemas": {"c": {"required": ["b"]}}}
{"properties": {"a": {"$ref": "#"}}, "type": "object", "additionalProperties": false}
{"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false}
{"allOf": [{"properties": {"a": true}}, {"unevaluatedProperties": false}]}
{"anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {"const": 2}}}],
 "unevaluatedProperties": false}
{"if": {"properties": {"a": {"const": 1}}}, "then": {"properties": {"b": true}},
 "else": {"properties": {"c": true}}, "unevaluatedProperties": false}
{"not": {"not": {"properties": {"a": true}}}, "unevaluatedProperties": false}
{"$ref": "#/$defs/a", "dependentSchemas": {"a": {"properties": {"b": true}}},
 "unevaluatedProperties": {"type": "string"}, "$defs": {"a": {"properties": {"a": true}}}}
""",
)
FORMATS = {
    "date": "2024-02-29 2023-02-29 1900-02-29 2000-02-29 2024-04-31 2024-13-01 2024-1-01",
    "time": "08:05:00Z 08:05:00.25+05:30 08:05:00 24:00:00Z 08:60:00Z 08:05:00+24:00",
    "date-time": "2024-02-29T08:05:00Z 2024-02-29t08:05:00.5z 2023-02-29T08:05:00Z 2024-02-29",
    "duration": "P3Y P3W PT5M P1M4DT2H P P3 PT4Y 3D",
    "email": "ann@example.com a.b+c@mail.example.org example.com",
    "idn-email": "zoë@example.com zoë",
    "hostname": f"example.com a-b.c9 -a.com a-.com a_b.com a..b {'a' * 63}.com {'a' * 64}.com",
    "idn-hostname": "bücher.example xn--bcher-kva.example bÜcher.example 例え.jp a☃.net a·b.cat"
    f" col·la.cat שלום.il aש.il xn--a.com {'é' * 57} {'é' * 58} ßa.de e\u0301.fr",
    "ipv4": "10.0.0.255 10.0.0.256 10.0.0 10.00.0.1 1.2.3.4.5",
    "ipv6": ":: ::1 1:: 1:2:3:4:5:6:7:8 1:2:3:4:5:6:7 1::2::3 ::ffff:1.2.3.4 12345::"
    " 1:2:3:4:5:6:7:: 1:2:3:4::5:6:7:8 fe80::1%eth0",
    "uri": "https://u:p@example.com:80/a%20b?q=1#f urn:a:b http://[::1]/ /a //a http://a/%2 a:é"
    " http://a:b/ http://a/#b#c",
    "uri-reference": "/a //a ../a?b #c a:b 1:b a\\b é",
    "iri": "https://é.example/ü?ß é http://a/<",
    "iri-reference": "é/ü #ß a\\b",
    "uri-template": "/a/{b} {+a,b*}{?c:3} /a/{b /{}",
    "uuid": "3f2b8c1e-9a4d-4e6f-B7a0-5c1d2e3f4a5b 3f2b8c1e9a4d4e6fb7a05c1d2e3f4a5b 3f2b-8c1e",
    "json-pointer": "/a/0 /a~0~1 / a /a~ /a~2",
    "relative-json-pointer": "0 1/a 2# /a 01/a -1 1#a",
    "regex": "^a+$ (a|b){2} (a [b-a] a** a{2,1}",
}


def parse(text: str, draft_4: bool) -> Any:
    def number(spelling: str) -> decimal.Decimal | int:
        value = decimal.Decimal(spelling)
        return int(value) if value == int(value) and not draft_4 else value

    return json.loads(text, parse_float=number)


def judge(schema: str, documents: list[str]) -> dict[str, str]:
    for name, address in DRAFTS.items():
        schema = schema.replace(f'"{name}"', f'"$schema": "{address}"')
    draft_4 = DRAFTS["D4"] in schema
    parsed = parse(schema, draft_4)
    newest = jsonschema.Draft202012Validator
    kind = jsonschema.validators.validator_for(parsed, default=newest)
    validator = kind(parsed, format_checker=newest.FORMAT_CHECKER)
    verdicts = "".join(str(int(validator.is_valid(parse(text, draft_4)))) for text in documents)
    return {"schema": schema, "verdicts": verdicts}


def group(documents: list[str], schemas: list[str]) -> dict[str, Any]:
    return {"documents": documents, "schemas": [judge(schema, documents) for schema in schemas]}


def main() -> None:
    decimal.getcontext().prec = 5000
    groups = [
        group(documents.split(), schemas.strip().replace("\n ", " ").splitlines())
        for documents, schemas in (SCALARS, ARRAYS, OBJECTS)
    ]
    for name, texts in FORMATS.items():
        if name not in jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers:
            raise SystemExit(f"jsonschema lacks the package that checks {name}")
        documents = ["5", *(json.dumps(text, ensure_ascii=False) for text in texts.split())]
        groups.append(group(documents, [json.dumps({"format": name})]))
    PATH.write_text(json.dumps(groups, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
