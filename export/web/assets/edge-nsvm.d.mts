/** RGBA pixels, row after row, as in a canvas's `ImageData`. Alpha is ignored. */
export interface Image {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** Four `[x, y]` shares of the image's width and height, clockwise from a zone's top left.
 *  A model that counts takes any polygon. */
export type Corners = readonly (readonly number[])[];

/** An entry of zones.json. */
export interface Zone {
  name: string;
  corners: Corners;
  /** The file of the model that is meant for this zone. */
  model?: string;
}

export interface Detection {
  label: string;
  /** The object's centre, as shares of the whole image, whatever the zone and the model's view. */
  x: number;
  y: number;
  confidence: number;
  /** Its track, among the frames of a `Sensor`. */
  id?: number;
}

/** Equal squares, row after row: positive where they speak for `nearest`, negative against. */
export interface Evidence {
  values: Float32Array;
  rows: number;
  columns: number;
  /** Where the map's top left, top right, bottom right and bottom left lie in the image. */
  corners: Corners;
}

/** The keys mean what they do in `edge-nsvm run --json`. */
export interface Result {
  /** The class, or null where the image is unlike anything taught. */
  label: string | null;
  unknown: boolean;
  /** The class with the highest score, even for an unknown image. */
  nearest: string;
  /** The calibrated probability of `nearest`. */
  confidence: number;
  scores: Record<string, number>;
  probabilities: Record<string, number>;
  /** `total`, and a key for each stage that ran. Browsers round their clocks to 0.1 or 1 ms. */
  time_ms: { total: number; [stage: string]: number };
  /** From a locating model: what it found, the most confident first, and the number by class. */
  objects?: Detection[];
  counts?: Record<string, number>;
  /** From an anomaly model. Above 1, the image is anomalous. */
  anomaly?: number;
  /** Where `explain` was asked for. */
  evidence?: Evidence;
}

export interface LoadOptions {
  /** The share of photos of taught classes that may be called unknown, from 0 to 0.5. */
  unknown?: number;
  /** By class, the least confidence at which it is the label. */
  thresholds?: Record<string, number>;
  /** Forces an instruction set. All give the same results. */
  kernels?: "relaxed16" | "relaxed32" | "simd128" | "c";
  /** The bytes or `WebAssembly.Module` of edge-nsvm.wasm, where it is not beside this module. */
  engine?: ArrayBuffer | ArrayBufferView | object;
}

/** A loaded model with its memory, which is freed when the object is. */
export class Classifier {
  private constructor();
  /** `bytes` are those of model.nsvm. They are copied. */
  static load(bytes: ArrayBuffer | ArrayBufferView, options?: LoadOptions): Promise<Classifier>;
  readonly classes: readonly string[];
  readonly task: "classify" | "locate" | "anomaly";
  readonly kernels: string;
  /** With `corners`, that zone is straightened first, and the model's view applies to it. */
  classify(image: Image, options?: { corners?: Corners; explain?: boolean }): Result;
  /** This model's result for each zone. The image is copied only once. */
  classifyZones(
    image: Image, zones: readonly Zone[], options?: { explain?: boolean },
  ): (Result & { zone: string })[];
  /** The bins of words that are not empty. Only a classifying model has any. */
  histogram(image: Image, options?: { corners?: Corners }): { bins: Uint32Array; values: Float32Array };
}

/** Only `label` and `unknown` are there while the view is lost or frozen, or the zone out of it. */
export type Sensed = Pick<Result, "label" | "unknown"> & Partial<Result> & {
  /** The part of the image that the model looks at. */
  crop: Corners;
};

/** Corners and ends are where they lie in this image, which may have moved. */
export interface Answer {
  view: "ok" | "moved" | "lost" | "frozen";
  /** For the whole image, unless there are zones and no lines. */
  frame: Sensed | null;
  zones: (Sensed & { zone: string; corners: Corners; dwell_s?: number })[];
  lines: { line: string; from: number[]; to: number[]; crossings: Record<string, { in: number; out: number }> }[];
  /** `text` is the value with all its decimals. */
  numbers: { number: string; value: number | null; text: string | null; unit: string }[];
  time_ms: number;
}

/** The whole export, as `edge-nsvm run` would run it on one camera. */
export class Sensor {
  private constructor();
  /** `folder` ends in a slash, and is this module's by default. `saved` is from `save`. */
  static load(folder?: URL | string, options?: { saved?: object; engine?: LoadOptions["engine"] }): Promise<Sensor>;
  readonly classes: string[];
  /** `timeMs` is a frame's time, from 0 up. Without it, the image is a photo that stands alone. */
  see(image: Image, options?: { timeMs?: number; explain?: boolean }): Answer;
  /** Zones stay where they now lie or, `asDrawn`, go back. False if the image shows too little. */
  acceptView(image: Image, options?: { asDrawn?: boolean }): boolean;
  resetTotals(line: string): void;
  /** The totals, the numbers and an accepted view, as a value that JSON can hold. */
  save(): object;
}
