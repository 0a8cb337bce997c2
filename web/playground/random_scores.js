// Stands in for a model: a small vocabulary, and seeded random scores for it.

const WORDS = `the a of and to in is for with on at by from blue red green small large old new warm
  quiet bright wool linen silk thread loom cup lamp chair table box book paper stone river harbour
  garden market street bridge north south morning evening Paris Lima Oslo Cairo Kyoto Utrecht
  Nairobi Quito order product quantity city shipping standard express title day seats name parts
  true false null alpha beta`.split(/\s+/);
const PIECES = `ing er ed ly tion es st re an en 10 12 20 25 50 00 19 99 <p> </p> <b> </b> <i> </i>`
  .split(" ");
const SIGNS = ['"]', "},", "],", "}]", "]}", '":', '{"', '["', ' "', " {", " [", " ("];
// These score high, or the numbers, brackets and strings of a random text would seldom end.
const STOPS = [",", ".", ")", "]", "}"];
const CLOSERS = ['",', '"}'];
const END = "<|endoftext|>";

const SPREAD = 7;
const LONE_LETTER_SCORE = -5;
const LONE_SIGN_SCORE = -6;
const RAW_BYTE_SCORE = -12;
const CLOSER_SCORE = 3;

/**
 * @param {number} byte
 * @returns {[string, number]}
 */
function byteToken(byte) {
  const character = String.fromCharCode(byte);
  if (byte < 32 || byte > 126) {
    return [`<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`, RAW_BYTE_SCORE];
  }
  return [character, /[a-z0-9 ,.]/i.test(character) ? LONE_LETTER_SCORE : LONE_SIGN_SCORE];
}

/** @type {(texts: string[], score: number) => [string, number][]} */
const scored = (texts, score) => texts.map((text) => [text, score]);

/** Each token with the mean of its scores. Every byte is one, so any guide can be spelt. */
const TOKENS = [...new Map([
  ...scored([END], 0),
  ...Array.from({ length: 256 }, (_, byte) => byteToken(byte)),
  ...scored([...WORDS, ...PIECES], -2),
  ...scored(WORDS.map((word) => ` ${word}`), 0),
  ...scored(SIGNS, -2),
  ...scored(STOPS, 0),
  ...scored(CLOSERS, CLOSER_SCORE),
])];

export const TOKENIZER_JSON = JSON.stringify({
  added_tokens: [{ id: 0, content: END, special: true }],
  decoder: { type: "Sequence", decoders: [{ type: "ByteFallback" }, { type: "Fuse" }] },
  model: { type: "Unigram", unk_id: 0, byte_fallback: true, vocab: TOKENS },
});

/**
 * Mixes 32 bits.
 * @param {number} value
 */
function mix(value) {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return (second ^ (second >>> 16)) >>> 0;
}

/**
 * They depend on the seed and the position alone, so both outputs meet the same ones.
 * @param {number} seed
 * @param {number} position
 */
export function randomScores(seed, position) {
  const row = mix(mix(seed + 1) + position);
  return Float32Array.from(TOKENS, ([, mean], token) => {
    const bits = mix(row + mix(token + 1));
    // The sum of two uniform numbers: a bell, without functions that browsers round differently.
    return mean + SPREAD * (((bits & 0xffff) + (bits >>> 16)) / 0xffff - 1);
  });
}
