// Shows the two outputs, and one step of the guided one.
import { counted, field, find, make } from "./dom.js";

/** @typedef {import("./steps.js").Step} Step */
/** @typedef {import("./steps.js").Choices} Choices */
/** @typedef {import("./worker.js").Side} Side */

const VERDICTS = { chosen: "chosen", allowed: "allowed", masked: "masked", late: "no room" };

const slider = field("#step");
const maskedText = find("#masked pre");
/** @type {Record<Side, Step[]>} */
const outputs = { masked: [], unmasked: [] };
// It outlasts an output, so that one step can be watched while the settings change.
let wanted = 0;

const code = (/** @type {string} */ label) => make("code", "", label);

/** @param {number} probability */
const percent = (probability) =>
  probability < 0.001 ? "<0.1%" : `${(100 * probability).toFixed(1)}%`;

/**
 * @param {Step} step
 * @param {Choices} choices
 */
function story({ steered }, { top }) {
  const [first] = top;
  const chosen = code((top.find(({ verdict }) => verdict === "chosen") || first).label);
  if (steered) {
    return ["The first draw would leave no room to finish, so ", chosen, " is chosen."];
  }
  const endings = {
    chosen: [" is allowed, and is chosen."],
    allowed: [" is allowed, but the draw falls on ", chosen, "."],
    masked: [" would break the guide, so ", chosen, " is chosen."],
    late: [" would leave no room to finish, so ", chosen, " is chosen."],
  };
  return ["The top token ", code(first.label), ...endings[first.verdict]];
}

/** @param {Choices} choices */
function drawChoices({ top, allowed, allowedCount, vocabularySize }) {
  find("#chart").replaceChildren(...top.map(({ label, probability, verdict }) => {
    const bar = make("span", "bar");
    bar.style.width = `${(100 * probability) / top[0].probability}%`;
    const share = make("span", "share", percent(probability));
    return make("li", verdict, code(label), bar, share, make("span", "verdict", VERDICTS[verdict]));
  }));
  find("#allowed-title").textContent =
    `Allowed: ${allowedCount.toLocaleString("en")} of ${counted(vocabularySize, "token")}`;
  const more = allowedCount - allowed.length;
  find("#allowed").replaceChildren(
    ...allowed.map((label) => make("li", "", code(label))),
    ...(more > 0 ? [make("li", "", `and ${more.toLocaleString("en")} more`)] : []));
}

function drawStep() {
  const count = outputs.masked.length;
  const index = Math.min(wanted, count - 1);
  const step = outputs.masked[index];
  slider.max = String(Math.max(count, 1));
  slider.value = String(index + 1);
  find("#step-value").textContent = `${index + 1} / ${count}`;
  find("#inspector").hidden = !step;
  Array.from(maskedText.children).forEach((span, at) => {
    span.classList.toggle("current", at === index);
  });
  find("#story").replaceChildren(...(step && step.choices ? story(step, step.choices) : []));
  if (step && step.choices) {
    drawChoices(step.choices);
    slider.setAttribute("aria-valuetext", `${index + 1} of ${count}. ${find("#story").innerText}`);
  }
}

/** @param {number} index */
function goTo(index) {
  wanted = Math.max(0, Math.min(index, outputs.masked.length - 1));
  find("#masked").classList.add("stepping");
  drawStep();
  const current = maskedText.children[wanted];
  if (current instanceof HTMLElement) {
    maskedText.scrollTop = current.offsetTop - maskedText.offsetTop - maskedText.clientHeight / 2;
  }
}

export function clearResults() {
  for (const side of /** @type {Side[]} */ (["masked", "unmasked"])) {
    outputs[side] = [];
    for (const part of ["pre", ".badge", ".note"]) {
      find(`#${side} ${part}`).replaceChildren();
    }
    find(`#${side} .badge`).className = "badge";
  }
  find("#masked").classList.remove("stepping");
  drawStep();
}

/**
 * @param {Side} side
 * @param {Step[]} steps
 */
export function addSteps(side, steps) {
  outputs[side].push(...steps);
  find(`#${side} pre`).append(...steps.map(({ text, isEnd, steered }) =>
    isEnd ? make("span", "end", "\u220e") : make("span", steered ? "steered" : "", text)));
  if (side === "masked") {
    drawStep();
  }
}

/**
 * @param {Side} side
 * @param {string | null} fault
 */
export function showVerdict(side, fault) {
  const badge = find(`#${side} .badge`);
  badge.textContent = fault ? "\u2717 Invalid" : "\u2713 Valid";
  badge.classList.add(fault ? "invalid" : "valid");
  const length = counted(outputs[side].filter(({ isEnd }) => !isEnd).length, "token");
  const steered = outputs[side].filter((step) => step.steered).length;
  const closing = steered > 0 ? `; the limit steered ${steered}` : "";
  find(`#${side} .note`).textContent =
    fault ? `${length}; ${fault.replace(/^document: /, "")}` : length + closing;
}

slider.addEventListener("input", () => goTo(slider.valueAsNumber - 1));
find("#previous").addEventListener("click", () => goTo(slider.valueAsNumber - 2));
find("#next").addEventListener("click", () => goTo(slider.valueAsNumber));
maskedText.addEventListener("click", ({ target }) => {
  const index = Array.from(maskedText.children).findIndex((span) => span === target);
  if (index >= 0) {
    goTo(index);
  }
});
