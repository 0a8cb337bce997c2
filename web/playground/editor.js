// Draws the guide's text, with colours, line numbers and the place of an error.
import { field, find, make } from "./dom.js";
import { locate } from "./locate.js";

const SYNTAX = /("(?:[^"\\]|\\.)*"(?=\s*:)|^[\w-]+(?=\s*::=))|("(?:[^"\\]|\\.)*")|(\b\d+\b)/g;
const CLASSES = ["name", "text", "number"];
const MOST_COLOURED = 2000;

const source = field("#source");
const mirror = find("#mirror");
const note = find("#guide-message");

/** @param {string} text */
function coloured(text) {
  const parts = text.length > MOST_COLOURED ? [text] : text.split(SYNTAX);
  // Splitting gives plain text, then each of the three groups, and so on.
  return parts.flatMap((part, index) =>
    part ? [make("span", CLASSES[(index % 4) - 1] || "", part)] : []);
}

/** @param {import("./locate.js").Span} [fault] */
export function drawEditor(fault) {
  const lines = document.createDocumentFragment();
  let start = 0;
  for (const line of source.value.split("\n")) {
    if (fault && fault.start >= start && fault.start <= start + line.length) {
      const [from, to] = [fault.start - start, fault.end - start];
      const mark = make("mark", "", line.slice(from, to));
      lines.append(make("div", "faulty", line.slice(0, from), mark, line.slice(to)));
    } else {
      lines.append(make("div", "", ...coloured(line)));
    }
    start += line.length + 1;
  }
  mirror.replaceChildren(lines);
}

/**
 * @param {string} message
 * @param {boolean} isError
 */
export function tellEditor(message, isError) {
  note.textContent = message;
  note.className = isError ? "problem" : "note";
  source.setAttribute("aria-invalid", String(isError));
  drawEditor(isError ? locate(source.value, message) : undefined);
}
