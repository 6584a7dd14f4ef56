// What every page draws over its picture. The exported page inlines this file, so it imports nothing.
// A `pen` is a canvas's context with `toScreen`, from a point in shares of the frame to CSS pixels.

const COLOURS = ["#3b76e0", "#e58a1f", "#17a08b", "#c457b4", "#7d68e0", "#d9534f", "#8a9a22", "#2aa3cf", "#a6754b"];
export const classColour = (index) => COLOURS[index % COLOURS.length];

export const VIEW_NOTICES = {
  moved: "The camera has moved. The zones and the crop follow the scene.",
  lost: "The view is lost: the camera is covered or turned away. There is no verdict.",
  frozen: "The picture is frozen: the camera repeats one frame. There is no verdict.",
};

export const middleOf = (corners) => [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);

// Of any polygon: a ray from a point inside crosses an odd number of its sides.
export function contains(corners, [x, y]) {
  return corners.filter(([ax, ay], index) => {
    const [bx, by] = corners[(index + 1) % corners.length];
    return ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  }).length % 2 === 1;
}

// Without a colour they are dashed and clear, as no class is.
export function paintZones(pen, outlines, colour, { fill = 0.3, width = 1.5 } = {}) {
  pen.save();
  Object.assign(pen, { fillStyle: colour, lineJoin: "round" });
  for (const corners of outlines) {
    pen.beginPath();
    corners.forEach((corner) => pen.lineTo(...pen.toScreen(corner)));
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
  pen.arc(...pen.toScreen(point), radiusPx, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

// Its arrow points the way that counts as "in": to the right of someone who walks from `from` to `to`.
export function paintLine(pen, from, to, caption = "", colour = "#ffd23f") {
  const middle = middleOf([from, to]), [x, y] = pen.toScreen(middle);
  const [[fromX, fromY], [toX, toY]] = [from, to].map((end) => pen.toScreen(end));
  const length = Math.hypot(toX - fromX, toY - fromY) || 1, along = [(toX - fromX) / length, (toY - fromY) / length];
  // A page may show the frame mirrored.
  const [rightX, rightY] = pen.toScreen([middle[0] - (to[1] - from[1]), middle[1] + (to[0] - from[0])]);
  const side = Math.sign(along[0] * (rightY - y) - along[1] * (rightX - x));
  const at = (ahead, inward) => [x + ahead * along[0] - side * inward * along[1], y + ahead * along[1] + side * inward * along[0]];
  pen.beginPath();
  for (const [first, ...rest] of [[[fromX, fromY], [toX, toY]], [at(0, 0), at(0, 20)], [at(-6, 13), at(0, 20), at(6, 13)]]) {
    pen.moveTo(...first);
    rest.forEach((place) => pen.lineTo(...place));
  }
  Object.assign(pen, { strokeStyle: "#0009", lineWidth: 4.5, lineJoin: "round" }).stroke();
  Object.assign(pen, { strokeStyle: colour, lineWidth: 2.5 }).stroke();
  paintText(pen, at(0, -14), caption);
}

// Only where it fits, in smaller letters if need be, unless it is wanted `always`.
export function paintCaption(pen, corners, text, always = false) {
  const xs = corners.map((corner) => pen.toScreen(corner)[0]);
  pen.font = fontOf(12);
  const sizePx = always ? 12 : Math.min(12, (12 * 0.8 * (Math.max(...xs) - Math.min(...xs))) / pen.measureText(text).width);
  if (sizePx >= 8) paintText(pen, pen.toScreen(middleOf(corners)), text, sizePx);
}

const fontOf = (sizePx) => `600 ${sizePx}px system-ui`;

function paintText(pen, place, text, sizePx = 12) {
  Object.assign(pen, { font: fontOf(sizePx), textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000b", lineWidth: sizePx / 4 });
  pen.strokeText(text, ...place);
  pen.fillText(text, ...place);
}
