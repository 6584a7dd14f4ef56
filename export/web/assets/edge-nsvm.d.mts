/** RGBA pixels, row after row, as in a canvas's `ImageData`. Alpha is ignored. */
export interface Image {
  data: Uint8Array | Uint8ClampedArray;
  width: number;
  height: number;
}

/** Four `[x, y]` shares of the image's width and height, clockwise from a zone's top left. */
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
  /** The part of the image, or of a zone in it, that the model looks at. */
  crop(corners?: Corners): Corners;
  /** The bins of words that are not empty. Only a classifying model has any. */
  histogram(image: Image, options?: { corners?: Corners }): { bins: Uint32Array; values: Float32Array };
}
