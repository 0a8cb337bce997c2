// What needs no model: vocabularies, guides, sampling and validation.
import { Handle, TokenloomError, ids, sized, whole } from "./runtime.js";

/** @typedef {import("./runtime.js").Runtime} Runtime */
/** @typedef {{ignoreBudget?: boolean}} MaskOptions */

const NO_BUDGET = -1;
const IGNORE_BUDGET = 1;
const ADD_SPECIAL = 1;
const PARSE_SPECIAL = 2;
const SKIP_SPECIAL = 1;
const SAMPLING_NAMES = ["seed", "temperature", "top_k", "top_p", "min_p"];

export class Tokenizer extends Handle {
  /**
   * @param {Runtime} runtime
   * @param {number} address
   * @param {{owner: Handle, endTokens: Int32Array}} [model] whose tokenizer it is
   */
  constructor(runtime, address, model) {
    super(runtime, address, model ? () => {} : runtime.c.tl_tokenizer_free, model && model.owner);
    /** @type {number} One more than the highest id. */
    this.size = this.c.tl_tokenizer_size(address);
    const own = Int32Array.of(this.c.tl_tokenizer_end_token(address)).filter((id) => id >= 0);
    /** The tokens that end an output. */
    this.endTokens = model ? model.endTokens : own;
  }

  /**
   * @param {string} text
   * @param {{addSpecial?: boolean, parseSpecial?: boolean}} options the first adds tokens such as
   *   BOS; the second reads them where they are spelt out
   */
  encode(text, { addSpecial = true, parseSpecial = true } = {}) {
    const { runtime, c } = this;
    const flags = (addSpecial ? ADD_SPECIAL : 0) | (parseSpecial ? PARSE_SPECIAL : 0);
    const tokens = runtime.make(
      c.tl_tokenizer_encode, runtime.cells + 4, this.address, ...sized("text", text), flags);
    const copy = new Int32Array(runtime.copy(tokens, 4 * runtime.cell(1)));
    c.tl_free(tokens);
    return copy;
  }

  /**
   * Bytes that make no character become U+FFFD.
   * @param {ArrayLike<number>} tokens
   * @param {{skipSpecial?: boolean}} options
   */
  decode(tokens, { skipSpecial = false } = {}) {
    const { runtime, c } = this;
    const text = runtime.make(c.tl_tokenizer_decode, runtime.cells + 4, this.address,
      ...ids("tokens", tokens), skipSpecial ? SKIP_SPECIAL : 0);
    const copy = runtime.string(text, runtime.cell(1));
    c.tl_free(text);
    return copy;
  }

  /**
   * What a token adds in the middle of a text, which may be part of a character.
   * @param {number} token
   */
  tokenBytes(token) {
    const { runtime, c } = this;
    const bytes = c.tl_tokenizer_token_bytes(this.address, whole("token", token), runtime.cells);
    if (bytes === 0) {
      throw new TokenloomError("argument", `token ${token} is not in the vocabulary`);
    }
    return new Uint8Array(runtime.copy(bytes, runtime.cell(0)));
  }

  /**
   * Compiles a guide.
   * @param {object} options such as `{schema}`, `{regex}` or `{grammar}`
   */
  guide(options) {
    const { runtime, c, endTokens } = this;
    const address = runtime.withOptions(options, (given) => runtime.make(
      c.tl_guide_from_options, this.address, given, endTokens, endTokens.length));
    return new Guide(runtime, address, c.tl_guide_free, this);
  }
}

export class Guide extends Handle {
  /** What the user should be told, such as a keyword that is not enforced. */
  get notes() {
    const notes = [];
    while (this.c.tl_guide_note(this.address, notes.length)) {
      notes.push(this.runtime.string(this.c.tl_guide_note(this.address, notes.length)));
    }
    return notes;
  }

  /**
   * Starts an output.
   * @param {number} [maxTokens] within which it will be complete
   */
  start(maxTokens) {
    const budget = maxTokens === undefined ? NO_BUDGET : whole("maxTokens", maxTokens);
    return new GuideState(this, this.runtime.make(this.c.tl_guide_start, this.address, budget));
  }
}

/** One output's way through a guide. */
export class GuideState extends Handle {
  /**
   * @param {Guide} guide
   * @param {number} address
   */
  constructor(guide, address) {
    super(guide.runtime, address, guide.c.tl_guide_state_free, guide);
    /** @type {number} */
    this.maskWords = this.c.tl_guide_mask_words(guide.address);
  }

  /** Whether the output so far is a complete document. */
  get accepting() {
    return this.c.tl_guide_accepting(this.address) !== 0;
  }

  /**
   * The tokens that may come next: token t is bit t % 32 of word t / 32.
   * @param {MaskOptions} options
   */
  mask({ ignoreBudget = false } = {}) {
    const { runtime, c } = this;
    return runtime.borrow(4 * this.maskWords, (mask) => {
      runtime.call(c.tl_guide_mask, mask, this.address, ignoreBudget ? IGNORE_BUDGET : 0);
      return new Uint32Array(runtime.copy(mask, 4 * this.maskWords));
    });
  }

  /**
   * @param {number} token
   * @param {MaskOptions} options
   */
  allows(token, { ignoreBudget = false } = {}) {
    const flags = ignoreBudget ? IGNORE_BUDGET : 0;
    const { runtime, c } = this;
    return runtime.make(c.tl_guide_allows, this.address, whole("token", token), flags) !== 0;
  }

  /**
   * A copy of `logits` with -Infinity for each token that may not come next.
   * @param {Float32Array} logits
   * @param {MaskOptions} options
   */
  apply(logits, { ignoreBudget = false } = {}) {
    const { runtime, c } = this;
    return runtime.borrow(4 * logits.length, (row) => {
      new Float32Array(runtime.memory.buffer, row >>> 0, logits.length).set(logits);
      const flags = ignoreBudget ? IGNORE_BUDGET : 0;
      runtime.call(c.tl_guide_apply, row, logits.length, this.address, flags);
      return new Float32Array(runtime.copy(row, 4 * logits.length));
    });
  }

  /**
   * Takes a token. If it is not allowed, throws and changes nothing.
   * @param {number} token
   */
  advance(token) {
    this.runtime.call(this.c.tl_guide_advance, this.address, whole("token", token));
  }

  /**
   * Takes back the last tokens.
   * @param {number} count
   */
  rollBack(count) {
    this.runtime.call(this.c.tl_guide_roll_back, this.address, whole("count", count));
  }
}

/**
 * @typedef {object} Sampling As the options of these names, on a model with no settings.
 * @property {number | bigint} [seed]
 * @property {number} [temperature]
 * @property {number} [top_k]
 * @property {number} [top_p]
 * @property {number} [min_p]
 */

/** Below 2^53, as the library draws one. */
function drawSeed() {
  const [high, low] = crypto.getRandomValues(new Uint32Array(2));
  return (high >>> 11) * 2 ** 32 + low;
}

/** Chooses the tokens of one output, with one seeded random number for each. */
export class Sampler extends Handle {
  /**
   * @param {Runtime} runtime
   * @param {number} size of a row of logits
   * @param {Sampling} sampling
   */
  constructor(runtime, size, sampling) {
    for (const name of Object.keys(sampling).filter((key) => !SAMPLING_NAMES.includes(key))) {
      throw new TokenloomError("argument", `a Sampler does not take ${name}`);
    }
    const { c } = runtime;
    super(runtime, runtime.make(c.tl_sampler_new, whole("size", size)), c.tl_sampler_free);
    try {
      const settings = runtime.withOptions(sampling, (given) =>
        runtime.make(c.bridge_sampling_new, given));
      this.settings = new Handle(runtime, settings, c.tl_free, this);
    } catch (error) {
      this.free();
      throw error;
    }
    this.size = size;
    /** The one that was given, or else drawn. */
    this.seed = sampling.seed === undefined || sampling.seed === null ? drawSeed() : sampling.seed;
    /** @type {bigint} From the seed's digits, which are what a request would be given. */
    this.stream = c.tl_random_start(BigInt(String(this.seed)));
  }

  /**
   * The token that an engine would choose from these logits. It does not advance `state`.
   * @param {Float32Array} logits
   * @param {GuideState} [state]
   * @returns {{token: number, steered: boolean}} `steered` if the first choice did not fit
   */
  choose(logits, state) {
    const { runtime, c } = this;
    if (!(logits instanceof Float32Array) || logits.length !== this.size) {
      throw new TokenloomError("argument", `logits must be a Float32Array of ${this.size}`);
    }
    const stream = new DataView(runtime.memory.buffer, runtime.cells >>> 0);
    stream.setBigInt64(0, this.stream, true);
    const random = c.tl_random_next(runtime.cells);
    this.stream = stream.getBigInt64(0, true);
    const draw = (/** @type {Float32Array} */ row) =>
      runtime.make(c.tl_sample, this.address, row, this.settings.address, 0, random);

    const token = draw(state ? state.apply(logits, { ignoreBudget: true }) : logits);
    if (!state || state.allows(token)) {
      return { token, steered: false };
    }
    return { token: draw(state.apply(logits)), steered: true };
  }
}

/** Checks documents against a JSON Schema, with none of the guide's logic. */
export class Validator extends Handle {
  /**
   * Throws with the status "invalid" and the path that fails, or "format" if the text is not JSON.
   * @param {string} document
   */
  check(document) {
    this.runtime.call(this.c.tl_validator_check, this.address, ...sized("document", document), 0);
  }
}
