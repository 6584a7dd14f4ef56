// edge-nsvm for browsers and Node. edge-nsvm.d.mts describes it. MIT licence.

const TASKS = ["classify", "locate", "anomaly"];
const STAGES = ["pyramid", "cells", "words", "histogram", "score", "decision"];
const WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]];
const MAX_SIDE = 65536, MAX_CORNERS = 128;
const PAGE_BYTES = 65536;
const BITSELECT = [82], RELAXED_DOT = [147, 2]; // An opcode of SIMD, and one of relaxed SIMD.

/** Whether this runtime takes a function that gives three zero vectors to one instruction. */
function knows(opcode) {
  const zeros = [65, 0, 253, 15];
  const body = [0, ...zeros, ...zeros, ...zeros, 253, ...opcode, 11];
  const head = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0];
  const code = [10, body.length + 2, 1, body.length, ...body];
  return globalThis.WebAssembly?.validate(new Uint8Array([...head, ...code]));
}

const engines = new Map();
const digests = new Map(); // By URL. The page fills it, so that it never mixes the files of two exports.

/** Compiled once, for all classifiers. It is read as bytes, so its MIME type does not matter. */
function compileEngine(kernels) {
  if (!knows(BITSELECT)) {
    throw new Error("this browser lacks WebAssembly SIMD. Update it, or turn off Lockdown Mode");
  }
  const url = kernels !== "simd128" && knows(RELAXED_DOT)
    ? new URL("./edge-nsvm-relaxed.wasm", import.meta.url)
    : new URL("./edge-nsvm.wasm", import.meta.url);
  if (!engines.has(url.href)) {
    const compiled = read(url).then((bytes) => WebAssembly.compile(bytes));
    engines.set(url.href, compiled);
    compiled.catch(() => engines.delete(url.href));
  }
  return engines.get(url.href);
}

async function read(url) {
  if (url.protocol === "file:" && globalThis.process?.versions?.node) {
    const files = "node:fs/promises"; // In a variable, so that bundlers leave it alone.
    return (await import(/* webpackIgnore: true */ /* @vite-ignore */ files)).readFile(url);
  }
  const response = await fetch(url, { cache: "no-cache", integrity: digests.get(url.href) }).catch(() => {
    throw new Error(`${url}: cannot read: it is missing, damaged, or of another export`);
  });
  if (!response.ok) throw new Error(`${url}: cannot read: HTTP status ${response.status}`);
  return response.arrayBuffer();
}

function requireRange(what, value, most) {
  if (typeof value !== "number" || !(value >= 0 && value <= most)) {
    throw new RangeError(`${what} must be from 0 to ${most}, not ${value}`);
  }
  return value;
}

/** The perspective map from the unit square to `corners`, as the rows of a 3 × 3 matrix. */
function perspective([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const skewX = x0 - x1 + x2 - x3, skewY = y0 - y1 + y2 - y3;
  const area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (skewX * (y3 - y2) - (x3 - x2) * skewY) / area;
  const h = ((x1 - x2) * skewY - skewX * (y1 - y2)) / area;
  return [[x1 - x0 + g * x1, x3 - x0 + h * x3, x0], [y1 - y0 + g * y1, y3 - y0 + h * y3, y0], [g, h, 1]];
}

const aligned = (offset) => Math.ceil(offset / 64) * 64;

/** An instance of the engine. Its memory holds what it was given to keep, a picture, and an arena. */
class Engine {
  #freeAt; #arenaAt; #timeMs; #startMs; #lapMs;

  static async start({ engine, kernels }, report = () => {}) {
    engine ??= await compileEngine(kernels);
    const compiled = engine instanceof WebAssembly.Module ? engine : await WebAssembly.compile(engine);
    const started = new Engine();
    const host = { exp: Math.exp, log: Math.log, lap: (stage) => started.#lap(STAGES[stage]), report };
    started.calls = (await WebAssembly.instantiate(compiled, { host })).exports;
    started.#freeAt = aligned(started.calls.heap());
    return started;
  }

  keep({ buffer, byteOffset, byteLength }) {
    const at = this.#freeAt;
    this.view(Uint8Array, at, byteLength).set(new Uint8Array(buffer, byteOffset, byteLength));
    this.#freeAt = aligned(at + byteLength);
    return at;
  }

  copy(image) {
    const { data, width, height } = image ?? {};
    if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= MAX_SIDE)) {
      throw new RangeError(`an image is {data, width, height}, with sides from 1 to ${MAX_SIDE}`);
    }
    const bytes = 4 * width * height;
    if (data?.BYTES_PER_ELEMENT !== 1 || data.length !== bytes) {
      throw new RangeError(`data must be ${bytes} bytes of RGBA for ${width}×${height} pixels, as in ImageData`);
    }
    this.view(Uint8Array, this.#freeAt, bytes).set(data);
    this.calls.set_picture(this.#freeAt, width, height);
    this.#arenaAt = this.#freeAt + bytes;
  }

  arena(size) {
    this.view(Uint8Array, this.#arenaAt, size >>> 0);
    return [this.#arenaAt, size];
  }

  startTiming() {
    this.#timeMs = { total: 0 };
    this.#startMs = this.#lapMs = performance.now();
  }

  /** The last one, with its evidence where the corners of that are given. */
  result(classes, corners) {
    const engine = this.calls, task = TASKS[engine.task()];
    this.#timeMs.total = performance.now() - this.#startMs;
    // fromEntries makes even a class named __proto__ an ordinary key.
    const byClass = (read, names = classes) => Object.fromEntries(names.map((name, c) => [name, read(c)]));
    const result = {
      label: classes[engine.label()] ?? null,
      unknown: engine.label() < 0,
      nearest: classes[engine.nearest()],
      confidence: engine.confidence(),
      scores: byClass(engine.score),
      probabilities: byClass(engine.probability),
      time_ms: this.#timeMs,
    };
    if (task === "locate") {
      result.objects = Array.from({ length: engine.object_count() }, (_, i) => ({
        label: classes[engine.object_label(i)],
        x: engine.object_x(i),
        y: engine.object_y(i),
        confidence: engine.object_confidence(i),
      }));
      result.counts = byClass(engine.count, classes.slice(0, -1));
    }
    if (task === "anomaly") result.anomaly = engine.anomaly();
    if (corners) {
      const at = engine.explain(engine.nearest()), rows = engine.map_rows(), columns = engine.map_columns();
      result.evidence = { values: this.view(Float32Array, at, rows * columns).slice(), rows, columns, corners };
    }
    return result;
  }

  crop(zone) {
    const engine = this.calls;
    // The view turns, mirrors and crops the zone. Undo each, the last first.
    return WHOLE.map(([right, bottom]) => {
      let x = engine.edge(2 * right), y = engine.edge(1 + 2 * bottom);
      if (engine.flip()) x = 1 - x;
      for (let turn = 0; turn < engine.quarter_turns(); turn++) [x, y] = [y, 1 - x];
      const [u, v, w] = perspective(zone ?? WHOLE).map(([a, b, c]) => a * x + b * y + c);
      return [u / w, v / w];
    });
  }

  #lap(stage) {
    const nowMs = performance.now();
    this.#timeMs[stage] = nowMs - this.#lapMs;
    this.#lapMs = nowMs;
  }

  /** Part of the engine's memory, which grows to hold it. Growing empties earlier views. */
  view(Type, at, length) {
    const memory = this.calls.memory;
    const lacking = (at >>> 0) + length * Type.BYTES_PER_ELEMENT - memory.buffer.byteLength;
    if (lacking > 0) memory.grow(Math.ceil(lacking / PAGE_BYTES));
    return new Type(memory.buffer, at >>> 0, length);
  }

  text(at) {
    const bytes = new Uint8Array(this.calls.memory.buffer, at);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  check(status) {
    if (status) throw new Error(this.text(this.calls.status_text(status)));
  }
}

export class Classifier {
  #engine;

  static async load(bytes, options = {}) {
    if (!ArrayBuffer.isView(bytes) && !(bytes instanceof ArrayBuffer)) {
      throw new TypeError("load takes the bytes of model.nsvm, as an ArrayBuffer or a Uint8Array");
    }
    const classifier = new Classifier();
    classifier.#engine = await Engine.start(options);
    classifier.#open(ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes), options);
    return classifier;
  }

  classify(image, { corners, explain } = {}) {
    return this.#classify(image, corners, explain);
  }

  classifyZones(image, zones, { explain } = {}) {
    return zones.map(({ name, corners }, index) => (
      { zone: name, ...this.#classify(image, corners, explain, index > 0) }
    ));
  }

  histogram(image, { corners } = {}) {
    const engine = this.#engine, calls = engine.calls;
    this.#classify(image, corners);
    return {
      bins: engine.view(Uint32Array, calls.bins(), calls.bin_count()).slice(),
      values: engine.view(Float32Array, calls.bin_values(), calls.bin_count()).slice(),
    };
  }

  #open(model, { unknown = this.#engine.calls.default_unknown(), thresholds = {}, kernels }) {
    const engine = this.#engine, calls = engine.calls;
    engine.check(calls.open(engine.keep(model), model.byteLength));
    this.task = TASKS[calls.task()];
    this.classes = Object.freeze(Array.from({ length: calls.class_count() }, (_, c) => engine.text(calls.class_name(c))));

    const sets = [];
    for (let name; (name = calls.kernels_name(sets.length));) sets.push(engine.text(name));
    this.kernels = kernels ?? sets[0];
    if (!sets.includes(this.kernels)) {
      throw new RangeError(`there are no kernels '${kernels}' here, only: ${sets.join(", ")}`);
    }
    const least = new Float64Array(this.classes.length);
    for (const [name, threshold] of Object.entries(thresholds)) {
      const index = this.classes.findIndex((each) => each.normalize() === name.normalize());
      if (index < 0) throw new RangeError(`there is no class '${name}', only: ${this.classes.join(", ")}`);
      least[index] = requireRange(`the threshold of '${name}'`, threshold, 1) || 1e-9; // To the engine, 0 is none.
    }
    requireRange("the share of photos called unknown", unknown, 0.5);
    calls.set_options(unknown, engine.keep(least), sets.indexOf(this.kernels));
  }

  /** `again`, the image is that of the last call, whose objects may serve this zone too. */
  #classify(image, corners, explain, again = false) {
    const engine = this.#engine, calls = engine.calls, count = corners == null ? 0 : corners.length;
    engine.startTiming();
    if (!again) engine.copy(image);
    let quad;
    if (corners != null) {
      const fits = this.task === "locate" ? count >= 3 && count <= MAX_CORNERS : count === 4;
      if (!fits || !corners.every((point) => point?.length === 2)) {
        throw new TypeError(`corners must be four pairs of numbers, or for counting 3 to ${MAX_CORNERS}: [[x, y], [x, y], …]`);
      }
      engine.view(Float32Array, calls.corners(), 2 * count).set(corners.flat());
      const sides = engine.view(Float32Array, calls.enter_zone(count), 8);
      quad = WHOLE.map((_, i) => [sides[2 * i], sides[2 * i + 1]]);
    }
    if (!(again && count && calls.recount(count))) {
      engine.check(calls.classify(count, ...engine.arena(calls.arena_size(count))));
      if (count) calls.recount(count);
    }
    return engine.result(this.classes, explain && engine.crop(quad));
  }
}
