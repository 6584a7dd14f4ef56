// The picture and the marks over it, with zooming, and the tool that taps and drags go to.
// A point is [x, y] in shares of the camera's unturned frame.

import { $, clamp } from "./dom.js";
import { contains, middleOf } from "./marks.js";

export const WHOLE = { crop: [0, 0, 1, 1], rotation: 0, flip: false };
export const FINGER_PX = 22;
const MOST_ZOOM = 12;
const SLOP_PX = 7;

const frame = $("frame");
const pointers = new Map();
let picture = null;
let view = WHOLE;
let zoom = 1;
let centre = [0.5, 0.5];
let sheet = { left: 0, top: 0, width: 1, height: 1 };
let tool = null;
let usualTool = {};
let drag = null;
let paintPending = false;

const active = () => tool ?? usualTool;
const quarterTurns = (point, count) => (count ? quarterTurns([1 - point[1], point[0]], count - 1) : point);
const mirrored = ([x, y]) => [view.flip ? 1 - x : x, y];
export const turned = (point) => mirrored(quarterTurns(point, view.rotation / 90));
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const isZoomed = () => zoom > 1;

export function toScreen(point) {
  const [x, y] = turned(point);
  return [sheet.left + x * sheet.width, sheet.top + y * sheet.height];
}

function toPoint([x, y]) {
  const shares = [(x - sheet.left) / sheet.width, (y - sheet.top) / sheet.height].map((share) => clamp(share, 0, 1));
  return quarterTurns(mirrored(shares), (4 - view.rotation / 90) % 4);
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

// A tool may have `paint(pen)`, `tap(point)` and `grab(point)`, which returns a drag or, to pan, nothing.
// A drag has `move(point)` and `end(completed)`.
export function setTool(next) {
  tool = next;
  arrange();
}

export function setUsualTool(next) {
  usualTool = next;
}

export function setView(next) {
  if (next === view) return;
  view = next;
  const [left, top, width, height] = view.crop.map((share) => `${100 * share}%`);
  Object.assign($("crop").style, { left, top, width, height });
  $("crop").hidden = view.crop[2] === 1 && view.crop[3] === 1;
  drawPicture();
}

export function setPicture(next) {
  picture?.close();
  picture = next;
  drawPicture();
}

function drawPicture() {
  if (!picture) return;
  const canvas = $("picture");
  const size = [picture.width, picture.height];
  [canvas.width, canvas.height] = view.rotation % 180 ? size.reverse() : size;
  frame.style.setProperty("--aspect", canvas.width / canvas.height);
  const pen = canvas.getContext("2d");
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(view.flip ? -1 : 1, 1);
  pen.rotate((view.rotation * Math.PI) / 180);
  pen.drawImage(picture, -picture.width / 2, -picture.height / 2);
  arrange();
}

function arrange() {
  const { width: across, height: down } = frame.getBoundingClientRect();
  const scale = zoom * Math.min(across / $("picture").width, down / $("picture").height);
  if (!scale) return;
  const [width, height] = [scale * $("picture").width, scale * $("picture").height];
  const start = (room, size, share) => (size < room ? (room - size) / 2 : clamp(room / 2 - share * size, room - size, 0));
  sheet = { left: start(across, width, centre[0]), top: start(down, height, centre[1]), width, height };
  centre = [(across / 2 - sheet.left) / width, (down / 2 - sheet.top) / height];
  for (const [side, px] of Object.entries(sheet)) $("sheet").style[side] = `${px}px`;
  frame.classList.toggle("grabbing", tool !== null || isZoomed());
  $("zoom").hidden = !isZoomed() && !active().wantsZoom?.();
  repaint();
}

export function repaint() {
  if (paintPending) return;
  paintPending = true;
  requestAnimationFrame(() => {
    paintPending = false;
    const canvas = $("marks");
    [canvas.width, canvas.height] = [frame.clientWidth, frame.clientHeight].map((px) => px * devicePixelRatio);
    const pen = Object.assign(canvas.getContext("2d"), { toScreen });
    pen.scale(devicePixelRatio, devicePixelRatio);
    active().paint?.(pen);
  });
}

// What was under `from` on the screen goes under `to`.
function shift(from, to, factor = 1) {
  const grown = clamp(zoom * factor, 1, MOST_ZOOM) / zoom;
  const [middleX, middleY] = middle();
  zoom *= grown;
  centre = [
    (from[0] - sheet.left) / sheet.width + (middleX - to[0]) / (grown * sheet.width),
    (from[1] - sheet.top) / sheet.height + (middleY - to[1]) / (grown * sheet.height),
  ];
  arrange();
}

const middle = () => [frame.clientWidth / 2, frame.clientHeight / 2];
export const zoomOut = () => shift(middle(), middle(), 0);

function onFrame(event) {
  const { left, top } = frame.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

const PAN = { end() {} };

frame.onpointerdown = (event) => {
  frame.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, onFrame(event));
  drag?.end(false);
  drag = pointers.size > 1 || event.button ? PAN : null;
};
frame.onpointermove = (event) => {
  const [from, to] = [pointers.get(event.pointerId), onFrame(event)];
  if (!from || (!drag && distance(from, to) < SLOP_PX)) return;
  drag ??= active().grab?.(toPoint(from)) ?? PAN;
  const other = [...pointers.values()].find((place) => place !== from);
  pointers.set(event.pointerId, to);
  const between = (place) => place.map((px, axis) => (px + other[axis]) / 2);
  if (other) shift(between(from), between(to), distance(to, other) / (distance(from, other) || 1));
  else if (drag === PAN) shift(from, to);
  else drag.move(toPoint(to));
};
frame.onpointerup = frame.onpointercancel = (event) => {
  if (!pointers.delete(event.pointerId) || pointers.size) return;
  const [ended, completed] = [drag, event.type === "pointerup"];
  drag = null;
  if (ended) ended.end(completed);
  else if (completed) active().tap?.(toPoint(onFrame(event)));
};
frame.oncontextmenu = (event) => tool && event.preventDefault();
frame.onwheel = (event) => {
  if (!event.ctrlKey && !tool?.wantsZoom?.()) return;
  event.preventDefault();
  shift(onFrame(event), onFrame(event), Math.exp(-event.deltaY / 400));
};
$("zoom-in").onclick = () => shift(middle(), middle(), 1.6);
$("zoom-out").onclick = () => shift(middle(), middle(), 1 / 1.6);
new ResizeObserver(arrange).observe(frame);
