// The editor of zones and lines. Every change is saved at once, and can be undone.

import { $, clamp, isPressed, plural, press, sentence, setText } from "./dom.js";
import { contains, middleOf, paintCaption, paintLine, paintPoint, paintZones } from "./marks.js";
import { onPlan, plan, reloadPlan } from "./plan.js";
import { box, clockwise, isWide, split } from "./quads.js";
import { FINGER_PX, distance, nearest, repaint, toScreen, zoneAt } from "./stage.js";
import { act, onState, state } from "./state.js";
import { closeTool, isOpen, openTool } from "./tools.js";
import { forgetTaps, tap } from "./undo.js";
import { showView, stopCropping } from "./view.js";

const COLOUR = "#ffd83d";
const LEAST_SIDE_PX = 6;
const MOST_IN_A_ROW = 200;

// What taps and drags draw. `closed` gives the corners once the last tap has come.
const SHAPES = {
  four: {
    kind: "zone",
    hint: "Tap the four corners of a zone or of a whole row, or drag a box. Two fingers zoom.",
    more: () => `Tap ${plural(4 - taps.length, "more corner")}.`,
    closed: (point) => taps.length === 3 && clockwise([...taps, point]),
    dragged: box,
  },
  area: {
    kind: "zone",
    hint: "Tap each corner in turn, all the way round the area.",
    more: () => "Tap the next corner, or the first one to finish.",
    closed: (point) => taps.length > 2 && nearest(taps, point) === 0 && taps,
  },
  line: {
    kind: "line",
    hint: "Tap both ends of a line, or drag one. Whatever crosses it is counted.",
    more: () => "Tap its other end.",
    closed: (point) => taps.length === 1 && [taps[0], point],
    dragged: (from, to) => [from, to],
  },
};

const panel = $("zone-editor");
let renaming = null;
// `{ kind, name }`, which outlasts each new copy of the plan.
let choice = null;
let taps = [];
// The corners of what is being dragged, until they are saved.
let draft = null;

const shape = () => SHAPES[$("shape").value];
const chosen = () => choice && plan[choice.kind].find(({ name }) => name === choice.name);
const isRow = () => chosen()?.corners.length === 4;
const parts = () => (isRow() ? clamp(Math.round($("parts").value) || 1, 1, MOST_IN_A_ROW) : 1);
const row = (corners) => split(corners, parts(), isWide(corners) !== isPressed($("crosswise")));
const apart = (a, b) => distance(toScreen(a), toScreen(b));

function choose(kind, name) {
  $("zone-name").blur(); // Which saves a name that was being typed.
  [choice, $("parts").value, $("zone-name").value] = [kind && { kind, name }, 1, name ?? ""];
  press($("crosswise"), false);
  show();
}

async function edit({ kind, name = null }, fresh, stem = "") {
  forgetTaps();
  const worked = await act("edit-zones", { kind, old: JSON.stringify(name), new: JSON.stringify(fresh), stem });
  await reloadPlan();
  draft = null;
  show();
  return worked;
}

async function add(corners) {
  const { kind } = shape();
  choose(null);
  [draft, taps] = [corners, []];
  if (await edit({ kind }, [{ corners }])) choose(kind, plan[kind].at(-1).name);
}

async function rename(mine, typed) {
  if (typed && (await edit(mine, [{ name: typed }]))) mine.name = typed;
  if (choice === mine) $("zone-name").value = mine.name;
  show();
}

function hint() {
  if (state.zones.fault) return sentence(state.zones.fault);
  if (taps.length) return shape().more();
  if (chosen() && choice.kind === "line") return "Drag it or its ends. Its arrow points the way that counts as in, and Turn reverses that.";
  if (chosen()) return `Drag it or its corners.${isRow() ? " If it is a row, say how many it holds." : ""}`;
  const mixed = !plan.zone.length && !state.manner.points && state.classes.some(({ count }) => count);
  return shape().hint + (mixed ? " With zones, photos of the whole picture no longer fit the classes." : "");
}

function show() {
  setText($("zone-hint"), hint());
  $("shape").hidden = !state.manner.points;
  // Not while its name changes, or the press that follows would be lost.
  $("zone-form").disabled = !choice || !(chosen() || renaming);
  $("split").disabled = parts() < 2;
  repaint();
}

// A line can be taken anywhere along it.
const along = ([from, to]) => Array.from({ length: 21 }, (_, step) => from.map((share, axis) => share + ((to[axis] - share) * step) / 20));
const touches = ({ corners }, point) => (corners.length === 2 ? nearest(along(corners), point, FINGER_PX / 2) >= 0 : contains(corners, point));

function dragOf(point) {
  const held = chosen();
  const handles = held ? [...held.corners, middleOf(held.corners)] : [];
  const handle = nearest(handles, point);
  if (handle < 0 && !(held && touches(held, point))) {
    choose(null);
    const isLarge = (corners) => corners.slice(1).every((other) => apart(corners[0], other) > LEAST_SIDE_PX);
    return shape().dragged && { moved: (to) => shape().dragged(point, to), save: (corners) => isLarge(corners) && add(corners) };
  }
  // A zone that a finger covers goes as a whole. Its corners come free as it is zoomed.
  const whole = handle < 0 || handle === handles.length - 1 || handles.every((each) => apart(each, handles.at(-1)) < FINGER_PX);
  const moves = (index) => whole || index === handle;
  // By as far as the finger goes, so that the finger need not hide the corner.
  const moved = (to) => {
    const step = [0, 1].map((axis) => {
      const shares = held.corners.filter((_, index) => moves(index)).map((each) => each[axis]);
      return clamp(to[axis] - point[axis], -Math.min(...shares), 1 - Math.max(...shares));
    });
    return held.corners.map((each, index) => each.map((share, axis) => share + moves(index) * step[axis]));
  };
  return { moved, save: (corners) => edit(choice, [{ name: held.name, corners }]) };
}

function paint(pen, { name, corners }, colour, style) {
  if (corners.length === 2) return paintLine(pen, ...corners, name, colour);
  paintZones(pen, [corners], colour, style);
  if (name) paintCaption(pen, corners, name);
}

const tool = {
  tap(point) {
    const line = !taps.length && plan.line.find((each) => touches(each, point));
    // A line may start within a zone.
    const hit = line || (!taps.length && shape().kind === "zone" && zoneAt(plan.zone, point, 0));
    if (hit) return hit === chosen() ? choose(null) : choose(line ? "line" : "zone", hit.name);
    choose(null);
    const corners = shape().closed(point);
    if (corners) add(corners);
    else tap("Tapped a corner", (next) => show((taps = next)), taps, [...taps, point]);
  },
  grab(point) {
    // Between two corners of a long row, a drag pans.
    const drag = !taps.length && dragOf(point);
    if (!drag) return null;
    return {
      move: (to) => repaint((draft = drag.moved(to))),
      end(completed) {
        if (!(completed && draft && drag.save(draft))) draft = null;
        repaint();
      },
    };
  },
  paint(pen) {
    for (const each of [...plan.zone, ...plan.line]) if (each !== chosen()) paint(pen, each, "#fff", { fill: 0.12 });
    const corners = draft ?? chosen()?.corners;
    const outlines = !corners ? [] : parts() > 1 ? row(corners) : [corners];
    for (const outline of outlines) paint(pen, { corners: outline }, COLOUR, { fill: 0.1, width: 2 });
    for (const corner of [...(corners ?? []), ...taps]) paintPoint(pen, corner, COLOUR, 6);
  },
};

function step(by) {
  $("parts").value = clamp(parts() + by, 1, MOST_IN_A_ROW);
  show();
}

function begin() {
  taps = [];
  forgetTaps();
  choose(null);
}

// A press on one of these may first have ended the typing of a name.
const onChosen = (job) => async () => {
  await renaming;
  if (chosen()) job(chosen());
};

$("edit-zones").onclick = () => {
  stopCropping();
  openTool(panel, tool, showView);
  showView();
  begin();
};
$("shape").onchange = begin;
$("zones-done").onclick = closeTool;
$("fewer").onclick = () => step(-1);
$("more").onclick = () => step(1);
$("parts").oninput = show;
$("parts").onfocus = () => $("parts").select();
$("crosswise").onclick = onChosen(({ name, corners }) =>
  choice.kind === "line" ? edit(choice, [{ name, corners: corners.toReversed() }]) : show(press($("crosswise"))),
);
$("split").onclick = onChosen(async ({ name, corners }) => (await edit(choice, row(corners).map((corners) => ({ corners })), name)) && choose(null));
$("zone-delete").onclick = onChosen(async () => (await edit(choice, [])) && choose(null));
$("zone-name").onchange = () => (renaming = rename(choice, $("zone-name").value.normalize().trim()).then(() => (renaming = null)));

onPlan(show);
onState(() => {
  setText($("edit-zones"), state.zones.count ? `Zones (${state.zones.count})` : "Zones");
  if (isOpen(panel)) show();
});
