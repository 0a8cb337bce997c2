// Turns each change of the settings into a job for the worker, and its reports into the page.
import { counted, field, find, make } from "./dom.js";
import { drawEditor, tellEditor } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { addSteps, clearResults, showVerdict } from "./results.js";

/** @typedef {import("./examples.js").Kind} Kind */
/** @typedef {import("./worker.js").Report} Report */

const TYPING_MILLISECONDS = 250;

const source = field("#source");
const prompt = field("#prompt");
const seed = field("#seed");
const temperature = field("#temperature");
const limit = field("#limit");
const results = find("#results");

/** What was last written for each kind of guide. */
const drafts = {
  schema: EXAMPLES.schema[0],
  regex: EXAMPLES.regex[0],
  grammar: EXAMPLES.grammar[0],
};
/** @type {Worker | undefined} */
let worker;
let newest = 0;
let timer = 0;

const kind = () => /** @type {Kind} */ (field("[name=kind]:checked").value);
const usesModel = () => field("[name=scores]:checked").value === "model";

/**
 * @param {string} text
 * @param {boolean} isBusy
 */
function setStatus(text, isBusy) {
  find("#status").textContent = text;
  find("#stop").hidden = !isBusy;
  results.dataset.state = isBusy ? "busy" : "idle";
}

/**
 * @param {string} text
 * @param {boolean} isError
 */
function tellModel(text, isError) {
  find("#model-message").textContent = text;
  find("#model-message").className = isError ? "problem" : "note";
}

/**
 * Greys out the results, which no longer belong to the settings.
 * @param {string} status
 * @param {string} [problem]
 */
function giveUp(status, problem = "") {
  results.classList.add("stale");
  find("#problem").textContent = problem;
  setStatus(status, false);
}

/** The only way to end a long call, and to give a model's memory back. */
function endWorker() {
  newest++;
  clearTimeout(timer);
  if (worker) {
    worker.terminate();
  }
  worker = undefined;
}

/**
 * @param {import("./worker.js").Culprit} culprit
 * @param {string} text
 */
function fail(culprit, text) {
  if (culprit === "guide") {
    tellEditor(text, true);
    giveUp("The guide has an error.");
  } else if (culprit === "model") {
    tellModel(text, true);
    giveUp("The model cannot be used.");
  } else if (culprit === "run") {
    giveUp("Refused.", text);
  } else {
    endWorker();
    giveUp("Change a setting to start again.", `WebAssembly stopped: ${text}`);
  }
}

/** @param {Report} report */
function receive(report) {
  switch (report.type) {
    case "status":
      return setStatus(report.text, true);
    case "model":
      return tellModel(report.text, false);
    case "compiled": {
      const compiled = `Compiled in ${report.milliseconds.toFixed(1)} ms.`;
      return tellEditor([compiled, ...report.notes].join(" "), false);
    }
    case "started":
      results.classList.remove("stale");
      find("#problem").textContent = "";
      clearResults();
      return setStatus("Generating\u2026", true);
    case "steps":
      return addSteps(report.side, report.batch);
    case "verdict":
      return showVerdict(report.side, report.fault);
    case "done": {
      const time = `${(report.milliseconds / 1000).toFixed(2)} s`;
      return setStatus(`Both outputs took ${counted(report.tokens, "step")} and ${time}.`, false);
    }
    default:
      return fail(report.culprit, report.text);
  }
}

function startWorker() {
  const started = new Worker("worker.js", { type: "module" });
  started.addEventListener("message", ({ data }) => data.id === newest && receive(data.report));
  started.addEventListener("error", (event) => fail("crash", event.message || "it did not load"));
  return started;
}

function run() {
  const wrong = [seed, temperature].find((input) => !input.validity.valid);
  const [file] = Array.from(field("#file").files || []);
  if (wrong) {
    giveUp("Refused.", `${wrong.id}: ${wrong.validationMessage}`);
  } else if (usesModel() && !file) {
    giveUp("Choose a GGUF file to run.");
  } else {
    worker = worker || startWorker();
    worker.postMessage(/** @type {import("./worker.js").Job} */ ({
      id: newest,
      kind: kind(),
      source: source.value,
      seed: seed.valueAsNumber,
      temperature: temperature.valueAsNumber,
      limit: limit.valueAsNumber,
      prompt: prompt.value,
      file: usesModel() ? file : undefined,
    }));
  }
}

/** @param {number} [delay] */
function refresh(delay = 0) {
  newest++;
  find("#limit-value").textContent = limit.value;
  find("#model-fields").hidden = !usesModel();
  find("#random-fields").hidden = usesModel();
  find("#tips").hidden = usesModel();
  results.dataset.state = "busy";
  clearTimeout(timer);
  timer = setTimeout(run, delay);
}

/** @param {import("./examples.js").Example} example */
function open(example) {
  drafts[kind()] = example;
  source.value = example.source;
  prompt.value = example.prompt;
  drawEditor();
  refresh();
}

function showKind() {
  find("#examples").replaceChildren(...EXAMPLES[kind()].map((example) => {
    const button = make("button", "", example.name);
    button.setAttribute("type", "button");
    button.addEventListener("click", () => open(example));
    return button;
  }));
  open(drafts[kind()]);
}

find("#settings").addEventListener("submit", (event) => event.preventDefault());
find("#settings").addEventListener("input", ({ target }) => {
  const { name, id } = /** @type {HTMLInputElement} */ (target);
  if (name === "kind") {
    showKind();
    return;
  }
  if (id === "file") {
    endWorker();
    tellModel("", false);
  }
  if (id === "source") {
    drawEditor();
  }
  drafts[kind()] = { name: "", source: source.value, prompt: prompt.value };
  refresh(id === "source" || id === "prompt" ? TYPING_MILLISECONDS : 0);
});
limit.addEventListener("input", () => refresh(usesModel() ? TYPING_MILLISECONDS : 0));
find("#reseed").addEventListener("click", () => {
  seed.valueAsNumber = seed.validity.valid ? (seed.valueAsNumber + 1) % 2 ** 32 : 1;
  refresh();
});
find("#stop").addEventListener("click", () => {
  endWorker();
  setStatus("Stopped. Change a setting to start again.", false);
  limit.focus();
});
showKind();
