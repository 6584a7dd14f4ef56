// The history: a row for each state and number over a day or a month, and the changes as pictures.

import { $, element, isPressed, press, reconcile, setText, sleep, untilVisible } from "./dom.js";
import { colourOf } from "./findings.js";
import { describeFault } from "./live.js";

const REFRESH_MS = 10000;
const USUAL = { online: "#17a08b", ok: "#17a08b", moved: "#e58a1f", stopped: "#8884" };
const [ALARM, UNKNOWN, CALM] = ["#e5392f", "#8a94a3", "#8a94a333"];
// The value of a row whose zone or class has been removed.
const ENDED = "";

let [day, isMonth] = [new Date(), false];
let [rows, listed, nowMs, loads] = [[], [], 0, 0];
// The list ends here after a tap on the chart.
let untilMs = null;
let pickListener = null;

// From then on, tiles can be selected. The listener gets { picture, name, value } for each.
export const onPicked = (listener) => (pickListener = listener);

export function clearPicked() {
  for (const tile of $("changes").children) tile.removeAttribute("aria-pressed");
  pickListener?.([]);
}

// In the viewer's time zone, where a day may have 23 or 25 hours.
const edge = (steps, hour = 0) => new Date(day.getFullYear(), day.getMonth() + isMonth * steps, isMonth ? 1 : day.getDate() + steps, hour);
const shareOf = (timeMs) => Math.max((timeMs - edge(0)) / (edge(1) - edge(0)), 0);
const isNumber = ({ type }) => !["choice", "flag", "text"].includes(type);
const isOwn = ({ kind, field }) => !kind && ["camera", "view"].includes(field);
const nameOf = ({ name, title }) => [name, title].filter(Boolean).join(": ") || "State";
const keyOf = ({ kind, name, field }) => JSON.stringify([kind, name, field]);
const filters = () => ({ start: +edge(0), end: +edge(1), subject: $("subject").value, label: $("only").value });

function textOf({ type, unit }, value) {
  if (value === null) return "?";
  return type === "flag" ? (value ? "on" : "off") : `${value} ${unit}`.trim();
}

function fillOf(row, value) {
  if (value === null) return UNKNOWN;
  if (row.type === "flag") return value ? ALARM : CALM;
  if (isOwn(row)) return USUAL[value] ?? ALARM;
  return ["", value].includes($("only").value) ? colourOf(value, row.labels) : CALM;
}

async function get(path, query) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(30000) });
  if (!response.ok) throw await response.text();
  return response.json();
}

async function load({ chart = true, list = true, more = false } = {}) {
  const [turn, query] = [++loads, filters()];
  const end = more ? listed.at(-1).point[0] : (untilMs ?? query.end);
  try {
    const [timeline, changes] = await Promise.all([chart && get("timeline", query), list && get("events", { ...query, end })]);
    if (turn !== loads) return;
    if (timeline) showChart(timeline);
    if (changes) showList([...(more ? listed : []), ...changes.events], changes.more);
    setText($("timeline-note"), listed.length ? "" : "Nothing changed in this time.");
  } catch (fault) {
    setText($("timeline-note"), describeFault(fault));
  }
}

function showChart(timeline) {
  const rank = (row) => (isOwn(row) ? 0 : row.kind === "zone" ? 2 : 1);
  [rows, nowMs] = [timeline.rows.sort((a, b) => rank(a) - rank(b)), timeline.now];
  const offer = (select, all, options) =>
    reconcile(select, [["", all], ...options], ([value]) => value, ([value, text]) => new Option(text, value));
  offer($("subject"), "All zones", timeline.subjects);
  offer($("only"), "All labels", timeline.labels.map((label) => [label, label]));
  setText($("period"), edge(0).toLocaleDateString([], isMonth ? { month: "long", year: "numeric" } : { weekday: "short", day: "numeric", month: "short" }));
  $("later").disabled = edge(1) > nowMs;
  $("export").href = `history.csv?${new URLSearchParams(filters())}`;

  const ticks = isMonth ? [1, 8, 15, 22].map((date) => new Date(day.getFullYear(), day.getMonth(), date)) : [0, 6, 12, 18].map((hour) => edge(0, hour));
  $("axis").replaceChildren(...ticks.map((tick) => {
    const label = element("span", {}, tick.toLocaleString([], isMonth ? { day: "numeric", month: "short" } : { hour: "numeric" }));
    label.style.left = `${100 * shareOf(tick)}%`;
    return label;
  }));
  const newRow = (row) => element("li", { className: isNumber(row) ? "plot" : "" }, element("bdi"), element("canvas", { onclick: (event) => tap(row, event) }));
  reconcile($("rows"), rows, keyOf, newRow, (item, row) => setText(item.firstChild, nameOf(row)));
  paintRows();

  const states = new Map(rows.filter((row) => !isNumber(row) && !isOwn(row) && row.type !== "flag").flatMap((row) =>
    row.points.filter(([, value]) => value !== ENDED).map(([, value]) => [value, fillOf(row, value)])));
  $("key").replaceChildren(...[...states].map(([value, colour]) => coloured(element("bdi", {}, value ?? "Nothing I was taught"), colour)));
}

function coloured(node, colour) {
  node.style.setProperty("--class", colour);
  return node;
}

function paintRows() {
  const canvases = [...$("rows").querySelectorAll("canvas")];
  // All sizes are read before any is set, so that the page is laid out once.
  const sizes = canvases.map((canvas) => [canvas.clientWidth, canvas.clientHeight]);
  const [camera, style] = [rows.find((row) => isOwn(row) && row.field === "camera"), getComputedStyle($("rows"))];
  const [startMs, lengthMs, ink, accent] = [+edge(0), edge(1) - edge(0), style.color, style.getPropertyValue("--accent")];
  rows.forEach((row, index) => {
    const [[width, height], canvas] = [sizes[index], canvases[index]];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const x = (timeMs) => Math.round(canvas.width * Math.max((timeMs - startMs) / lengthMs, 0)) / devicePixelRatio;
    const spans = ({ points }) => points.map(([timeMs, value], at) => [x(timeMs), x(points[at + 1]?.[0] ?? Math.max(nowMs, timeMs)), value]).filter(([, , value]) => value !== ENDED);
    const known = spans(row).filter(([, , value]) => !isNumber(row) || value !== null);
    const values = known.map(([, , value]) => value);
    const [low, high] = isNumber(row) ? [Math.min(...values, row.type === "total" ? Infinity : 0), Math.max(...values)] : [];
    const y = (value) => (height - 2) * (1 - (0.75 * (value - low)) / (high - low || 1));
    // Brief states last, and at least a pixel wide, so that they show.
    for (const [left, right, value] of known.sort((a, b) => b[1] - b[0] - (a[1] - a[0]))) {
      pen.fillStyle = isNumber(row) ? accent : fillOf(row, value);
      pen.fillRect(left, isNumber(row) ? y(value) : 0, Math.max(right - left, 1), height);
    }
    for (const [left, right, value] of camera && row !== camera ? spans(camera) : []) {
      if (value !== "online") pen.clearRect(left, 0, right - left, height);
    }
    if (isNumber(row) && values.length) {
      Object.assign(pen, { fillStyle: ink, font: "11px system-ui", textBaseline: "top" });
      pen.fillText(low < high ? `${low} to ${textOf(row, high)}` : textOf(row, high), 3, 2);
    }
  });
}

// A day of the month opens. In a day, the list goes to the change that stood at that time.
function tap(row, { offsetX, target }) {
  const timeMs = +edge(0) + ((edge(1) - edge(0)) * offsetX) / target.clientWidth;
  if (isMonth) return go(new Date(timeMs), false);
  const current = rows.find((each) => keyOf(each) === keyOf(row));
  const point = current.points.findLast(([at]) => at <= timeMs) ?? current.points[0];
  untilMs = Math.max(point[0], edge(0)) + 1;
  showChange({ ...current, point });
  load({ chart: false });
}

function captionOf(event) {
  const [timeMs, value] = event.point;
  const when = new Date(timeMs).toLocaleString([], { day: "numeric", month: "short", hour: "numeric", minute: "2-digit", second: "2-digit" });
  return [element("bdi", {}, nameOf(event)), element("b", {}, textOf(event, value)), element("small", {}, when)];
}

function pictureOf({ point: [, , picture] }) {
  if (picture === null) return element("span", { className: "no-picture" });
  const image = element("img", { alt: "", loading: "lazy", src: `pictures/${picture}` });
  image.onerror = () => image.replaceWith(element("span", { className: "no-picture" }, "No longer kept"));
  return image;
}

function showChange(event) {
  $("change-shown").replaceChildren(pictureOf(event), element("figcaption", {}, ...captionOf(event)));
  $("change").showModal();
}

function showList(events, more) {
  [listed, $("more-changes").hidden] = [events, !more];
  const tile = (event) => {
    const button = element("button", { onclick: () => (pickListener && event.point[2] ? pick(button) : showChange(event)) }, pictureOf(event), ...captionOf(event));
    return coloured(button, isNumber(event) ? "var(--accent)" : fillOf(event, event.point[1]));
  };
  reconcile($("changes"), listed, (event) => keyOf(event) + event.point[0], tile);
  if (pickListener) pick();
}

const picked = () => listed.filter((_, index) => isPressed($("changes").children[index]));

function pick(button) {
  if (button) press(button);
  pickListener(picked().map(({ name, point: [, value, picture] }) => ({ picture, name, value })));
}

function go(date, month = isMonth) {
  [day, isMonth, untilMs] = [date, month, null];
  press($("day"), !month);
  press($("month"), month);
  load();
}

async function start() {
  $("earlier").onclick = () => go(edge(-1));
  $("later").onclick = () => go(edge(1));
  $("day").onclick = () => go(isMonth && edge(1) > nowMs ? new Date() : day, false);
  $("month").onclick = () => go(day, true);
  $("subject").onchange = $("only").onchange = () => go(day);
  $("more-changes").onclick = () => load({ chart: false, more: true });
  $("change").onclick = () => $("change").close();
  new ResizeObserver(paintRows).observe($("axis"));
  // Only what is on the screen costs the device anything.
  let isSeen = false;
  new IntersectionObserver((entries) => (isSeen = entries.at(-1).isIntersecting) && !loads && load()).observe($("timeline"));
  for (;;) {
    await sleep(isMonth ? 6 * REFRESH_MS : REFRESH_MS);
    await untilVisible();
    // The list stands still for someone who has gone back in it, or is choosing from it.
    if (isSeen && edge(1) > nowMs) await load({ list: untilMs === null && $("changes").scrollTop === 0 && !picked().length });
  }
}

start();
