// Drawing zones and points over the picture, and finding the zone at a tap.

import { distance, toScreen } from "./stage.js";

export const FINGER_PX = 22;

export const middleOf = (corners) => [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);

// Corners run clockwise, so the inside is to the right of every side.
export function contains(corners, [x, y]) {
  return corners.every(([ax, ay], index) => {
    const [bx, by] = corners[(index + 1) % corners.length];
    return (bx - ax) * (y - ay) >= (by - ay) * (x - ax);
  });
}

// The index of the nearest of `points` within `reachPx` on the screen, or -1.
export function nearest(points, point, reachPx = FINGER_PX) {
  const gaps = points.map((each) => distance(toScreen(each), toScreen(point)));
  const least = Math.min(...gaps);
  return least <= reachPx ? gaps.indexOf(least) : -1;
}

// Where zones overlap, the one whose middle is nearest. `reachPx` forgives a miss of a small one.
export function zoneAt(zones, point, reachPx = FINGER_PX / 2) {
  const under = zones.filter(({ corners }) => contains(corners, point));
  const [among, reach] = under.length ? [under, Infinity] : [zones, reachPx];
  return among[nearest(among.map(({ corners }) => middleOf(corners)), point, reach)];
}

// Without a colour they are dashed and clear, as no class is.
export function paintZones(pen, outlines, colour, { fill = 0.3, width = 1.5 } = {}) {
  pen.save();
  Object.assign(pen, { fillStyle: colour, lineJoin: "round" });
  for (const corners of outlines) {
    pen.beginPath();
    corners.forEach((corner) => pen.lineTo(...toScreen(corner)));
    pen.closePath();
    pen.globalAlpha = colour ? fill : 0;
    pen.fill();
    // A dark edge shows a light line on snow or sunlit concrete.
    pen.setLineDash([]);
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "#0006", lineWidth: width + 1.2 }).stroke();
    pen.setLineDash(colour ? [] : [3, 3]);
    Object.assign(pen, { strokeStyle: colour ?? "#fff", lineWidth: width }).stroke();
  }
  pen.restore();
}

export function paintPoint(pen, point, colour, radiusPx = 5) {
  Object.assign(pen, { fillStyle: colour, strokeStyle: "#fff", lineWidth: 2 });
  pen.beginPath();
  pen.arc(...toScreen(point), radiusPx, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

// Only where it fits.
export function paintCaption(pen, corners, text) {
  const xs = corners.map((corner) => toScreen(corner)[0]);
  const room = Math.max(...xs) - Math.min(...xs);
  if (room < 30) return;
  Object.assign(pen, { font: "600 12px system-ui", textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  if (pen.measureText(text).width > 0.75 * room) return;
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000b", lineWidth: 3 });
  const place = toScreen(middleOf(corners));
  pen.strokeText(text, ...place);
  pen.fillText(text, ...place);
}
