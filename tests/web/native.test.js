// WebAssembly against the native command.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { EXAMPLES } from "../../build-web/site/playground/examples.js";
import { TOKENIZER_JSON, randomScores } from "../../build-web/site/playground/random_scores.js";
import { MODELS, gaps, native, nativeRun, start } from "./support.js";

const PROMPT = "Grüße from the 日本 café, where the loom has been at work since the early morning";
const GUIDES = Object.entries(EXAMPLES).flatMap(([kind, examples]) =>
  examples.map(({ source }) => ({ [kind]: source })));
const SAMPLERS = [
  { temperature: 0 },
  { temperature: 1.3 },
  { temperature: 0.9, top_k: 40, top_p: 0.95, min_p: 0.01 },
];
const OTHER_METHODS = [
  { temperature: 1.5, typical_p: 0.9, repetition_penalty: 1.2, frequency_penalty: 0.3 },
  { temperature: 1.2, mirostat_tau: 4, dry_multiplier: 0.8 },
  { temperature: 2, top_n_sigma: 2, eta_cutoff: 0.002, xtc_probability: 0.5, watermark_key: 9 },
  { num_beams: 3 },
];

const fixture = (name) => `${MODELS}/${name}.gguf`;

async function open(path, options) {
  return (await start()).model(readFileSync(path), options);
}

test("given scores lead to the tokens that the guide protocol takes", async () => {
  const library = await start();
  const tokenizer = library.tokenizer(TOKENIZER_JSON);
  for (const [seed, guide] of GUIDES.entries()) {
    const state = tokenizer.guide(guide).start(48);
    const sampler = library.sampler(tokenizer.size);
    const requests = [{ op: "init", tokenizer: TOKENIZER_JSON, max_tokens: 48, ...guide }];
    const tokens = [];
    while (tokens.length < 48 && !tokens.includes(0)) {
      const logits = randomScores(seed, tokens.length);
      requests.push({ op: "greedy", logits: Array.from(logits) });
      tokens.push(sampler.choose(logits, state).token);
      state.advance(tokens[tokens.length - 1]);
    }
    const answers = native(["guide"], requests.map((line) => JSON.stringify(line)).join("\n"));
    const expected = answers.trim().split("\n").slice(1).map((line) => JSON.parse(line).token);
    assert.deepEqual(tokens, expected);
    assert.ok(state.accepting);
  }
});

// The scalar kernels fuse in software, so they give both builds the same logits.
test("the same logits, seed and guide give the same tokens", async () => {
  const library = await start();
  const path = fixture("llama3");
  const model = library.model(readFileSync(path), { isa: "scalar" });
  let steered = 0;
  for (const [index, guide] of GUIDES.entries()) {
    for (const [offset, sampling] of SAMPLERS.entries()) {
      const seed = 2 ** 40 + 10 * index + offset;
      const options = { ...guide, ...sampling, seed, max_tokens: 80, logprobs: 2 };
      const expected = nativeRun(path, "Once", options);
      const result = model.generate("Once", options);
      for (const field of ["text", "tokens", "logprobs", "finish_reason"]) {
        assert.deepEqual(result[field], expected[field]);
      }

      const state = model.tokenizer.guide(guide).start(80);
      const sampler = library.sampler(model.vocabularySize, { ...sampling, seed });
      const sequence = model.sequence();
      let next = model.promptTokens("Once");
      for (const token of expected.tokens) {
        const choice = sampler.choose(sequence.append(next), state);
        assert.equal(choice.token, token);
        state.advance(token);
        steered += Number(choice.steered);
        next = [token];
      }
    }
  }
  assert.ok(steered > 0, "no case met the budget");
});

test("so do the penalties, the other filters and beams", async () => {
  const model = await open(fixture("llama3"), { isa: "scalar" });
  for (const method of OTHER_METHODS) {
    const options = { ...method, ...GUIDES[0], seed: 5, max_tokens: 80 };
    const expected = nativeRun(fixture("llama3"), "Once", options);
    assert.deepEqual(model.generate("Once", options).tokens, expected.tokens);
  }
});

// Where a value is rounded, to f16 in the cache or to 8 bits, a last bit can tip it either way.
const FLOAT = 1e-4;
const HALF = 1e-2;
const QUANTISED = 0.25;
const FORWARD_CASES = [
  ...["gpt2", "llama", "qwen2", "qwen3", "gemma2", "gemma3", "phi3", "bloom", "mistral"].map(
    (name) => [fixture(name), { kv_type: "f32" }, FLOAT]),
  [fixture("qwen3"), { kv_type: "f16" }, HALF],
  [fixture("qwen3"), { kv_type: "q8_0" }, QUANTISED],
  ...["q8_0", "q5_1", "q5_0", "q4_1", "q4_0"].map(
    (weights) => [fixture("llama-q8_0"), { weights, kv_type: "f32" }, QUANTISED]),
  // From random_models.py. Their weights are small, and so are their gaps.
  ...["q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"].map(
    (kind) => [`build-web/models/${kind}.gguf`, { kv_type: "f32" }, HALF]),
];

for (const [path, options, tolerance] of FORWARD_CASES) {
  test(`${path} ${JSON.stringify(options)} repeats itself, close to native`, async (context) => {
    const request = { max_tokens: 0, prompt_logprobs: 1000 };
    const [result, ...others] = await Promise.all([256, 5, 1].map(async (batch_size) =>
      (await open(path, { ...options, batch_size })).generate(PROMPT, request)));
    for (const other of others) {
      assert.equal(Math.max(...gaps(other, result)), 0);
    }
    const apart = gaps(result, nativeRun(path, PROMPT, { ...options, ...request }));
    context.diagnostic(`largest gap ${Math.max(...apart).toPrecision(2)}`);
    assert.ok(apart.length > 32 && apart.every((gap) => gap <= tolerance), `off by ${apart}`);
    // A wrong kernel spoils every position, and a tipped rounding only those from there on.
    assert.ok(Math.min(...apart) <= FLOAT, `off by ${apart}`);
  });
}
