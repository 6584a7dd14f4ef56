// The zone editor. Every change is saved at once, and can be undone.

import { $, clamp, isPressed, plural, press, sentence, setText } from "./dom.js";
import { contains, middleOf, paintCaption, paintPoint, paintZones } from "./marks.js";
import { box, clockwise, isWide, split } from "./quads.js";
import { FINGER_PX, distance, nearest, repaint, toScreen, zoneAt } from "./stage.js";
import { act, ask, onState, state } from "./state.js";
import { closeTool, isOpen, openTool } from "./tools.js";
import { forgetTaps, tap } from "./undo.js";
import { showView, stopCropping } from "./view.js";

const COLOUR = "#ffd83d";
const LEAST_SIDE_PX = 6;
const MOST_IN_A_ROW = 200;

const panel = $("zone-editor");
let zones = [];
let edition = null;
let loading = null;
let saving = 0;
let renaming = null;
let chosenName = null;
let taps = [];
// The corners of what is being dragged, until they are saved.
let draft = null;

const chosen = () => zones.find(({ name }) => name === chosenName);
const parts = () => clamp(Math.round($("parts").value) || 1, 1, MOST_IN_A_ROW);
const row = (corners) => split(corners, parts(), isWide(corners) !== isPressed($("crosswise")));
const rounded = (corners) => corners.map((corner) => corner.map((share) => +clamp(share, 0, 1).toFixed(5)));

async function reload() {
  edition = state.zones.edition;
  const mine = (loading = ask("zones").catch(() => (edition = null)));
  const fresh = await mine;
  if (fresh && loading === mine) zones = fresh;
  if (!chosen() && !saving) chosenName = null;
  show();
}

function choose(name) {
  $("zone-name").blur(); // Which saves a name that was being typed.
  [chosenName, $("parts").value, $("zone-name").value] = [name, 1, name ?? ""];
  press($("crosswise"), false);
  show();
}

async function edit(old, fresh, stem = "") {
  const listed = fresh.map(({ name, corners }) => ({ name, corners: corners && rounded(corners) }));
  saving++;
  forgetTaps();
  const worked = await act("edit-zones", { old: JSON.stringify(old), new: JSON.stringify(listed), stem });
  await loading;
  saving--;
  draft = null;
  show();
  return worked;
}

async function add(corners) {
  choose(null);
  draft = corners;
  if (await edit(null, [{ corners }])) choose(zones.at(-1).name);
}

async function rename({ name }, typed) {
  const worked = typed && (await edit(name, [{ name: typed }]));
  if (chosenName === name) chosenName = $("zone-name").value = worked ? typed : name;
  show();
}

function hint() {
  if (state.zones.fault) return sentence(state.zones.fault);
  if (taps.length) return `Tap ${plural(4 - taps.length, "more corner")}.`;
  if (chosen()) return "Drag it or its corners. If it is a row, say how many it holds.";
  const mixed = !zones.length && !state.manner.points && state.classes.some(({ count }) => count);
  return (
    "Tap the four corners of a zone or of a whole row, or drag a box. Two fingers zoom." +
    (mixed ? " With zones, photos of the whole picture no longer fit the classes." : "")
  );
}

function show() {
  setText($("zone-hint"), hint());
  $("zone-form").disabled = chosenName === null;
  $("split").disabled = parts() < 2;
  repaint();
}

function dragOf(point) {
  const zone = chosen();
  const handles = zone ? [...zone.corners, middleOf(zone.corners)] : [];
  const handle = nearest(handles, point);
  // A zone that a finger covers goes as a whole. Its corners come free as it is zoomed.
  const isSmall = zone && handles.every((each) => distance(toScreen(each), toScreen(handles.at(-1))) < FINGER_PX);
  const corner = isSmall || handle === handles.length - 1 ? -1 : handle;
  if (handle < 0 && !(zone && contains(zone.corners, point))) {
    choose(null);
    const isLarge = (corners) => [1, 3].every((other) => distance(toScreen(corners[0]), toScreen(corners[other])) > LEAST_SIDE_PX);
    return { shape: (to) => box(point, to), save: (corners) => isLarge(corners) && add(corners) };
  }
  const moves = (index) => corner < 0 || index === corner;
  // By as far as the finger goes, so that the finger need not hide the corner.
  const shape = (to) => {
    const step = [0, 1].map((axis) => {
      const shares = zone.corners.filter((_, index) => moves(index)).map((each) => each[axis]);
      return clamp(to[axis] - point[axis], -Math.min(...shares), 1 - Math.max(...shares));
    });
    return zone.corners.map((each, index) => each.map((share, axis) => share + moves(index) * step[axis]));
  };
  return { shape, save: (corners) => edit(zone.name, [{ name: zone.name, corners }]) };
}

const tool = {
  tap(point) {
    const hit = !taps.length && zoneAt(zones, point, 0);
    if (hit) return choose(hit.name === chosenName ? null : hit.name);
    choose(null);
    if (taps.length === 3) add(clockwise([...taps.splice(0), point]));
    else tap("Tapped a corner", (next) => show((taps = next)), taps, [...taps, point]);
  },
  grab(point) {
    // Between two corners of a long row, a drag pans.
    if (taps.length) return null;
    const { shape, save } = dragOf(point);
    return {
      move(to) {
        draft = shape(to);
        repaint();
      },
      end(completed) {
        if (!(completed && draft && save(draft))) draft = null;
        repaint();
      },
    };
  },
  paint(pen) {
    const others = zones.filter((zone) => zone !== chosen());
    paintZones(pen, others.map(({ corners }) => corners), "#fff", { fill: 0.12 });
    others.forEach(({ name, corners }) => paintCaption(pen, corners, name));
    const corners = draft ?? chosen()?.corners;
    if (corners) paintZones(pen, parts() > 1 ? row(corners) : [corners], COLOUR, { fill: 0.1, width: 2 });
    for (const corner of [...(corners ?? []), ...taps]) paintPoint(pen, corner, COLOUR, 6);
  },
};

function step(by) {
  $("parts").value = clamp(parts() + by, 1, MOST_IN_A_ROW);
  show();
}

$("edit-zones").onclick = () => {
  stopCropping();
  taps = [];
  openTool(panel, tool, showView);
  showView();
  choose(null);
  reload();
};
$("zones-done").onclick = closeTool;
$("fewer").onclick = () => step(-1);
$("more").onclick = () => step(1);
$("parts").oninput = show;
$("parts").onfocus = () => $("parts").select();
$("crosswise").onclick = () => show(press($("crosswise")));
$("split").onclick = async () => {
  await renaming;
  const { name, corners } = chosen();
  if (await edit(name, row(corners).map((corners) => ({ corners })), name)) choose(null);
};
$("zone-name").onchange = () => (renaming = rename(chosen(), $("zone-name").value.normalize().trim()));
$("zone-delete").onclick = async () => {
  await renaming;
  if (await edit(chosenName, [])) choose(null);
};

onState(() => {
  setText($("edit-zones"), state.zones.count ? `Zones (${state.zones.count})` : "Zones");
  if (!isOpen(panel)) return;
  if (state.zones.edition !== edition) reload();
  show();
});
