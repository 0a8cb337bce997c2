// A model with its engine: whole answers, or the logits of one token at a time.
import { Tokenizer } from "./guide.js";
import { Handle, TokenloomError, ids, json, sized, whole } from "./runtime.js";

/** @typedef {import("./runtime.js").Runtime} Runtime */
/**
 * Text, token ids, or a conversation. Text is the user's message if there is a chat template,
 * unless the option `raw` is true.
 * @typedef {string | ArrayLike<number> | object[] | {messages: object[]}} Prompt
 */
/** @typedef {{raw?: boolean, [option: string]: unknown}} RequestOptions */

const PROMPT_TEXT = 0;
const PROMPT_TOKENS = 1;
const PROMPT_MESSAGES = 2;

/**
 * @param {any} prompt
 * @param {boolean} raw
 */
function promptArguments(prompt, raw) {
  if (typeof prompt === "string") {
    return [PROMPT_TEXT, ...sized("prompt", prompt)];
  }
  if (ArrayBuffer.isView(prompt) || (Array.isArray(prompt) && typeof prompt[0] !== "object")) {
    return [PROMPT_TOKENS, ...ids("prompt", /** @type {number[]} */ (prompt))];
  }
  if (raw) {
    throw new TokenloomError("argument", "raw applies to a prompt, not to messages");
  }
  return [PROMPT_MESSAGES, ...sized("messages", json("messages", prompt))];
}

export class Model extends Handle {
  /**
   * @param {Runtime} runtime
   * @param {string} name
   * @param {Uint8Array} bytes
   * @param {object} options
   */
  constructor(runtime, name, bytes, options) {
    const { c } = runtime;
    let address;
    runtime.files.set(name, bytes);
    try {
      address = runtime.withOptions(options, (given) => runtime.make(c.tl_model_load, name, given));
    } finally {
      runtime.files.clear();
    }
    super(runtime, address, c.tl_model_free);
    try {
      const engine = runtime.withOptions(options, (given) =>
        runtime.make(c.tl_engine_new, this.address, given));
      this.engine = new Handle(runtime, engine, c.tl_engine_free, this);
    } catch (error) {
      this.free();
      throw error;
    }
    /** @type {number} The length of a row of logits. */
    this.vocabularySize = c.tl_model_vocabulary_size(this.address);
    /** @type {number} The most tokens in a prompt with its answer. */
    this.context = c.tl_engine_context(this.engine.address);
    /** @type {Tokenizer | undefined} */
    this.knownTokenizer = undefined;
  }

  get tokenizer() {
    const { runtime, c } = this;
    if (!this.knownTokenizer || this.knownTokenizer.held === 0) {
      const address = runtime.make(c.tl_model_tokenizer, this.address);
      const ends = c.tl_model_end_tokens(this.address, runtime.cells);
      const endTokens = new Int32Array(runtime.copy(ends, 4 * runtime.cell(0)));
      this.knownTokenizer = new Tokenizer(runtime, address, { owner: this, endTokens });
    }
    return this.knownTokenizer;
  }

  get hasChatTemplate() {
    return this.runtime.make(this.c.tl_model_chat_template, this.address) !== 0;
  }

  /**
   * @private
   * @param {Prompt} prompt
   * @param {RequestOptions} options
   */
  prepare(prompt, { raw = false, ...options }) {
    const { runtime, c, engine } = this;
    const isMessage =
      typeof prompt === "string" && !raw && (options.chat_template || this.hasChatTemplate);
    const input = promptArguments(isMessage ? [{ role: "user", content: prompt }] : prompt, raw);
    const address = runtime.withOptions(options, (given) =>
      runtime.make(c.tl_request_prepare, engine.address, ...input, given));
    return new Handle(runtime, address, c.tl_request_free, engine);
  }

  /**
   * A prompt as the model sees it. It throws where `generate` would refuse the request.
   * @param {Prompt} prompt
   * @param {RequestOptions} [options]
   */
  promptTokens(prompt, options = {}) {
    const { runtime, c } = this;
    const request = this.prepare(prompt, options);
    const tokens = c.tl_request_prompt(request.address, runtime.cells);
    const copy = new Int32Array(runtime.copy(tokens, 4 * runtime.cell(0)));
    request.free();
    return copy;
  }

  /**
   * Yields the new text, perhaps none, after each forward pass, and returns what `generate` does.
   * @param {Prompt} prompt
   * @param {RequestOptions} [options]
   * @returns {Generator<string, any>}
   */
  *stream(prompt, options = {}) {
    const { runtime, c } = this;
    const request = this.prepare(prompt, options);
    try {
      c.tl_request_submit(request.address);
      do {
        c.tl_engine_step(this.engine.address);
        const text = c.tl_request_read(request.address, runtime.cells);
        yield runtime.string(text, runtime.cell(0));
      } while (c.tl_request_finish_reason(request.address) === 0);
      runtime.call(c.tl_request_status, request.address);
      const report = runtime.make(c.tl_request_result, request.address);
      const result = runtime.string(report);
      c.tl_free(report);
      // A seed that was given as a BigInt may not fit a number.
      const { seed } = options;
      return JSON.parse(result, (key, value) =>
        (key === "seed" && typeof seed === "bigint" && value === Number(seed) ? seed : value));
    } finally {
      request.free();
    }
  }

  /**
   * The result as `tokenloom run --report` prints it.
   * @param {Prompt} prompt
   * @param {RequestOptions} [options]
   */
  generate(prompt, options = {}) {
    const pieces = this.stream(prompt, options);
    let next = pieces.next();
    while (!next.done) {
      next = pieces.next();
    }
    return next.value;
  }

  /**
   * Starts an empty run of tokens, for callers who choose them.
   * @param {object} [options] those of a cache policy
   */
  sequence(options = {}) {
    const { runtime, c, engine } = this;
    const address = runtime.withOptions(options, (given) =>
      runtime.make(c.tl_sequence_new, engine.address, given));
    return new Sequence(this, address);
  }
}

export class Sequence extends Handle {
  /**
   * @param {Model} model
   * @param {number} address
   */
  constructor(model, address) {
    super(model.runtime, address, model.c.tl_sequence_free, model.engine);
    this.rowBytes = 4 * model.vocabularySize;
  }

  /**
   * Adds tokens, and gives the logits that follow the last.
   * @param {ArrayLike<number>} tokens
   */
  append(tokens) {
    const { runtime, c } = this;
    return runtime.borrow(this.rowBytes, (row) => {
      runtime.call(c.tl_sequence_append, this.address, ...ids("tokens", tokens), row, 1);
      return new Float32Array(runtime.copy(row, this.rowBytes));
    });
  }

  /**
   * Forgets every token after the first `length`.
   * @param {number} length
   */
  truncate(length) {
    if (!this.c.tl_sequence_truncate(this.address, whole("length", length))) {
      const message = `kv_policy has passed ${length} tokens, and cannot go back`;
      throw new TokenloomError("argument", message);
    }
  }
}
