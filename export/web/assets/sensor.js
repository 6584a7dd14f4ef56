// The second half of edge-nsvm.mjs.

/** An export's models, zones, lines and numbers, from frame to frame. */
export class Sensor {
  #engine; #plan; #results; #explain;

  static async load(folder = new URL(".", import.meta.url), { saved = {}, ...options } = {}) {
    const file = (name) => read(new URL(name, new URL(folder, globalThis.location?.href)));
    const plan = JSON.parse(new TextDecoder().decode(await file("sensor.json")));
    const models = await Promise.all(plan.models.map(file)), sensor = new Sensor();
    sensor.#engine = await Engine.start(options, (zone, shown) => sensor.#report(zone, shown));
    sensor.#start(plan, models);
    sensor.#restore(saved);
    return sensor;
  }

  see(image, { timeMs = -1, explain } = {}) {
    const engine = this.#engine, calls = engine.calls, plan = this.#plan, startMs = performance.now();
    [this.#results, this.#explain] = [new Map(), explain];
    const arena = this.#take(image);
    engine.startTiming();
    engine.check(calls.sense(...arena, timeMs));
    const objects = new Map([...this.#results].map(([zone, result]) => [zone, result.objects?.values()]));
    for (let i = 0; i < calls.sighting_count(); i++) {
      const { value } = objects.get(calls.sighting_zone(i)).next(), id = calls.sighting_id(i) >>> 0;
      if (id) value.id = id;
    }
    const totals = this.#totals().values();
    return {
      view: engine.text(calls.view_name()),
      frame: this.#results.get(-1) ?? null,
      zones: plan.zones.map(({ name, corners }, index) => {
        const stayMs = timeMs < 0 ? -1 : calls.stay_ms(index), dwell = { dwell_s: Math.round(stayMs / 100) / 10 };
        return { zone: name, corners: this.#moved(corners), ...this.#results.get(index), ...(stayMs >= 0 && dwell) };
      }),
      lines: plan.lines.map(({ name, from, to }) => {
        const crossings = this.#counted().map((label) => [label, { in: totals.next().value, out: totals.next().value }]);
        [from, to] = this.#moved([from, to]);
        return { line: name, from, to, crossings: Object.fromEntries(crossings) };
      }),
      numbers: plan.numbers.map(({ name, unit }, index) => {
        const at = calls.number_text(index), text = at ? engine.text(at) : null;
        return { number: name, value: text && Number(text), text, unit };
      }),
      time_ms: performance.now() - startMs,
    };
  }

  acceptView(image, { asDrawn = false } = {}) {
    return Boolean(this.#engine.calls.accept_view(...this.#take(image), asDrawn));
  }

  get classes() {
    return [...new Set(this.#plan.classes.flat())];
  }

  save() {
    const calls = this.#engine.calls, plan = this.#plan, totals = this.#totals(), size = 2 * this.#counted().length;
    const reference = calls.accepted_reference();
    return {
      view: reference ? [plan.scene, btoa(String.fromCharCode(...this.#engine.view(Uint8Array, reference, calls.reference_size())))] : null,
      lines: plan.lines.map((line, i) => [this.#keyOf(line), [...totals.subarray(i * size, (i + 1) * size)]]),
      numbers: plan.numbers.map((number, i) => [this.#keyOf(number), [calls.number_digits(i), calls.number_trust(i)]]),
    };
  }

  resetTotals(line) {
    const size = 2 * this.#counted().length, index = this.#plan.lines.findIndex(({ name }) => name === line);
    if (index < 0) throw new RangeError(`there is no line '${line}'`);
    this.#totals().fill(0, index * size, (index + 1) * size);
  }

  /** Writes the structs of nsvm_sensor.h, whose fields all have 4 bytes but a number's `start`. */
  #start(plan, models) {
    const engine = this.#engine, words = (values) => engine.keep(Int32Array.from(values.flat(2)));
    const floats = (values) => [...new Int32Array(Float32Array.from(values.flat()).buffer)];
    const zones = plan.zones.map(({ model, quad, corners, counts }) => (
      [0, model, floats(quad), counts ? corners.length : 0, words(floats(corners))]
    ));
    const numbers = plan.numbers.map(({ start, decimals, increasing, rate, zones: places }) => [
      [...new Int32Array(BigInt64Array.of(BigInt(start)).buffer)], 0, 0, decimals,
      places.length, increasing, floats([rate]), Array.from({ length: 12 }, (_, i) => places[i] ?? 0),
    ]);
    const at = words([
      models.length, zones.length, plan.lines.length, numbers.length,
      words(models.map((bytes) => [engine.keep(new Uint8Array(bytes)), bytes.byteLength])),
      words(zones), words(plan.lines.map(({ from, to }) => [0, floats([from, to])])), words(numbers),
      plan.reference ? engine.keep(fromBase64(plan.reference)) : 0,
      plan.whole_model, plan.tracked_model, plan.max_objects, plan.placed,
    ]);
    const size = plan.state_bytes, memory = engine.keep(new Uint8Array(size));
    engine.check(engine.calls.start_sensor(at, memory, size));
    this.#plan = plan;
  }

  /** What was saved is taken up only by a reading, or a scene, that is still the same. */
  #restore({ view, lines, numbers }) {
    const calls = this.#engine.calls, plan = this.#plan, reference = view?.[0] === plan.scene && calls.accept_stored();
    if (reference) this.#engine.view(Uint8Array, reference, calls.reference_size()).set(fromBase64(view[1]));
    plan.lines.forEach((line, i) => {
      this.#totals().set(new Map(lines).get(this.#keyOf(line)) ?? [], 2 * i * this.#counted().length);
    });
    plan.numbers.forEach((number, i) => calls.set_number(i, ...new Map(numbers).get(this.#keyOf(number)) ?? [-1, 0]));
  }

  #keyOf({ name, zones, decimals, start }) {
    return JSON.stringify([name, zones ? [zones.length, decimals, start] : this.#counted()]);
  }

  #counted() {
    return this.#plan.classes[this.#plan.tracked_model]?.slice(0, -1) ?? [];
  }

  #totals() {
    return this.#engine.view(Uint32Array, this.#engine.calls.totals(), 2 * this.#counted().length * this.#plan.lines.length);
  }

  /** Copies the image in, and gives an arena for it. */
  #take(image) {
    this.#engine.copy(image);
    return this.#engine.arena(this.#engine.calls.ample_arena());
  }

  #moved(points) {
    const engine = this.#engine, point = engine.view(Float32Array, engine.calls.corners(), 2);
    return points.map((each) => (point.set(each), engine.calls.move_point(), [...point]));
  }

  #report(index, shown) {
    const engine = this.#engine, plan = this.#plan, zone = plan.zones[index];
    let crop = engine.crop(zone?.quad);
    if (zone || String(crop.map(String).sort()) !== String(WHOLE.map(String).sort())) crop = this.#moved(crop);
    const result = shown ? engine.result(plan.classes[zone?.model ?? 0], this.#explain && crop) : { label: null, unknown: true };
    this.#results.set(index, { ...result, crop });
    engine.startTiming();
  }
}

const fromBase64 = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
