// Runs one GGUF file in WebAssembly and in the native command, in turn and on one thread each.
// Prints the best speeds of five rounds, and how far the two builds' results are apart.
import { readFileSync } from "node:fs";

import { gaps, nativeRun, start } from "../tests/web/support.js";

const PROMPT = "A loom holds the warp threads under tension, so that the weft can be passed " +
  "between them. The oldest looms hung weights from the warp, and later ones wound it on a beam. " +
  "When the flying shuttle came, one weaver could make cloth far wider than the reach of two " +
  "arms. The next great change was";
const REQUEST = { temperature: 0, max_tokens: 48, ignore_eos: true, draft: "none" };
const ROUNDS = 5;
const SCORE = { max_tokens: 0, prompt_logprobs: 10 };
const WIDE = { weights: "f32", kv_type: "f32" };

/** @typedef {(options: object) => any} Build gives the result of a request on the prompt */

/**
 * @param {string} path
 * @param {object} loading
 * @returns {Promise<Build[]>} WebAssembly, then native
 */
async function open(path, loading) {
  const model = (await start()).model(readFileSync(path), { ...loading, prefix_memory: 0 });
  return [
    (options) => model.generate(PROMPT, { ...options, raw: true }),
    (options) => nativeRun(path, PROMPT, { ...loading, ...options }),
  ];
}

/** @param {Build[]} builds */
function printSpeeds(builds) {
  const rounds = Array.from({ length: ROUNDS }, () => builds.map((run) => run(REQUEST)));
  for (const [stage, tokens, time] of [
    ["prompt", "prompt_tokens", "prompt_ms"],
    ["decode", "completion_tokens", "generate_ms"],
  ]) {
    const [ours, theirs] = builds.map((_, build) => Math.max(...rounds.map((round) =>
      (1000 * round[build].usage[tokens]) / round[build].timings[time])));
    const rates = `${ours.toFixed(1)} tokens/s, native ${theirs.toFixed(1)}`;
    console.log(`${stage}: ${rates}, ratio ${(ours / theirs).toFixed(2)}`);
  }
}

/** @param {Build[]} builds both as stored, then both widened */
function printGaps(builds) {
  const [stored, storedNative, wide, wideNative] = builds.map((run) => run(SCORE));
  const steps = gaps(wide, wide).length;
  console.log(`largest gap in the best ten log-probabilities, over ${steps} steps`);
  for (const [name, ours, theirs] of [
    ["from native, as stored", stored, storedNative],
    ["from native, both widened to f32", wide, wideNative],
    ["of native as stored from native widened", storedNative, wideNative],
  ]) {
    console.log(`  ${name}: ${Math.max(...gaps(ours, theirs)).toPrecision(2)}`);
  }
}

/** @param {string | undefined} path */
async function main(path) {
  if (!path) {
    console.error("usage: node bench/webassembly.mjs MODEL.gguf");
    process.exit(2);
  }
  const builds = await open(path, {});
  printSpeeds(builds);
  printGaps([...builds, ...await open(path, WIDE)]);
}

main(process.argv[2]);
