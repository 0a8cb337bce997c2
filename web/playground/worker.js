// Does all the computing, so that the page stays responsive. A new job ends the one before it.
import { TokenloomError, load } from "../module/tokenloom.js";
import { TOKENIZER_JSON, randomScores } from "./random_scores.js";
import { steps } from "./steps.js";

/** @typedef {import("../module/tokenloom.js").Tokenloom} Tokenloom */
/** @typedef {import("../module/guide.js").Guide} Guide */
/** @typedef {import("../module/guide.js").Tokenizer} Tokenizer */
/** @typedef {import("./steps.js").Step} Step */
/** @typedef {"masked" | "unmasked"} Side */
/** @typedef {"guide" | "model" | "run" | "crash"} Culprit */

/**
 * @typedef {object} Job
 * @property {number} id
 * @property {import("./examples.js").Kind} kind
 * @property {string} source
 * @property {number} seed
 * @property {number} temperature
 * @property {number} limit
 * @property {string} prompt
 * @property {File} [file] a worker loads only the first that it is given
 */

/** @typedef {{type: "status", text: string}
 *  | {type: "model", text: string}
 *  | {type: "compiled", milliseconds: number, notes: string[]}
 *  | {type: "started"}
 *  | {type: "steps", side: Side, batch: Step[]}
 *  | {type: "verdict", side: Side, fault: string | null}
 *  | {type: "done", tokens: number, milliseconds: number}
 *  | {type: "failed", culprit: Culprit, text: string}} Report */

const REPORT_MILLISECONDS = 40;
// The file and its repacked weights must fit in 4 GiB together.
const MOST_FILE_BYTES = 1.9e9;

const loading = load("../module/tokenloom.wasm").then((library) => ({
  library,
  builtIn: library.tokenizer(TOKENIZER_JSON),
}));
/** @type {ReturnType<typeof openModel> | undefined} */
let opening;
let newest = 0;

/** Lets newer jobs arrive. */
const pause = () => new Promise((resolve) => setTimeout(resolve));

/**
 * @param {Tokenloom} library
 * @param {File} file
 */
async function openModel(library, file) {
  if (file.size > MOST_FILE_BYTES) {
    const limit = `${MOST_FILE_BYTES / 1e9} GB`;
    throw new TokenloomError("limit", `${file.name}: a browser can run files of up to ${limit}`);
  }
  const bytes = await file.arrayBuffer().catch((error) => {
    throw new TokenloomError("io", `${file.name}: ${error.message}`);
  });
  const model = library.model(bytes, { name: file.name });
  const sequence = model.sequence();
  /** @type {number[]} */
  let held = [];

  /**
   * Computes only what differs from the last call.
   * @param {number[]} tokens
   */
  function logitsAfter(tokens) {
    let shared = 0;
    while (shared < tokens.length - 1 && held[shared] === tokens[shared]) {
      shared++;
    }
    sequence.truncate(shared);
    held = tokens.slice(0, shared);
    const logits = sequence.append(tokens.slice(shared));
    held = tokens;
    return logits;
  }
  return { model, tokenizer: model.tokenizer, isChat: model.hasChatTemplate, logitsAfter };
}

/**
 * Why an output is not valid, or null. A schema is judged by the validator, not by its guide.
 * @param {Tokenloom} library
 * @param {Job} job
 * @param {Guide} guide
 * @param {Step[]} output
 */
function judge(library, job, guide, output) {
  if (job.kind === "schema") {
    const validator = library.validator(job.source);
    try {
      validator.check(output.map((step) => step.text).join(""));
      return null;
    } catch (error) {
      if (error instanceof TokenloomError && ["invalid", "format"].includes(error.status)) {
        return error.message;
      }
      throw error;
    } finally {
      validator.free();
    }
  }
  const state = guide.start();
  for (const [index, { token, isEnd }] of output.entries()) {
    if (isEnd) {
      break;
    }
    if (!state.allows(token)) {
      return `token ${index + 1} breaks the ${job.kind}`;
    }
    state.advance(token);
  }
  return state.accepting ? null : `it ends before the ${job.kind} does`;
}

/**
 * @param {Job} job
 * @param {(report: Report) => void} report
 */
async function run(job, report) {
  /** @type {Culprit} */
  let culprit = "crash";
  /** @type {{free(): void}[]} */
  const made = [];
  try {
    const { library, builtIn } = await loading;
    culprit = "model";
    if (job.file && !opening) {
      report({ type: "status", text: `Loading ${job.file.name}\u2026` });
      opening = openModel(library, job.file);
    }
    const opened = job.file && (await opening);
    await pause();
    if (job.id !== newest) {
      return;
    }
    const tokenizer = opened ? opened.tokenizer : builtIn;
    if (opened) {
      const size = `${tokenizer.size.toLocaleString("en")} tokens`;
      const form = opened.isChat ? "goes through its chat template" : "is continued as plain text";
      report({ type: "model", text: `A vocabulary of ${size}. The prompt ${form}.` });
    }

    culprit = "guide";
    const compiling = performance.now();
    const guide = tokenizer.guide({ [job.kind]: job.source });
    made.push(guide);
    report({ type: "compiled", milliseconds: performance.now() - compiling, notes: guide.notes });

    culprit = "run";
    let score = (/** @type {number[]} */ output) => randomScores(job.seed, output.length);
    let { limit } = job;
    if (opened) {
      const { model, logitsAfter } = opened;
      const prompt = model.promptTokens(job.prompt);
      limit = Math.min(limit, model.context - prompt.length);
      score = (output) => logitsAfter([...prompt, ...output]);
    }
    const state = guide.start(limit);
    report({ type: "status", text: "Reading the prompt\u2026" });
    score([]);
    report({ type: "started" });

    const generating = performance.now();
    let tokens = 0;
    for (const side of /** @type {Side[]} */ (["masked", "unmasked"])) {
      const size = opened ? opened.model.vocabularySize : tokenizer.size;
      const sampler = library.sampler(size, { seed: job.seed, temperature: job.temperature });
      made.push(sampler);
      const source = steps(tokenizer, score, sampler, limit, side === "masked" ? state : undefined);
      const output = await relay(job, source, (batch) => report({ type: "steps", side, batch }));
      if (!output) {
        return;
      }
      tokens += output.length;
      report({ type: "verdict", side, fault: judge(library, job, guide, output) });
    }
    report({ type: "done", tokens, milliseconds: performance.now() - generating });
  } catch (error) {
    const text = error instanceof Error ? error.message : String(error);
    // After a trap, nothing in the instance can be trusted, so it is not even tidied.
    if (!(error instanceof TokenloomError)) {
      culprit = "crash";
      made.length = 0;
    }
    report({ type: "failed", culprit, text });
  } finally {
    made.forEach((handle) => handle.free());
  }
}

/**
 * Sends the steps in batches. Gives them all, or nothing if a newer job has come.
 * @param {Job} job
 * @param {Iterable<Step>} source
 * @param {(steps: Step[]) => void} send
 */
async function relay(job, source, send) {
  const output = [];
  let sent = 0;
  let due = performance.now() + REPORT_MILLISECONDS;
  for (const step of source) {
    output.push(step);
    if (performance.now() >= due) {
      send(output.slice(sent));
      sent = output.length;
      await pause();
      if (job.id !== newest) {
        return undefined;
      }
      due = performance.now() + REPORT_MILLISECONDS;
    }
  }
  send(output.slice(sent));
  return output;
}

addEventListener("message", (/** @type {MessageEvent<Job>} */ { data: job }) => {
  newest = job.id;
  run(job, (report) => postMessage({ id: job.id, report }));
});
