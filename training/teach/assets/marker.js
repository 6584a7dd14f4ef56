// Labelling by tapping a picture that is held still: its zones, or the objects in it.

import { $, element, plural, press, reconcile, setText } from "./dom.js";
import { colourOf, showFindings } from "./findings.js";
import { describeFault, fetchFrame, holdPicture } from "./live.js";
import { paintPoint, paintZones } from "./marks.js";
import { notify } from "./notices.js";
import { nearest, repaint, setPicture, zoneAt } from "./stage.js";
import { actUndoably, address, newId, onState, state, taughtClasses } from "./state.js";
import { closeTool, isOpen, openTool } from "./tools.js";
import { stopCropping } from "./view.js";

const REMOVE_WITHIN_PX = 10;

const panel = $("marker");
let still = null;
let brush = null;
// Each is `{ key, zone }` or `{ key, point }`, where `key` is its class's.
let marks = [];
let changed = false;
let busy = false;
// The shelf that stored photos come from, and the keys of those still to be marked.
let queue = null;

const locating = () => state.task === "locate";
const keyOf = (name) => taughtClasses().find((shelf) => shelf.name === name)?.key;
const colour = (key) => colourOf(state.classes.find((shelf) => shelf.key === key)?.name, state.task === "anomaly");
const unmarked = () => still.zones.filter((zone) => !marks.some((mark) => mark.zone === zone));
const pointMarks = (found) => found.map(([name, ...point]) => ({ key: keyOf(name), point })).filter(({ key }) => key);

export async function openMarker(key, stored = null) {
  brush = key ?? brush;
  if (isOpen(panel) && !stored) return show();
  if (isOpen(panel) && changed && !(await save())) return;
  queue = stored;
  stopCropping();
  openTool(panel, tool, () => holdPicture(false));
  next();
}

async function next() {
  if (queue && !queue.photos.length) return closeTool();
  [marks, changed, busy] = [[], false, true];
  show();
  try {
    const path = queue ? `still/${queue.shelf}/${queue.photos.shift()}` : "still";
    const { report, jpeg } = await fetchFrame(address(path), { method: "POST" });
    const picture = await createImageBitmap(jpeg);
    if (!isOpen(panel)) return;
    holdPicture(true);
    showFindings(null);
    setPicture(picture);
    [still, marks] = [report, pointMarks(report.marks)];
  } catch (fault) {
    notify(describeFault(fault), { failed: true });
    closeTool();
  } finally {
    busy = false;
    show();
  }
}

async function save() {
  busy = true;
  show();
  const listed = marks.map(({ key, zone, point }) => (zone ? [key, zone.name] : [key, ...point]));
  const worked = await actUndoably("mark", { still: still.still, marks: JSON.stringify(listed) }, { step: newId() });
  busy = false;
  changed &&= !worked;
  show();
  return worked;
}

function change(next) {
  [marks, changed] = [next, next.length > 0 || still.marks.length > 0];
  show();
}

function guesses() {
  if (locating()) return pointMarks(still.objects).filter(({ point }) => nearest(marks.map((mark) => mark.point), point, REMOVE_WITHIN_PX) < 0);
  const open = new Set(unmarked());
  return still.zones.map((zone, index) => ({ key: keyOf(still.guesses[index]), zone })).filter(({ key, zone }) => key && open.has(zone));
}

function show() {
  if (!isOpen(panel)) return;
  const classes = taughtClasses();
  if (!classes.some(({ key }) => key === brush)) brush = classes[0]?.key;
  const newBrush = ({ key }) => element("button", { onclick: () => openMarker(key) });
  reconcile($("brushes"), classes, ({ key }) => key, newBrush, (button, { key, name }) => {
    button.style.setProperty("--class", colour(key));
    setText(button, `${name} (${marks.filter((mark) => mark.key === key).length})`);
    press(button, key === brush);
  });
  const what = locating() ? "Tap the middle of every object." : "Tap the zones of each class.";
  setText($("marker-hint"), `${what} A second tap takes the mark back.`);
  setText($("marks-save"), marks.length || !locating() ? `Save ${plural(marks.length, locating() ? "object" : "zone")}` : "Nothing here");
  setText($("marks-skip"), changed ? "Clear" : "Skip");
  $("marker-form").disabled = busy;
  $("marks-save").disabled = !marks.length && !locating();
  $("marks-rest").hidden = locating();
  $("marks-guess").hidden = !state.model;
  repaint();
}

const tool = {
  tap(point) {
    if (busy || !brush) return;
    const zone = !locating() && zoneAt(still.zones, point);
    if (!locating() && !zone) return;
    const old = zone ? marks.find((mark) => mark.zone === zone) : marks[nearest(marks.map((mark) => mark.point), point, REMOVE_WITHIN_PX)];
    const others = marks.filter((mark) => mark !== old);
    change(old?.key === brush ? others : [...others, zone ? { key: brush, zone } : { key: brush, point }]);
  },
  paint(pen) {
    if (!still) return;
    paintZones(pen, unmarked().map(({ corners }) => corners), null);
    for (const { key, zone, point } of marks) {
      if (zone) paintZones(pen, [zone.corners], colour(key), { fill: 0.4, width: 2 });
      else paintPoint(pen, point, colour(key));
    }
  },
};

// The second half of a double tap would call the next picture empty.
$("marks-save").onclick = async (event) => event.detail < 2 && (await save()) && next();
$("marks-skip").onclick = () => {
  if (!changed) return next();
  [marks, changed] = [pointMarks(still.marks), false];
  show();
};
$("marks-rest").onclick = () => change([...marks, ...unmarked().map((zone) => ({ key: brush, zone }))]);
$("marks-guess").onclick = () => change([...marks, ...guesses()]);
$("marks-done").onclick = async () => (!changed || (await save())) && closeTool();
addEventListener("beforeunload", (event) => isOpen(panel) && changed && event.preventDefault());
onState(show);
