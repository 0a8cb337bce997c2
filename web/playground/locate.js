// Finds the part of a guide's text that one of the library's messages is about.

/** @typedef {{start: number, end: number}} Span in UTF-16 units; empty at the end of a line */

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\],]/g;

/**
 * The library counts characters, from 1.
 * @param {string} text
 * @param {number} from
 * @param {number} column
 * @returns {Span}
 */
function character(text, from, column) {
  const characters = Array.from(text.slice(from));
  const start = from + characters.slice(0, Math.max(column - 1, 0)).join("").length;
  const [word] = /^(?:[\w-]+|[^\n])?/u.exec(text.slice(start)) || [""];
  return { start, end: start + word.length };
}

/**
 * @param {string} text
 * @param {number} line
 */
function lineStart(text, line) {
  return text.split("\n", line - 1).reduce((start, before) => start + before.length + 1, 0);
}

/**
 * Where each property's name stands in valid JSON, by its JSON Pointer.
 * @param {string} text
 */
function properties(text) {
  /** @type {Map<string, Span>} */
  const places = new Map();
  /** @type {(string | number | null)[]} An index, a name, or null where a name comes next. */
  const path = [];
  for (const { 0: token, index: start = 0 } of text.matchAll(JSON_TOKEN)) {
    const last = path.length - 1;
    const inside = path[last];
    if (token === "{" || token === "[") {
      path.push(token === "[" ? 0 : null);
    } else if (token === "}" || token === "]") {
      path.pop();
    } else if (token === ",") {
      path[last] = typeof inside === "number" ? inside + 1 : null;
    } else if (inside === null) {
      path[last] = JSON.parse(token).replace(/~/g, "~0").replace(/\//g, "~1");
      places.set(`/${path.join("/")}`, { start, end: start + token.length });
    }
  }
  return places;
}

/**
 * @param {string} text
 * @param {string} message
 * @returns {Span | undefined}
 */
export function locate(text, message) {
  const place = /^(?:schema: line (\d+), column (\d+)|grammar:(\d+):(\d+)):/.exec(message);
  if (place) {
    const [line, column] = place.slice(1).filter(Boolean).map(Number);
    return character(text, Math.min(lineStart(text, line), text.length), column);
  }
  const offset = /^regex: .*, at character (\d+)$/.exec(message);
  if (offset) {
    return character(text, 0, Number(offset[1]));
  }
  const keyword = /^schema: (?:(\/.*?): )?(?:"([^"]+)")?/.exec(message);
  if (keyword) {
    const [, pointer = "", name] = keyword;
    const places = properties(text);
    return places.get(`${pointer}/${name}`) || places.get(pointer);
  }
  return undefined;
}
