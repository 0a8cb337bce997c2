// The module's own behaviour: errors, ownership, memory, and what the platform files supply.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { locate } from "../../build-web/site/playground/locate.js";
import { TOKENIZER_JSON } from "../../build-web/site/playground/random_scores.js";
import { MODELS, native, start } from "./support.js";

const LLAMA = readFileSync(`${MODELS}/llama.gguf`);
const HELLO = { messages: [{ role: "user", content: "Hello" }] };

const refusal = (status, message) => ({ name: "TokenloomError", status, message });

test("text survives the way in and out", async () => {
  const { tokenizer } = (await start()).model(LLAMA);
  for (const text of ["", "\ufeffa\0b", "Grüße 日本 🧵"]) {
    assert.equal(tokenizer.decode(tokenizer.encode(text, { addSpecial: false })), text);
  }
});

test("a state allows what its mask says, and a refused token changes nothing", async () => {
  const tokenizer = (await start()).tokenizer(TOKENIZER_JSON);
  const state = tokenizer.guide({ choice: ["red", "blue"] }).start();
  const mask = state.mask();
  const ids = Array.from({ length: tokenizer.size }, (_, id) => id);
  const allowed = ids.filter((id) => (mask[id >>> 5] >>> id) & 1);
  assert.deepEqual(allowed.map((id) => tokenizer.decode([id])), ["b", "r", "blue", "red", "re"]);
  assert.deepEqual(ids.filter((id) => state.allows(id)), allowed);
  assert.throws(() => state.advance(0), refusal("invalid", /./));
  state.advance(allowed[3]);
  assert.ok(state.accepting);
  state.rollBack(1);
  assert.deepEqual(state.mask(), mask);
});

test("what cannot be done is refused by name, and the instance goes on", async () => {
  const library = await start();
  const model = library.model(LLAMA);
  const guide = model.tokenizer.guide({ regex: "a{40}" });
  const cut = LLAMA.subarray(0, LLAMA.length - 100);
  for (const [attempt, status, message] of [
    [() => library.model(cut, { name: "cut.gguf" }), "format", /^cut.gguf: the file is incomplete/],
    [() => library.model(new Uint8Array()), "format", /^model.gguf: /],
    [() => library.model(LLAMA, { threads: 2 }), "unsupported", /threads 2/],
    [() => library.model(LLAMA, { isa: "avx2" }), "unsupported", /isa avx2/],
    [() => library.model(LLAMA, { prompt_cache: "kept" }), "io", /kept: .* cannot write files/],
    [() => model.generate("a", { temprature: 1 }), "argument", /temperature/],
    [() => model.generate("a", { temperature: NaN }), "argument", /temperature must be a finite/],
    [() => model.generate(HELLO, { raw: true }), "argument", /raw applies to a prompt/],
    [() => model.generate([1, 2 ** 32 + 5]), "argument", /prompt\[1\]/],
    [() => model.sequence().append([1.5]), "argument", /tokens\[0\]/],
    [() => model.tokenizer.decode([NaN]), "argument", /tokens\[0\]/],
    [() => model.tokenizer.encode(undefined), "argument", /text must be a string/],
    [() => model.tokenizer.tokenBytes(10 ** 6), "argument", /not in the vocabulary/],
    [() => library.validator({ maximum: Infinity }), "argument", /maximum must be a finite/],
    [() => library.validator({ type: "string" }).check("1"), "invalid", /string/],
    [() => library.validator(true).check("{"), "format", /./],
    [() => guide.start(2), "limit", /needs 40 tokens/],
    [() => guide.start(-1), "argument", /maxTokens/],
    [() => library.sampler(9, { top_p: 2 }), "argument", /top_p/],
    [() => library.sampler(9, { typical_p: 0.5 }), "argument", /typical_p/],
    [() => library.sampler(9).choose(new Float32Array(8)), "argument", /Float32Array of 9/],
  ]) {
    assert.throws(attempt, refusal(status, message));
  }
  assert.equal(model.generate("a", { regex: "a{3}" }).text, "aaa");
});

test("a template that fails leaves by longjmp, any number of times", async () => {
  const model = (await start()).model(LLAMA);
  const chat_template = "{% for m in messages %}{{ raise_exception('not ' + m.role) }}{% endfor %}";
  for (let round = 0; round < 500; round++) {
    assert.throws(() => model.generate(HELLO, { chat_template }), /not user/);
  }
  const plain = { chat_template: "{{ messages[0].content }}", max_tokens: 9 };
  const result = model.generate(HELLO, plain);
  assert.deepEqual(result.tokens, model.generate("Hello", { max_tokens: 9 }).tokens);
});

test("a stream adds up to its result, and a seed is drawn if none is given", async () => {
  const model = (await start()).model(LLAMA);
  const options = { temperature: 1, max_tokens: 30 };
  const { seed, text } = model.generate("Once", options);
  assert.notEqual(model.generate("Once", options).seed, seed);
  assert.equal([...model.stream("Once", { ...options, seed })].join(""), text);
});

test("special tokens are added, read and written as the command does", async () => {
  const path = "tests/fixtures/tokenizers/llama3.json";
  const tokenizer = (await start()).tokenizer(readFileSync(path, "utf8"));
  const text = `a${tokenizer.decode(tokenizer.encode(""))}b`;
  const encoded = [
    [{}, []],
    [{ addSpecial: false }, ["--no-add-special"]],
    [{ parseSpecial: false }, ["--no-parse-special"]],
  ].map(([options, flags]) => {
    const ids = tokenizer.encode(text, options).join(" ");
    assert.equal(ids, native(["tokenize", path, text, ...flags]).trim());
    return ids;
  });
  assert.equal(new Set(encoded).size, 3);
  assert.equal(tokenizer.decode(tokenizer.encode(text), { skipSpecial: true }), "ab");
});

test("text is a message where there is a template, unless it is raw", async () => {
  const model = (await start()).model(LLAMA);
  const chat_template = "<{{ messages[0].content }}>";
  const expected = model.promptTokens("<Hello>", { raw: true });
  for (const prompt of ["Hello", HELLO, HELLO.messages]) {
    assert.deepEqual(model.promptTokens(prompt, { chat_template }), expected);
  }
  assert.deepEqual(model.promptTokens([...expected]), expected);
});

test("a sampler has a request's defaults, and a BigInt is a seed for both", async () => {
  const library = await start();
  const model = library.model(LLAMA);
  const logits = model.sequence().append(model.promptTokens("Once"));
  const chosen = Array.from({ length: 12 }, (_, index) => {
    const sampling = { top_k: 50, seed: BigInt(2 ** 62) + BigInt(index) };
    const result = model.generate("Once", { ...sampling, max_tokens: 1, ignore_eos: true });
    assert.equal(result.seed, sampling.seed);
    assert.equal(library.sampler(logits.length, sampling).choose(logits).token, result.tokens[0]);
    return result.tokens[0];
  });
  assert.ok(new Set(chosen).size > 1);
  assert.notEqual(library.sampler(9).seed, library.sampler(9).seed);
});

test("a sequence that cannot go back says so", async () => {
  const model = (await start()).model(LLAMA);
  const sequence = model.sequence({ kv_policy: "streaming", kv_budget: 32 });
  sequence.append(new Array(200).fill(5));
  assert.throws(() => sequence.truncate(3), refusal("argument", /cannot go back/));
});

test("freeing a model frees all that came from it, and its memory is used again", async () => {
  const library = await start();
  const sizes = Array.from({ length: 12 }, () => {
    const model = library.model(LLAMA);
    const state = model.tokenizer.guide({ json_object: true }).start(9);
    const sequence = model.sequence();
    sequence.append([1, 2, 3]);
    model.free();
    model.free();
    assert.throws(() => state.mask(), /GuideState has been freed/);
    assert.throws(() => sequence.append([1]), /Sequence has been freed/);
    return library.runtime.memory.buffer.byteLength;
  });
  assert.equal(sizes[11], sizes[2]);
});

test("addresses past 2 GiB, which JavaScript sees as negative, work too", async () => {
  const options = { json_object: true, temperature: 1, seed: 3, max_tokens: 20 };
  const expected = (await start()).model(LLAMA).generate("Once", options);
  const library = await start();
  // Blocks of falling sizes, until nothing is free below that address.
  for (const size of [2 ** 28, 2 ** 20, 2 ** 12]) {
    for (let address = 1; address > 0; ) {
      address = library.runtime.allocate(size);
    }
  }
  const model = library.model(LLAMA);
  assert.ok(model.address >= 2 ** 31);
  assert.equal(model.generate("Once", options).text, expected.text);
  const state = model.tokenizer.guide({ json_object: true }).start(20);
  const logits = model.sequence().append(model.promptTokens("Once"));
  const sampler = library.sampler(logits.length, { temperature: 1, seed: 3 });
  assert.equal(sampler.choose(logits, state).token, expected.tokens[0]);
});

test("guides that nest as deep as their limits allow fit the stack", async () => {
  const tokenizer = (await start()).tokenizer(TOKENIZER_JSON);
  const nested = (open, middle, close, depth) => open.repeat(depth) + middle + close.repeat(depth);
  tokenizer.guide({ regex: nested("(a", "b", ")?", 199) }).start(50).mask();
  tokenizer.guide({ grammar: `root ::= ${nested('("a" ', '"b"', ")", 255)}` }).start(300).mask();
  assert.throws(() => tokenizer.guide({ regex: nested("(", "b", ")", 9999) }), /regex: /);
  assert.throws(() => tokenizer.guide({ schema: nested('{"not":', "{}", "}", 9999) }), /schema/);
});

test("each kind of message is traced to its place in the text", async () => {
  const tokenizer = (await start()).tokenizer(TOKENIZER_JSON);
  for (const [kind, before, fault, after] of [
    ["schema", '{"title": "🧵",\n "type": ', "}", ""],
    ["schema", '{"title": "type", ', '"type"', ': "objekt"}'],
    ["schema", '{"anyOf": [{"minimum": 1}, {"properties": {"a/b": {', '"minimum"', ': "x"}}}]}'],
    ["regex", "🧵ä", "(", "a|b"],
    ["grammar", 'root ::= a\na ::= "🧵" ', "missing-rule", ' "b"'],
  ]) {
    const text = before + fault + after;
    assert.throws(() => tokenizer.guide({ [kind]: text }), ({ message }) => {
      const { start: from, end } = locate(text, message);
      assert.deepEqual([text.slice(0, from), text.slice(from, end)], [before, fault], message);
      return true;
    });
  }
});
