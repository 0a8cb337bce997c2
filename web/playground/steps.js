// Generates one output, and says of each step what was wanted, allowed and chosen.
import { TokenloomError } from "../module/tokenloom.js";

/** @typedef {import("../module/guide.js").Tokenizer} Tokenizer */
/** @typedef {import("../module/guide.js").GuideState} GuideState */
/** @typedef {import("../module/guide.js").Sampler} Sampler */

/**
 * @typedef {object} Candidate
 * @property {string} label
 * @property {number} probability before the mask and the temperature
 * @property {"chosen" | "allowed" | "masked" | "late"} verdict "late" would not fit the limit
 */

/**
 * @typedef {object} Choices
 * @property {Candidate[]} top the best, then the chosen one if it is not among them
 * @property {string[]} allowed the labels of the best allowed tokens
 * @property {number} allowedCount
 * @property {number} vocabularySize
 */

/**
 * @typedef {object} Step
 * @property {number} token
 * @property {string} text the whole characters that it completes
 * @property {boolean} isEnd
 * @property {boolean} steered
 * @property {Choices} [choices] under a guide
 */

const TOP_COUNT = 8;
const ALLOWED_COUNT = 36;
/** @type {Record<string, string>} */
const SIGNS = { " ": "\u2423", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/**
 * None for an id that only pads a model's logits.
 * @param {Tokenizer} tokenizer
 * @param {number} token
 */
function bytesOf(tokenizer, token) {
  try {
    return tokenizer.tokenBytes(token);
  } catch (error) {
    if (error instanceof TokenloomError) {
      return new Uint8Array();
    }
    throw error;
  }
}

/**
 * A token with its spaces and broken characters made visible.
 * @param {Tokenizer} tokenizer
 * @param {number} token
 */
function label(tokenizer, token) {
  if (tokenizer.endTokens.includes(token)) {
    return "\u2039end\u203a";
  }
  const bytes = bytesOf(tokenizer, token);
  const text = new TextDecoder().decode(bytes).replace(/[ \n\r\t]/g, (sign) => SIGNS[sign]);
  if (text !== "" && !/[\p{C}\ufffd]/u.test(text)) {
    return text;
  }
  const codes = Array.from(bytes, (byte) => `\\x${byte.toString(16).padStart(2, "0")}`);
  return codes.join("") || `#${token}`;
}

/**
 * @param {Float32Array} logits
 * @param {number} count
 * @param {(token: number) => boolean} counts
 */
function best(logits, count, counts) {
  /** @type {number[]} */
  const tokens = [];
  for (let token = 0; token < logits.length; token++) {
    if ((tokens.length < count || logits[token] > logits[tokens[count - 1]]) && counts(token)) {
      const place = tokens.findIndex((other) => logits[token] > logits[other]);
      tokens.splice(place < 0 ? tokens.length : place, 0, token);
      tokens.length = Math.min(tokens.length, count);
    }
  }
  return tokens;
}

/**
 * @param {Tokenizer} tokenizer
 * @param {GuideState} state
 * @param {Float32Array} logits
 * @param {number} chosen
 * @returns {Choices}
 */
function describe(tokenizer, state, logits, chosen) {
  const mask = state.mask();
  // Near the limit, a mask may leave out a token that does fit.
  mask[chosen >>> 5] |= 1 << (chosen & 31);
  const inMask = (/** @type {number} */ token) => ((mask[token >>> 5] >>> (token & 31)) & 1) === 1;
  const top = best(logits, TOP_COUNT, () => true);
  const highest = logits[top[0]];
  const total = logits.reduce((sum, logit) => sum + Math.exp(logit - highest), 0);

  /**
   * @param {number} token
   * @returns {Candidate["verdict"]}
   */
  function verdict(token) {
    if (token === chosen) {
      return "chosen";
    }
    if (token >= tokenizer.size || !state.allows(token, { ignoreBudget: true })) {
      return "masked";
    }
    return state.allows(token) ? "allowed" : "late";
  }

  return {
    top: (top.includes(chosen) ? top : [...top, chosen]).map((token) => ({
      label: label(tokenizer, token),
      probability: Math.exp(logits[token] - highest) / total,
      verdict: verdict(token),
    })),
    allowed: best(logits, ALLOWED_COUNT, inMask).map((token) => label(tokenizer, token)),
    allowedCount: logits.reduce((count, _, token) => count + Number(inMask(token)), 0),
    vocabularySize: tokenizer.size,
  };
}

/**
 * @param {Tokenizer} tokenizer
 * @param {(tokens: number[]) => Float32Array} score gives the logits after an output
 * @param {Sampler} sampler
 * @param {number} limit
 * @param {GuideState} [state]
 * @returns {Generator<Step>}
 */
export function* steps(tokenizer, score, sampler, limit, state) {
  /** @type {number[]} */
  const tokens = [];
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  for (let isEnd = false; !isEnd && tokens.length < limit; ) {
    const logits = score(tokens);
    const { token, steered } = sampler.choose(logits, state);
    const choices = state && describe(tokenizer, state, logits, token);
    if (state) {
      state.advance(token);
    }
    tokens.push(token);
    isEnd = tokenizer.endTokens.includes(token);
    const bytes = isEnd ? new Uint8Array() : bytesOf(tokenizer, token);
    const text = decoder.decode(bytes, { stream: !isEnd && tokens.length < limit });
    yield { token, text, isEnd, steered, choices };
  }
}
