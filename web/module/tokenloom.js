// tokenloom for JavaScript. After `load`, every call is synchronous, so run models in a worker.
import { Sampler, Tokenizer, Validator } from "./guide.js";
import { Model } from "./model.js";
import { Runtime, json, sized } from "./runtime.js";

export { TokenloomError } from "./runtime.js";

/** One instance of the library, with memory of its own. */
export class Tokenloom {
  /** @param {Runtime} runtime */
  constructor(runtime) {
    this.runtime = runtime;
    this.version = runtime.string(runtime.c.tl_version());
  }

  /** @param {string} text of a `tokenizer.json`, or of a known tiktoken rank file */
  tokenizer(text) {
    const { runtime } = this;
    const address = runtime.make(runtime.c.tl_tokenizer_from_text, ...sized("text", text), 0);
    return new Tokenizer(runtime, address);
  }

  /**
   * @param {Uint8Array | ArrayBuffer} bytes of a GGUF file, which are not kept
   * @param {{name?: string, [option: string]: unknown}} options of the model and its engine;
   *   `name` is what messages call the file
   */
  model(bytes, { name = "model.gguf", ...options } = {}) {
    const view = bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes);
    return new Model(this.runtime, name, view, options);
  }

  /**
   * @param {number} size of a row of logits
   * @param {import("./guide.js").Sampling} [sampling]
   */
  sampler(size, sampling = {}) {
    return new Sampler(this.runtime, size, sampling);
  }

  /** @param {string | object | boolean} schema or its text */
  validator(schema) {
    const { runtime } = this;
    const text = typeof schema === "string" ? schema : json("schema", schema);
    const address = runtime.make(runtime.c.tl_validator_new, ...sized("schema", text), 0);
    return new Validator(runtime, address, runtime.c.tl_validator_free);
  }
}

/** @param {string | URL | BufferSource} source the address of `tokenloom.wasm`, or its bytes */
export async function load(source) {
  let bytes = source;
  if (typeof bytes === "string" || bytes instanceof URL) {
    const response = await fetch(bytes);
    if (!response.ok) {
      throw new Error(`${response.url}: HTTP status ${response.status}`);
    }
    bytes = await response.arrayBuffer();
  }
  return new Tokenloom(await Runtime.start(await WebAssembly.compile(bytes)));
}
