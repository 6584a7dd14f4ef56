// Undo and Redo: of taps that are not saved yet, and then of this tab's changes on the server.

import { $, once, setText } from "./dom.js";
import { notify } from "./notices.js";
import { act, inTurn, onState, post, state } from "./state.js";

const WORDS = { undo: ["Undo", "Undone", "redo"], redo: ["Redo", "Redone", "undo"] };

let taps = { undo: [], redo: [] };
// In a tool or a dialog, nothing is taken back that was done before it opened.
let floor = 0;
const listeners = [];

export const isTyping = (event) => event.target.matches("input:not([type=checkbox]), textarea");
export const onTurned = (listener) => listeners.push(listener);

export function forgetTaps() {
  taps = { undo: [], redo: [] };
  show();
}

export function enclose(inside) {
  floor = inside ? Math.max(state.undo?.id ?? 0, state.redo?.id ?? 0) : 0;
  forgetTaps();
}

// Calls `set(after)`.
export function tap(summary, set, before, after) {
  taps = { undo: [...taps.undo, { summary, undo: () => set(before), redo: () => set(after) }], redo: [] };
  set(after);
  show();
}

const next = (way) => taps[way].at(-1) ?? (state?.[way]?.id > floor ? state[way] : null);

function offer(text, way, change) {
  notify(text, { action: { name: WORDS[way][0], run: () => inTurn(() => turn(way, change)) } });
}

async function turn(way, change) {
  if (!change) return;
  const [, done, opposite] = WORDS[way];
  if (change.id) {
    if (!(await post(way, { change: change.id }))) return;
    listeners.forEach((listener) => listener(way, change.id));
    offer(`${done}: ${change.summary}`, opposite, change);
  } else if (taps[way].at(-1) === change) {
    taps[opposite].push(taps[way].pop());
    change[way]();
    show();
  }
}

// Of the last change, unless that is not the `step` that is meant.
export function offerUndo(text = state.undo?.summary, step = state.undo?.step) {
  if (state.undo && state.undo.step === step) offer(text, "undo", state.undo);
  else if (text) notify(text);
}

export async function actUndoably(...request) {
  const before = JSON.stringify(state.undo);
  const worked = await act(...request);
  if (worked) forgetTaps();
  if (worked && JSON.stringify(state.undo) !== before) offerUndo();
  return worked;
}

function show() {
  for (const [way, [word]] of Object.entries(WORDS)) {
    const change = next(way);
    const name = change ? `${word}: ${change.summary}` : word;
    setText($(way), name);
    $(way).hidden = !change;
    Object.assign($(`zone-${way}`), { disabled: !change, title: name, ariaLabel: name });
    $(way).onclick = $(`zone-${way}`).onclick = once(() => inTurn(() => turn(way, change)));
  }
}

onState(show);
addEventListener("keydown", (event) => {
  const way = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
  if (!way || !(event.ctrlKey || event.metaKey) || isTyping(event)) return;
  event.preventDefault();
  if (!event.repeat) inTurn(() => turn(way, next(way)));
});
