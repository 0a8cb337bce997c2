// What the tests of the module share: an instance, the tiny models and the native command.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { load } from "../../build-web/site/module/tokenloom.js";

export const MODELS = "tests/fixtures/models";

export const start = () => load(readFileSync("build-web/site/module/tokenloom.wasm"));

export function native(words, input = "") {
  const command = process.env.TOKENLOOM || "build/tokenloom";
  const env = { HF_HUB_OFFLINE: "1", HF_HOME: "build-web/no-cache" };
  return execFileSync(command, words, { input, env, encoding: "utf8", maxBuffer: 2 ** 28 });
}

/** What `tokenloom run` reports for the options that the module would take. */
export function nativeRun(path, prompt, options) {
  const flags = Object.entries(options).map(([name, value]) =>
    `--${name.replace(/_/g, "-")}=${typeof value === "object" ? JSON.stringify(value) : value}`);
  return JSON.parse(native(["run", path, "--raw", prompt, "--report", "--threads=1", ...flags]));
}

/** For each position of two results' prompt, the largest gap between their log-probabilities. */
export function gaps(ours, theirs) {
  return ours.prompt_logprobs.slice(1).map(({ top }, position) => {
    const others = theirs.prompt_logprobs[position + 1].top;
    const expected = new Map(others.map(({ id, logprob }) => [id, logprob]));
    // A token that only one of them lists is held against the other's last.
    const last = others[others.length - 1].logprob;
    return Math.max(...top.map(({ id, logprob }) =>
      Math.abs(logprob - (expected.has(id) ? expected.get(id) : last))));
  });
}
