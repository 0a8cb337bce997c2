"""Makes tests/fixtures/schemas.json, in the form that make_validation.py describes.

A guide enforces each of these schemas, and each document is spelt as a guide would spell it.
"""

import decimal
import json

from make_validation import PATH, group

SCALARS = (
    """null true false 0 1 2 7 12 -3 150 1.5 -0.25 0.07 19.99 9007199254740993
    "" "a" "ab" "ba" "abc" "né" "🧵🧵" "a\\"b" "a\\n" "12" "2024-02-29" "2023-02-29" [] [1] {}
    {"a":1,"b":2} {"b":2,"a":1}""",
    """
true
{"type": "integer"}
{"type": ["number", "null"]}
{"type": ["string", "boolean", "array"]}
{"const": "a\\"b"}
{"D4", "const": 1}
{"enum": [null, 1.5, "né", [1], {"a": 1, "b": 2}, 9007199254740993]}
{"enum": [1, 2, "a", "ab"], "minimum": 2, "maxLength": 1}
{"minimum": 0.07, "maximum": 9007199254740992}
{"exclusiveMinimum": -3, "exclusiveMaximum": 1.5}
{"D4", "minimum": 1, "exclusiveMinimum": true, "maximum": 7, "exclusiveMaximum": false}
{"multipleOf": 0.01, "not": {"multipleOf": 0.5}}
{"type": "integer", "multipleOf": 1.5, "minimum": 1}
{"minLength": 2, "maxLength": 2}
{"pattern": "^a"}
{"pattern": "b$|^[0-9]+$", "maxLength": 2}
{"type": "string", "pattern": "^(?!a).+"}
{"format": "date"}
{"format": "colour", "unknown": 1}
{"not": {"enum": ["a", 1, null, [], {}]}}
{"not": {"type": "integer"}}
{"not": {"pattern": "b"}}
{"allOf": [{"minimum": 1}, {"multipleOf": 2}, {"multipleOf": 3}]}
{"anyOf": [{"type": "string", "minLength": 3}, {"type": "number", "maximum": 0}]}
{"oneOf": [{"type": "integer"}, {"minimum": 1.5}]}
{"oneOf": [{"pattern": "a"}, {"pattern": "b"}, {"const": "ab"}]}
{"not": {"oneOf": [{"type": "integer"}, {"minimum": 2}]}}
{"if": {"type": "number"}, "then": {"minimum": 2}, "else": {"type": "string"}}
{"D6", "if": {"type": "number"}, "then": false}
{"$ref": "#/$defs/a~1b%25", "maximum": 5, "$defs": {"a/b%": {"type": "integer"}}}
{"D7", "$ref": "#/definitions/a", "maximum": 5, "definitions": {"a": {"type": "integer"}}}
{"$ref": "#word", "$defs": {"a": {"$anchor": "word", "type": "string"}}}
{"D4", "allOf": [{"$ref": "#word"}], "definitions": {"a": {"id": "#word", "type": "string"}}}
{"$id": "https://example.com/a/root", "$ref": "../c/leaf", "$defs": {
 "leaf": {"$id": "/c/leaf", "$ref": "#/$defs/x", "$defs": {"x": {"type": "array"}}}, "x": false}}
""",
)
ARRAYS = (
    """3 [] [1] ["a"] [1,"a"] ["a",1] [1,2] [2,1] [1,1] ["a","a"] ["a","b"] [1,"1"] [1,2,1] [1,2,3]
    [1,"a",null] [1,2,3,4] [true,false] [true,true] [[],[[]]] [["a"]] [1.5,1.5] [{}]""",
    """
{"minItems": 1, "maxItems": 2}
{"items": {"type": "integer"}}
{"items": false}
{"prefixItems": [{"type": "integer"}, {"type": "string"}], "items": false}
{"D4", "items": [{"type": "string"}], "additionalItems": {"type": "integer"}}
{"uniqueItems": true, "items": {"type": ["number", "string", "boolean"]}}
{"uniqueItems": true, "items": {"enum": [1, 2, 3]}, "minItems": 3}
{"uniqueItems": true, "items": {"type": "string"}, "minItems": 2}
{"uniqueItems": true, "maxItems": 1}
{"contains": {"type": "string"}}
{"contains": {"type": "integer"}, "minContains": 2, "maxContains": 3}
{"contains": {"const": 1}, "minContains": 0, "maxContains": 1}
{"allOf": [{"contains": {"const": 1}}, {"contains": {"const": 2}}], "maxItems": 3}
{"not": {"items": {"type": "integer"}}}
{"oneOf": [{"items": {"type": "integer"}}, {"maxItems": 1}]}
{"contains": {"type": "string"}, "unevaluatedItems": {"const": 1}}
{"anyOf": [{"prefixItems": [{"const": 1}]}, {"prefixItems": [true, {"const": "a"}]}],
 "unevaluatedItems": false}
{"type": "array", "items": {"$ref": "#"}}
{"$id": "https://example.com/words", "$ref": "list", "$defs": {
 "item": {"$dynamicAnchor": "item", "type": "string"},
 "list": {"$id": "list", "items": {"$dynamicRef": "#item"},
  "$defs": {"item": {"$dynamicAnchor": "item"}}}}}
{"D19", "$id": "https://example.com/short", "$recursiveAnchor": true, "$ref": "tree",
 "not": {"const": "a"}, "$defs": {
 "tree": {"$id": "tree", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}}}
""",
)
OBJECTS = (
    """3 {} {"a":1} {"a":"x"} {"b":1} {"a":1,"b":2} {"b":2,"a":1} {"a":1,"b":"x"} {"a":2,"c":3}
    {"x1":1} {"x1":"y","a":1} {"c":3,"a":1,"b":2} {"":1} {"a":{"a":{}}} {"a":{"b":1}}
    {"é\\"":1}""",
    """
{"minProperties": 2, "maxProperties": 2}
{"required": ["a", "b"]}
{"required": ["é\\""]}
{"properties": {"a": {"type": "integer"}, "b": false, "": false}}
{"additionalProperties": {"type": "integer"}, "properties": {"b": {"type": "string"}}}
{"properties": {"a": true}, "patternProperties": {"^x": {"type": "string"}},
 "additionalProperties": false}
{"D4", "patternProperties": {"a|b": {"minimum": 1}, "b|c": {"type": "string"}}}
{"propertyNames": {"minLength": 1, "maxLength": 1}}
{"propertyNames": {"enum": ["a", "b"]}, "minProperties": 2}
{"D7", "dependencies": {"a": ["b"], "b": {"maxProperties": 2}}}
{"dependentRequired": {"b": ["a"]}, "dependentSchemas": {"c": {"required": ["b"]}}}
{"not": {"required": ["a", "b"]}}
{"not": {"additionalProperties": {"type": "integer"}, "properties": {"a": true}}}
{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
{"required": ["a"], "oneOf": [{"properties": {"a": {"const": 1}}, "required": ["b"]},
 {"properties": {"a": {"const": 2}}, "required": ["c"]}]}
{"if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]},
 "else": {"maxProperties": 1}}
{"properties": {"a": {"$ref": "#"}}, "type": "object", "additionalProperties": false}
{"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false}
{"anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {"const": 2}}}],
 "unevaluatedProperties": false}
{"$ref": "#/$defs/a", "dependentSchemas": {"a": {"properties": {"b": true}}},
 "unevaluatedProperties": {"type": "string"}, "$defs": {"a": {"properties": {"a": true}}}}
""",
)


def main() -> None:
    decimal.getcontext().prec = 100
    groups = [
        group(documents.split(), schemas.strip().replace("\n ", " ").splitlines())
        for documents, schemas in (SCALARS, ARRAYS, OBJECTS)
    ]
    text = json.dumps(groups, indent=1, ensure_ascii=False) + "\n"
    PATH.with_name("schemas.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
