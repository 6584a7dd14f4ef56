// What the model found in a frame: the verdict, the bars, and zones and objects on the picture.

import { $, element, isPressed, percent, press, reconcile, setText } from "./dom.js";
import { classColour, paintCaption, paintLine, paintPoint, paintZones } from "./marks.js";
import { isBlind, showReadings } from "./readings.js";
import { repaint, setUsualTool, zoneAt } from "./stage.js";

const MOST_BARS = 10;
const UNKNOWN = "Nothing I was taught";
const [CALM, ALARM] = ["#17a08b", "#e5392f"];

let layout = { zones: [], classes: [], counted: [], alarms: [] };
let report = null;
// Where the zones, or the crop, have been followed to.
let moved = null;
let lines = [];
let verdictListener = () => {};
let order = () => layout.classes;
// The name of the zone that was tapped.
export let chosenZone = "";

const hasAlarm = () => layout.alarms.length > 0;

// A class's colour goes by its place in `names()`. The model's other classes follow those.
export function setClassOrder(names) {
  order = names;
}

export const onVerdict = (listener) => (verdictListener = listener);

// `others` are classes that the model in use may lack.
export function colourOf(name, others = []) {
  const alarms = new Map(layout.alarms);
  if (alarms.has(name)) return alarms.get(name) ? ALARM : CALM;
  const index = [...new Set([...order(), ...layout.classes, ...others])].indexOf(name);
  return index < 0 ? "gray" : classColour(index);
}

export function setLayout(next) {
  const before = hasAlarm();
  layout = next;
  chosenZone = layout.zones.length === 1 ? layout.zones[0].name : "";
  if (hasAlarm() !== before) press($("heat"), hasAlarm());
}

// `next` is null while there is no picture.
export function showFindings(next) {
  [report, moved, lines] = [next?.states && !isBlind(next) ? next : null, next?.moved, next?.lines ?? []];
  $("sheet").classList.toggle("followed", Boolean(moved));
  const verdict = report && (layout.zones.length ? zoneVerdict() : frameVerdict());
  $("scores").hidden = $("heat").disabled = !report;
  $("verdict").hidden = !verdict;
  $("legend").hidden = !report || !isPressed($("heat"));
  showReadings(next, [verdict && !layout.zones.length && firstOf("measure"), layout.counted.length && firstOf("count")]);
  verdictListener(verdict?.label);
  repaint();
  if (!report) return;
  // No class can look like an unknown, whatever its name: that has no colour and no percentage.
  for (const id of ["verdict", "scores"]) $(id).classList.toggle("unknown", report.result?.label === null);
  if (verdict) {
    $("verdict").classList.toggle("unknown", verdict.label === null);
    $("verdict").style.setProperty("--class", colourOf(verdict.label));
    setText($("label"), verdict.label ?? UNKNOWN);
    setText($("sureness"), verdict.remark);
  }
  setText($("legend"), legend());
  showBars();
  showZoneList();
}

const firstOf = (kind) => report?.fields.find((field) => field.kind === kind && field.value !== null);

function frameVerdict() {
  const { label, nearest, confidence } = report.result;
  // It would cover objects, which the bars count.
  if (layout.counted.length) return null;
  const measure = firstOf("measure");
  if (measure) return { label, remark: measure.text };
  return { label, remark: label === null ? `nearest: ${nearest}` : percent(confidence) };
}

function zoneVerdict() {
  const index = layout.zones.findIndex(({ name }) => name === chosenZone);
  return index >= 0 && { label: report.states[index], remark: chosenZone };
}

function legend() {
  if (layout.zones.length > 1 && !chosenZone && !hasAlarm()) return "Tap a zone to see its heat map.";
  return layout.heat_text.replace("the nearest class", (words) => report.result?.nearest ?? words);
}

function tally(names, labels) {
  const counts = new Map(names.map((name) => [name, 0]));
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([name, count]) => ({ name, share: count / (labels.length || 1), figure: `${count}` }));
}

function showBars() {
  const { result, states, objects } = report;
  let rows = tally(layout.counted, objects.map(([label]) => label));
  if (!result) rows.push(...tally([], states).filter(({ name }) => name === null), ...stateRows());
  else if (!rows.length) rows = result.probabilities.map(([name, share]) => ({ name, share, figure: percent(share) }));
  if (rows.length > MOST_BARS) rows.sort((a, b) => b.share - a.share).splice(MOST_BARS);
  rows.sort((a, b) => (a.name === null) - (b.name === null));
  reconcile($("bars"), rows, ({ name }) => JSON.stringify(name), newBar, (bar, { name, share, figure }) => {
    bar.style.setProperty("--class", colourOf(name));
    bar.style.setProperty("--share", share);
    bar.classList.toggle("chosen", name === result?.label);
    setText(bar.lastChild, figure);
  });
}

// How many zones are in each state. A class of objects already has its row.
function stateRows() {
  const names = layout.classes.filter((name) => !layout.counted.includes(name));
  return tally(names, report.states).filter(({ name }) => names.includes(name));
}

function newBar({ name }) {
  const parts = [element("bdi", {}, name ?? UNKNOWN), element("span", { className: "bar" }), element("span")];
  return element("li", { className: name === null ? "unknown" : "" }, ...parts);
}

function showZoneList() {
  $("every-zone").hidden = !layout.zones.length;
  if (!$("every-zone").open) return;
  reconcile($("zone-list"), layout.zones, ({ name }) => name, () => element("li"), (item, { name }, index) => {
    item.style.setProperty("--class", colourOf(report.states[index]));
    setText(item, `${name}: ${report.states[index] ?? UNKNOWN}`);
  });
}

const placed = () => layout.zones.map(({ name, corners }, index) => ({ name, index, corners: moved ? moved[index] : corners })).filter(({ corners }) => corners);

setUsualTool({
  wantsZoom: () => layout.zones.length > 0 || layout.counted.length > 0,
  tap(point) {
    if (layout.zones.length > 1) chosenZone = zoneAt(placed(), point)?.name ?? "";
    showFindings(report);
  },
  paint(pen) {
    // A tint would hide the objects or the heat map inside.
    const fill = layout.counted.length || hasAlarm() ? 0.08 : 0.3;
    if (moved && !layout.zones.length) paintZones(pen, moved, "#fff", { fill: 0, width: 2 });
    placed().forEach(({ name, corners, index }) => {
      const [label, chosen] = [report?.states[index] ?? null, name === chosenZone];
      paintZones(pen, [corners], label === null ? null : colourOf(label), chosen ? { fill: 0, width: 3.5 } : { fill });
      paintCaption(pen, corners, name);
    });
    for (const [name, from, to] of lines) paintLine(pen, from, to, name);
    for (const [label, ...point] of report?.objects ?? []) paintPoint(pen, point, colourOf(label));
  },
});
$("heat").onclick = () => press($("heat"));
