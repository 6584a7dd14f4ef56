// edge-nsvm for browsers and Node. edge-nsvm.d.mts describes it. MIT licence.

const TASKS = ["classify", "locate", "anomaly"];
const STAGES = ["pyramid", "cells", "words", "histogram", "score", "decision"];
const WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]];
const MAX_SIDE = 65536;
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

export class Classifier {
  // The engine's memory holds, in this order: model, thresholds, picture, arena.
  #engine; #pictureAt; #arenaAt; #timeMs; #lapMs;

  static async load(bytes, { engine, ...options } = {}) {
    if (!ArrayBuffer.isView(bytes) && !(bytes instanceof ArrayBuffer)) {
      throw new TypeError("load takes the bytes of model.nsvm, as an ArrayBuffer or a Uint8Array");
    }
    engine ??= await compileEngine(options.kernels);
    const compiled = engine instanceof WebAssembly.Module ? engine : await WebAssembly.compile(engine);
    const classifier = new Classifier();
    const host = { exp: Math.exp, log: Math.log, lap: (stage) => classifier.#lap(STAGES[stage]) };
    classifier.#engine = (await WebAssembly.instantiate(compiled, { host })).exports;
    classifier.#open(new Uint8Array(bytes.buffer ?? bytes, bytes.byteOffset, bytes.byteLength), options);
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
    const engine = this.#engine;
    this.#run(image, corners);
    return {
      bins: this.#view(Uint32Array, engine.bins(), engine.bin_count()).slice(),
      values: this.#view(Float32Array, engine.bin_values(), engine.bin_count()).slice(),
    };
  }

  crop(zone) {
    const engine = this.#engine;
    // The view turns, mirrors and crops the zone. Undo each, the last first.
    return WHOLE.map(([right, bottom]) => {
      let x = engine.edge(2 * right), y = engine.edge(1 + 2 * bottom);
      if (engine.flip()) x = 1 - x;
      for (let turn = 0; turn < engine.quarter_turns(); turn++) [x, y] = [y, 1 - x];
      const [u, v, w] = perspective(zone ?? WHOLE).map(([a, b, c]) => a * x + b * y + c);
      return [u / w, v / w];
    });
  }

  #open(model, { unknown = this.#engine.default_unknown(), thresholds = {}, kernels }) {
    const engine = this.#engine, modelAt = aligned(engine.heap());
    this.#view(Uint8Array, modelAt, model.length).set(model);
    this.#check(engine.open(modelAt, model.length));
    this.task = TASKS[engine.task()];
    this.classes = Object.freeze(
      Array.from({ length: engine.class_count() }, (_, c) => this.#text(engine.class_name(c))),
    );

    const sets = [];
    for (let name; (name = engine.kernels_name(sets.length));) sets.push(this.#text(name));
    this.kernels = kernels ?? sets[0];
    if (!sets.includes(this.kernels)) {
      throw new RangeError(`there are no kernels '${kernels}' here, only: ${sets.join(", ")}`);
    }
    const least = this.#view(Float64Array, aligned(modelAt + model.length), this.classes.length);
    for (const [name, threshold] of Object.entries(thresholds)) {
      const index = this.classes.findIndex((each) => each.normalize() === name.normalize());
      if (index < 0) throw new RangeError(`there is no class '${name}', only: ${this.classes.join(", ")}`);
      least[index] = requireRange(`the threshold of '${name}'`, threshold, 1);
    }
    requireRange("the share of photos called unknown", unknown, 0.5);
    engine.set_options(unknown, least.byteOffset, sets.indexOf(this.kernels));
    this.#pictureAt = aligned(least.byteOffset + least.byteLength);
  }

  #classify(image, corners, explain, copied) {
    const engine = this.#engine, classes = this.classes;
    this.#run(image, corners, copied);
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
    if (this.task === "locate") {
      result.objects = Array.from({ length: engine.object_count() }, (_, i) => ({
        label: classes[engine.object_label(i)],
        x: engine.object_x(i),
        y: engine.object_y(i),
        confidence: engine.object_confidence(i),
      }));
      result.counts = byClass(engine.count, classes.slice(0, -1));
    }
    if (this.task === "anomaly") result.anomaly = engine.anomaly();
    if (explain) result.evidence = this.#evidence(corners);
    return result;
  }

  #run(image, corners, copied = false) {
    const engine = this.#engine, startMs = performance.now(), zoned = corners != null;
    if (!copied) this.#copy(image);
    if (zoned) {
      if (corners.length !== 4 || !corners.every((point) => point?.length === 2)) {
        throw new TypeError("corners must be four pairs of numbers: [[x, y], [x, y], …]");
      }
      this.#view(Float32Array, engine.corners(), 8).set(corners.flat());
    }
    const size = engine.arena_size(zoned) >>> 0;
    this.#view(Uint8Array, this.#arenaAt, size);
    this.#timeMs = { total: 0 };
    this.#lapMs = performance.now();
    this.#check(engine.classify(zoned, this.#arenaAt, size));
    this.#timeMs.total = performance.now() - startMs;
  }

  #copy(image) {
    const { data, width, height } = image ?? {};
    if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= MAX_SIDE)) {
      throw new RangeError(`an image is {data, width, height}, with sides from 1 to ${MAX_SIDE}`);
    }
    const bytes = 4 * width * height;
    if (data?.BYTES_PER_ELEMENT !== 1 || data.length !== bytes) {
      throw new RangeError(`data must be ${bytes} bytes of RGBA for ${width}×${height} pixels, as in ImageData`);
    }
    this.#view(Uint8Array, this.#pictureAt, bytes).set(data);
    this.#engine.set_picture(this.#pictureAt, width, height);
    this.#arenaAt = this.#pictureAt + bytes;
  }

  #evidence(zone) {
    const engine = this.#engine, at = engine.explain(engine.nearest());
    const rows = engine.map_rows(), columns = engine.map_columns();
    return { values: this.#view(Float32Array, at, rows * columns).slice(), rows, columns, corners: this.crop(zone) };
  }

  #lap(stage) {
    const nowMs = performance.now();
    this.#timeMs[stage] = nowMs - this.#lapMs;
    this.#lapMs = nowMs;
  }

  /** Part of the engine's memory, which grows to hold it. Growing empties earlier views. */
  #view(Type, at, length) {
    const memory = this.#engine.memory;
    const lacking = (at >>> 0) + length * Type.BYTES_PER_ELEMENT - memory.buffer.byteLength;
    if (lacking > 0) memory.grow(Math.ceil(lacking / PAGE_BYTES));
    return new Type(memory.buffer, at >>> 0, length);
  }

  #text(at) {
    const bytes = new Uint8Array(this.#engine.memory.buffer, at);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  #check(status) {
    if (status) throw new Error(this.#text(this.#engine.status_text(status)));
  }
}
