// Runs the cases that test_module.py wrote, in Node or in a browser. `read` gives a file's bytes.
// They run on each SIMD kernel set that the runtime has, and on `more`.
import { Classifier } from "./edge-nsvm.mjs";

const crypto = globalThis.crypto ?? (await import("node:crypto")).webcrypto; // For Node 18.

export async function runCases(read, ...more) {
  const cases = JSON.parse(new TextDecoder().decode(await read("cases.json")));
  const pixels = await read("pixels"), found = {};
  const relaxed = (await Classifier.load(await read(cases[0].model))).kernels !== "simd128";
  for (const kernels of ["simd128", ...(relaxed ? ["relaxed16", "relaxed32"] : []), ...more]) {
    found[kernels] = [];
    for (const { model, images } of cases) {
      const classifier = await Classifier.load(await read(model), { kernels });
      for (const { start, width, height, corners } of images) {
        const image = { data: pixels.subarray(start, start + 4 * width * height), width, height };
        const { evidence, ...result } = classifier.classify(image, { corners, explain: true });
        const { bins, values } = classifier.histogram(image, { corners });
        const arrays = { bins, values, evidence: evidence.values };
        for (const [name, array] of Object.entries(arrays)) result[name] = await digest(array);
        found[classifier.kernels].push(result);
      }
    }
  }
  return JSON.stringify(found);
}

/** The bytes' SHA-256, in hexadecimal. */
async function digest(array) {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", array));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
