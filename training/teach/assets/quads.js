// Geometry of four corners, which run clockwise.

import { middleOf } from "./marks.js";
import { distance, toScreen } from "./stage.js";

export function box(a, b) {
  const [[left, top], [right, bottom]] = [Math.min, Math.max].map((pick) => [pick(a[0], b[0]), pick(a[1], b[1])]);
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

// From the top left, in whatever order they were tapped.
export function clockwise(points) {
  const [x, y] = middleOf(points);
  const angle = (point) => Math.atan2(point[1] - y, point[0] - x);
  const ring = points.toSorted((a, b) => angle(a) - angle(b));
  // The top is the side that points most nearly to the right.
  const heading = ring.map((corner, index) => {
    const [from, to] = [corner, ring[(index + 1) % 4]].map(toScreen);
    return (to[0] - from[0]) / (distance(from, to) || 1);
  });
  const first = heading.indexOf(Math.max(...heading));
  return ring.map((_, index) => ring[(first + index) % 4]);
}

export function isWide(corners) {
  const [a, b, c, d] = corners.map(toScreen);
  return distance(a, b) + distance(d, c) >= distance(a, d) + distance(b, c);
}

// The perspective map from the unit square, so that equal bays shrink with distance.
function projection([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const [sumX, sumY] = [x0 - x1 + x2 - x3, y0 - y1 + y2 - y3];
  const area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (sumX * (y3 - y2) - (x3 - x2) * sumY) / area;
  const h = ((x1 - x2) * sumY - sumX * (y1 - y2)) / area;
  const along = (first, second, last, u, v) =>
    (first + (second - first + g * second) * u + (last - first + h * last) * v) / (g * u + h * v + 1);
  return (u, v) => [along(x0, x1, x3, u, v), along(y0, y1, y3, u, v)];
}

// Side by side if `across`, or else one under another.
export function split(corners, count, across) {
  const at = projection(corners);
  return Array.from({ length: count }, (_, index) => {
    const [from, to] = [index / count, (index + 1) / count];
    return across ? [at(from, 0), at(to, 0), at(to, 1), at(from, 1)] : [at(0, from), at(1, from), at(1, to), at(0, to)];
  });
}
