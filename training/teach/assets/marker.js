// Labelling by tapping a picture that is held still: its zones, or the objects in it.

import { $, element, once, plural, press, reconcile, setText } from "./dom.js";
import { colourOf, showFindings } from "./findings.js";
import { describeFault, fetchFrame, holdPicture, pausePicture } from "./live.js";
import { paintPoint, paintZones } from "./marks.js";
import { notify } from "./notices.js";
import { nearest, repaint, setPicture, zoneAt } from "./stage.js";
import { address, onState, state, taughtClasses } from "./state.js";
import { closeTool, isOpen, openTool } from "./tools.js";
import { actUndoably, forgetTaps, tap } from "./undo.js";
import { stopCropping } from "./view.js";

const REMOVE_WITHIN_PX = 10;

const panel = $("marker");
let still = null;
let brush = null;
// Each is `{ key, zone }` or `{ key, point }`, where `key` is its class's.
let marks = [];
let saved = marks;
let busy = false;
// The shelf that stored photos come from, and the keys of those still to be marked.
let queue = null;

const keyOf = (name) => taughtClasses().find((shelf) => shelf.name === name)?.key;
const colour = (key) => colourOf(state.classes.find((shelf) => shelf.key === key)?.name);
const unmarked = () => still.zones.filter((zone) => !marks.some((mark) => mark.zone === zone));
const pointMarks = (found) => found.map(([name, ...point]) => ({ key: keyOf(name), point })).filter(({ key }) => key);

const changed = () => marks !== saved && marks.length + saved.length > 0;
const markAt = (point) => marks[nearest(marks.map((mark) => mark.point), point, REMOVE_WITHIN_PX)];

// The two things that a tap can mark. `at` gives the place of a tap's mark, and any mark that is there.
const ZONES = {
  noun: "zone",
  hint: "Tap the zones of each class.",
  at(point) {
    const zone = zoneAt(still.zones, point);
    return [zone && { zone }, marks.find((mark) => mark.zone === zone)];
  },
  guesses: () => unmarked().map((zone) => ({ key: keyOf(still.guesses[zone.name]), zone })).filter(({ key }) => key),
};
const POINTS = {
  noun: "object",
  hint: "Tap the middle of every object.",
  none: "Nothing here",
  at: (point) => [{ point }, markAt(point)],
  guesses: () => pointMarks(still.objects).filter(({ point }) => !markAt(point)),
};
// A picture without zones is marked as if it were one.
const WHOLE = { name: null, corners: [[0, 0], [1, 0], [1, 1], [0, 1]] };
const kind = () => (state.manner.points ? POINTS : ZONES);
const isWhole = () => !state.manner.points && !state.zones.count;

// `stored` is a shelf and its photos' keys, or with no shelf the key of a frame that was wrong.
export async function openMarker(key, stored = null) {
  brush = key ?? brush;
  if (isOpen(panel) && !stored) return show();
  if (isOpen(panel) && changed() && !(await save())) return;
  queue = stored;
  stopCropping();
  openTool(panel, tool, () => holdPicture(false), stored?.shelf);
  next();
}

async function next() {
  if (queue && !queue.photos.length) return closeTool();
  [marks, busy] = [(saved = []), true];
  forgetTaps();
  show();
  try {
    const photo = queue?.photos.shift();
    const url = queue?.shelf ? address(`still/${queue.shelf}/${photo}`) : address("still", photo && { shown: photo });
    const { report, jpeg } = await pausePicture(fetchFrame(url, { method: "POST" }));
    if (isWhole()) report.zones = [WHOLE];
    const picture = await createImageBitmap(jpeg);
    if (!isOpen(panel)) return;
    holdPicture(true);
    showFindings(null);
    setPicture(picture);
    [still, marks] = [report, (saved = pointMarks(report.marks))];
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
  const worked = await actUndoably("mark", { still: still.still, marks: JSON.stringify(listed), correcting: Boolean(queue) });
  busy = false;
  if (worked) saved = marks;
  show();
  return worked;
}

function change(next) {
  tap("Changed the marks", (set) => show((marks = set)), marks, next);
}

function show() {
  if (!isOpen(panel)) return;
  const classes = taughtClasses();
  if (!classes.some(({ key }) => key === brush)) brush = classes[0]?.key;
  const onclick = (key) => (isWhole() && still && !busy ? change([{ key: (brush = key), zone: WHOLE }]) : openMarker(key));
  const newBrush = ({ key }) => element("button", { onclick: () => onclick(key) });
  reconcile($("brushes"), classes, ({ key }) => key, newBrush, (button, { key, name }) => {
    button.style.setProperty("--class", colour(key));
    setText(button, `${name} (${marks.filter((mark) => mark.key === key).length})`);
    press(button, key === (isWhole() ? marks[0]?.key : brush));
  });
  const { hint, noun, none } = kind();
  setText($("marker-hint"), isWhole() ? "What does it show?" : `${hint} A second tap takes the mark back.`);
  setText($("marks-save"), (!marks.length && none) || `Save ${plural(marks.length, isWhole() ? "picture" : noun)}`);
  setText($("marks-skip"), changed() ? "Clear" : "Skip");
  $("marker-form").disabled = busy;
  $("marks-save").disabled = !marks.length && !none;
  $("marks-rest").hidden = kind() !== ZONES || isWhole();
  $("marks-guess").hidden = !state.model || isWhole();
  repaint();
}

const tool = {
  tap(point) {
    if (busy || !brush) return;
    const [place, old] = kind().at(point);
    const others = marks.filter((mark) => mark !== old);
    if (place) change(old?.key === brush ? others : [...others, { key: brush, ...place }]);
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

$("marks-save").onclick = once(async () => (await save()) && next());
$("marks-skip").onclick = once(() => (changed() ? change(saved) : next()));
$("marks-rest").onclick = () => change([...marks, ...unmarked().map((zone) => ({ key: brush, zone }))]);
$("marks-guess").onclick = () => change([...marks, ...kind().guesses()]);
$("marks-done").onclick = async () => (!changed() || (await save())) && closeTool();
addEventListener("beforeunload", (event) => isOpen(panel) && changed() && event.preventDefault());
onState(show);
