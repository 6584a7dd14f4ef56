// The evidence as colours over the picture.

// Orange and blue: a pair that most colour-blind people can tell apart.
const FOR = [255, 110, 0], AGAINST = [20, 130, 255], OPACITY = 0.55;
const HEAT_PIXELS = 320 * 240;

function resize(canvas, width, height) {
  [width, height] = [width, height].map((side) => Math.max(1, Math.round(side)));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** The inverse of a 3 × 3 matrix, up to a factor. */
function adjugate(m) {
  const at = (row, column) => m[row % 3][column % 3];
  return m.map((_, r) => m.map((_, c) => at(c + 1, r + 1) * at(c + 2, r + 2) - at(c + 1, r + 2) * at(c + 2, r + 1)));
}

/** A high quantile, so that one outlying square does not wash out the rest. */
function scaleOf(values) {
  const sizes = values.map(Math.abs).sort();
  return sizes[Math.floor(0.98 * sizes.length)] || sizes.at(-1) || 1;
}

function paintEvidence({ data, width, height }, { values, rows, columns, corners }) {
  const [[a, b, c], [d, e, f], [g, h, i]] = adjugate(perspective(corners)), scale = scaleOf(values);
  const [[left, right], [top, bottom]] = [width, height].map((side, axis) => {
    const places = corners.map((corner) => corner[axis] * side);
    return [Math.max(0, Math.floor(Math.min(...places))), Math.min(side, Math.max(...places))];
  });
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const s = (x + 0.5) / width, t = (y + 0.5) / height, w = g * s + h * t + i;
      const u = (a * s + b * t + c) / w, v = (d * s + e * t + f) / w;
      if (!(u >= 0 && u < 1 && v >= 0 && v < 1)) continue;
      const heat = values[Math.floor(v * rows) * columns + Math.floor(u * columns)] / scale;
      const colour = heat > 0 ? FOR : AGAINST, at = 4 * (y * width + x);
      for (let channel = 0; channel < 3; channel++) data[at + channel] = colour[channel];
      data[at + 3] = 255 * OPACITY * Math.min(1, Math.abs(heat));
    }
  }
}

function drawHeat(canvas, aspect, results) {
  resize(canvas, Math.sqrt(HEAT_PIXELS * aspect), Math.sqrt(HEAT_PIXELS / aspect));
  const pixels = new ImageData(canvas.width, canvas.height);
  for (const result of results) if (result.evidence) paintEvidence(pixels, result.evidence);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
}
