// One instance of tokenloom.wasm: what it imports, and how values cross into it and back.

const ERROR_BYTES = 1028;
const MESSAGE_OFFSET = 4;
const STATUS_NAMES = [
  "ok", "memory", "argument", "io", "format", "unsupported", "limit", "context", "network",
  "cancelled", "no_token", "invalid", "device",
];
const WASI_BAD_DESCRIPTOR = 8;
const WASI_NOT_IMPLEMENTED = 52;
const MOST_RANDOM_BYTES = 65536;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A failure that the library reported. The instance stays usable. */
export class TokenloomError extends Error {
  /**
   * @param {string} status a `tl_status`, such as "format"
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.name = "TokenloomError";
    this.status = status;
  }
}

/** @typedef {Uint8Array | Int32Array | Float32Array} Values */
/** @typedef {number | bigint | string | Values} Argument strings and arrays are copied in */

export class Runtime {
  /** @param {WebAssembly.Module} module */
  static async start(module) {
    const runtime = new Runtime();
    const { exports } = await WebAssembly.instantiate(module, runtime.imports(module));
    runtime.c = /** @type {any} */ (exports);
    runtime.memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    runtime.c._initialize();
    runtime.error = runtime.allocate(ERROR_BYTES);
    runtime.cells = runtime.allocate(8);
    return runtime;
  }

  constructor() {
    /** @type {Record<string, (...values: (number | bigint)[]) => any>} The C functions. */
    this.c = {};
    this.memory = new WebAssembly.Memory({ initial: 0 });
    /** @type {Map<string, Uint8Array>} The only files that the library can see. */
    this.files = new Map();
    this.error = 0;
    // Two words that calls write their results to.
    this.cells = 0;
  }

  /**
   * @param {WebAssembly.Module} module
   * @returns {WebAssembly.Imports}
   */
  imports(module) {
    const view = () => new DataView(this.memory.buffer);
    /** @type {Record<string, (...values: number[]) => number>} */
    const wasi = {
      clock_time_get: (clock, precision, out) => {
        const milliseconds = clock === 0 ? Date.now() : performance.now();
        view().setBigUint64(out >>> 0, BigInt(Math.round(milliseconds * 1e6)), true);
        return 0;
      },
      random_get: (out, size) => {
        for (let done = 0; done < size; done += MOST_RANDOM_BYTES) {
          const count = Math.min(size - done, MOST_RANDOM_BYTES);
          crypto.getRandomValues(this.bytes(out + done, count));
        }
        return 0;
      },
      environ_sizes_get: (count, size) => {
        view().setUint32(count >>> 0, 0, true);
        view().setUint32(size >>> 0, 0, true);
        return 0;
      },
      fd_prestat_get: () => WASI_BAD_DESCRIPTOR,
    };
    for (const { name } of WebAssembly.Module.imports(module)) {
      wasi[name] = wasi[name] || (() => WASI_NOT_IMPLEMENTED);
    }
    const file = (/** @type {number} */ path) => this.files.get(this.string(path));
    return {
      wasi_snapshot_preview1: wasi,
      tokenloom: {
        file_size: (/** @type {number} */ path) => BigInt((file(path) || { length: -1 }).length),
        file_copy: (/** @type {number} */ path, /** @type {number} */ to) => {
          new Uint8Array(this.memory.buffer).set(file(path) || [], to >>> 0);
        },
      },
    };
  }

  /**
   * A view that lasts until the memory next grows. Addresses from 2 GiB on arrive negative.
   * @param {number} address
   * @param {number} size
   */
  bytes(address, size) {
    return new Uint8Array(this.memory.buffer, address >>> 0, size);
  }

  /**
   * A copy, to make a typed array of.
   * @param {number} address
   * @param {number} size
   */
  copy(address, size) {
    return this.bytes(address, size).slice().buffer;
  }

  /**
   * @param {number} address
   * @param {number} [size] by default, up to the NUL
   */
  string(address, size) {
    const length = size === undefined ? this.c.strlen(address) : size;
    return decoder.decode(this.bytes(address, length));
  }

  /** @param {0 | 1} index */
  cell(index) {
    return new DataView(this.memory.buffer).getUint32((this.cells >>> 0) + 4 * index, true);
  }

  /**
   * @param {number} size
   * @returns {number}
   */
  allocate(size) {
    const address = size < 2 ** 31 ? this.c.malloc(size) : 0;
    if (address === 0) {
      throw new TokenloomError("memory", "out of memory");
    }
    return address;
  }

  /**
   * Lends `size` bytes to `use`.
   * @template T
   * @param {number} size
   * @param {(address: number) => T} use
   */
  borrow(size, use) {
    const address = this.allocate(size + 1);
    try {
      return use(address);
    } finally {
      this.c.free(address);
    }
  }

  /**
   * Calls a C function whose last argument is a `tl_error`, and throws if it fails.
   * @param {(...values: (number | bigint)[]) => number} target
   * @param {Argument[]} values
   */
  call(target, ...values) {
    /** @type {number[]} */
    const copies = [];
    const lower = (/** @type {Argument} */ value) => {
      if (typeof value === "number" || typeof value === "bigint") {
        return value;
      }
      const source = typeof value === "string" ? encoder.encode(value) : value;
      const address = this.allocate(source.byteLength + 1);
      copies.push(address);
      const copy = this.bytes(address, source.byteLength + 1);
      copy.set(new Uint8Array(source.buffer, source.byteOffset, source.byteLength));
      copy[source.byteLength] = 0;
      return address;
    };
    try {
      const status = target(...values.map(lower), this.error);
      if (status !== 0) {
        throw new TokenloomError(STATUS_NAMES[status], this.string(this.error + MESSAGE_OFFSET));
      }
    } finally {
      copies.forEach((address) => this.c.free(address));
    }
  }

  /**
   * The same where the first argument gets a word, which is returned.
   * @param {(...values: (number | bigint)[]) => number} target
   * @param {Argument[]} values
   */
  make(target, ...values) {
    this.bytes(this.cells, 8).fill(0);
    this.call(target, this.cells, ...values);
    return this.cell(0);
  }

  /**
   * Lends `use` a `tl_options` with these fields.
   * @template T
   * @param {object} fields
   * @param {(options: number) => T} use
   */
  withOptions(fields, use) {
    const options = this.make(this.c.tl_options_new);
    try {
      this.call(this.c.tl_options_set_json, options, ...sized("options", json("options", fields)));
      return use(options);
    } finally {
      this.c.tl_options_free(options);
    }
  }
}

/**
 * Text as the two arguments that C takes for it.
 * @param {string} name
 * @param {string} text
 */
export function sized(name, text) {
  if (typeof text !== "string") {
    throw new TokenloomError("argument", `${name} must be a string`);
  }
  const bytes = encoder.encode(text);
  return [bytes, bytes.length];
}

/**
 * JSON.stringify, except that a BigInt keeps its digits, a typed array is a list, and a number that
 * JSON lacks is refused and not made null.
 * @param {string} name
 * @param {unknown} value
 */
export function json(name, value) {
  const mark = `BigInt${Math.random()}:`;
  /** @type {(key: string, item: any) => unknown} */
  const replace = (key, item) => {
    if (typeof item === "number" && !Number.isFinite(item)) {
      throw new TypeError(`${key || "it"} must be a finite number, not ${item}`);
    }
    if (typeof item === "bigint") {
      return mark + item;
    }
    return ArrayBuffer.isView(item) ? Array.from(/** @type {Values} */ (item)) : item;
  };
  try {
    const text = JSON.stringify(value, replace) || "null";
    return text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
  } catch (error) {
    throw error instanceof TypeError
      ? new TokenloomError("argument", `${name}: ${error.message}`)
      : error;
  }
}

/**
 * C would silently round or wrap anything else.
 * @param {string} name
 * @param {number} value
 */
export function whole(name, value) {
  if (!Number.isInteger(value) || value < 0 || value >= 2 ** 31) {
    throw new TokenloomError("argument", `${name} must be an integer from 0 to 2^31 - 1`);
  }
  return value;
}

/**
 * Token ids as the two arguments that C takes for them.
 * @param {string} name
 * @param {ArrayLike<number>} tokens
 */
export function ids(name, tokens) {
  if (!tokens || typeof tokens !== "object" || !Number.isInteger(tokens.length)) {
    throw new TokenloomError("argument", `${name} must be a list of token ids`);
  }
  const array = Int32Array.from(Array.from(tokens, (id, index) => whole(`${name}[${index}]`, id)));
  return [array, array.length];
}

/** Owns an object of the library until `free`. */
export class Handle {
  /**
   * @param {Runtime} runtime
   * @param {number} address
   * @param {(address: number) => void} release
   * @param {Handle} [owner] which it cannot outlive, and which frees it if need be
   */
  constructor(runtime, address, release, owner) {
    this.runtime = runtime;
    this.c = runtime.c;
    this.held = address;
    this.release = release;
    this.owner = owner;
    /** @type {Set<Handle>} */
    this.dependants = new Set();
    if (owner) {
      owner.dependants.add(this);
    }
  }

  get address() {
    if (this.held === 0) {
      throw new TokenloomError("argument", `this ${this.constructor.name} has been freed`);
    }
    return this.held;
  }

  /** Frees it, and all that was made from it. A second call does nothing. */
  free() {
    this.dependants.forEach((dependant) => dependant.free());
    if (this.owner) {
      this.owner.dependants.delete(this);
    }
    if (this.held !== 0) {
      this.release(this.held);
      this.held = 0;
    }
  }
}
