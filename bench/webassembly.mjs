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

const [path] = process.argv.slice(2);
if (!path) {
  console.error("usage: node bench/webassembly.mjs MODEL.gguf");
  process.exit(2);
}
const model = (await start()).model(readFileSync(path), { prefix_memory: 0 });
const builds = [
  (options) => model.generate(PROMPT, options),
  (options) => nativeRun(path, PROMPT, options),
];
const rounds = Array.from({ length: ROUNDS }, () => builds.map((run) => run(REQUEST)));

for (const [stage, tokens, time] of [
  ["prompt", "prompt_tokens", "prompt_ms"],
  ["decode", "completion_tokens", "generate_ms"],
]) {
  const [ours, theirs] = builds.map((_, build) => Math.max(...rounds.map((round) =>
    (1000 * round[build].usage[tokens]) / round[build].timings[time])));
  const ratio = (ours / theirs).toFixed(2);
  console.log(`${stage}: ${ours.toFixed(1)} tokens/s, native ${theirs.toFixed(1)}, ratio ${ratio}`);
}

const SCORE = { max_tokens: 0, prompt_logprobs: 10 };
const WIDE = { weights: "f32", kv_type: "f32" };
const [stored, storedNative] = builds.map((run) => run(SCORE));
const wide = (await start()).model(readFileSync(path), WIDE).generate(PROMPT, SCORE);
const wideNative = nativeRun(path, PROMPT, { ...SCORE, ...WIDE });
console.log(`largest gap in the best ten log-probabilities, over ${gaps(wide, wide).length} steps`);
for (const [name, ours, theirs] of [
  ["from native, as stored", stored, storedNative],
  ["from native, both widened to f32", wide, wideNative],
  ["of native as stored from native widened", storedNative, wideNative],
]) {
  console.log(`  ${name}: ${Math.max(...gaps(ours, theirs)).toPrecision(2)}`);
}
