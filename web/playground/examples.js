// Guides to start from, each with a prompt for a model.

/** @typedef {"schema" | "regex" | "grammar"} Kind */
/** @typedef {{name: string, source: string, prompt: string}} Example */

/** @type {Record<Kind, Example[]>} */
export const EXAMPLES = {
  schema: [
    {
      name: "Order",
      source: `{
  "type": "object",
  "properties": {
    "product": {"type": "string", "maxLength": 40},
    "quantity": {"type": "integer", "minimum": 1},
    "city": {"type": "string", "maxLength": 40},
    "shipping": {"enum": ["standard", "express"]}
  },
  "required": [
    "product", "quantity", "city", "shipping"
  ],
  "additionalProperties": false
}`,
      prompt: "Extract the order as JSON: Please send 12 mugs to our shop in Utrecht, by express.",
    },
    {
      name: "Event",
      source: `{
  "type": "object",
  "properties": {
    "title": {"type": "string", "maxLength": 30},
    "day": {"type": "string", "format": "date"},
    "seats": {"type": "integer", "multipleOf": 5,
              "minimum": 10, "maximum": 500}
  },
  "required": ["title", "day", "seats"],
  "additionalProperties": false
}`,
      prompt: "As JSON: The pottery class on 14 March 2031 has 25 seats.",
    },
    {
      name: "Tree",
      source: `{
  "type": "object",
  "properties": {
    "name": {"type": "string", "maxLength": 12},
    "parts": {"type": "array", "items": {"$ref": "#"}}
  },
  "required": ["name", "parts"],
  "additionalProperties": false
}`,
      prompt: "List the parts of a bicycle as a JSON tree.",
    },
  ],
  regex: [
    {
      name: "Version",
      source: "v(0|[1-9]\\d?)\\.(0|[1-9]\\d?)\\.(0|[1-9]\\d?)(-(alpha|beta|rc)\\.[1-9])?",
      prompt: "Which version comes after v2.4.9?",
    },
    {
      name: "Colour",
      source: "#[0-9a-f]{6}",
      prompt: "Give the hex code of a warm orange.",
    },
    {
      name: "Sentence",
      source: "[A-Z][a-z]+( [a-z]+){3,20}\\.",
      prompt: "Describe a loom in one sentence.",
    },
  ],
  grammar: [
    {
      name: "Arithmetic",
      source: `root   ::= term (" " [-+] " " term)+
term   ::= factor (" * " factor)*
factor ::= number | "(" root ")"
number ::= [1-9] [0-9]{0,2}`,
      prompt: "Write a sum that makes 100.",
    },
    {
      name: "Markup",
      source: `root ::= "<p>" part+ "</p>"
part ::= word | "<b>" part+ "</b>" | "<i>" part+ "</i>"
word ::= [A-Za-z ,.]`,
      prompt: "Greet the reader in one paragraph of HTML.",
    },
  ],
};
