// The dialog in which a shelf's photos are chosen, then deleted or given another class.

import { $, element, isPressed, press, reconcile, sentence, setText } from "./dom.js";
import { colourOf } from "./findings.js";
import { openMarker } from "./marker.js";
import { ask, state, thumbnail } from "./state.js";
import { openDialog } from "./tools.js";
import { actUndoably, onTurned } from "./undo.js";

const PATIENCE_MS = 5000;

let shelf = null;

const tiles = () => [...$("grid").children];
const chosen = () => tiles().filter(isPressed).map((tile) => tile.dataset.key);

export async function openReview(key, photo) {
  const other = ["doubtful", "unlabelled"].find((id) => state[id].key === key);
  const name = other ? $(other).querySelector("h3").textContent : state.classes.find((each) => each.key === key).name;
  const { points } = state.manner;
  shelf = key;
  $("review-title").textContent = $("new-name").value = name;
  $("class-form").hidden = !state.classes.some((each) => each.key === key && each.is_class && !each.fixed);
  $("grid").replaceChildren();
  $("targets").replaceChildren();
  if (points) $("targets").append(element("button", { className: "primary", onclick: mark }, "Mark objects"));
  state.classes.forEach((target) => {
    if (target.key === key || points) return;
    const button = element("button", { onclick: () => apply("move", { to: target.key }) }, target.name);
    button.style.setProperty("--class", colourOf(target.name));
    button.setAttribute("aria-label", `Move to ${target.name}`);
    $("targets").append(button);
  });
  setText($("grid-note"), "Loading…");
  showSelection();
  openDialog($("review"), key);
  await refreshReview();
  tiles().forEach((tile) => press(tile, tile.dataset.key === photo));
  showSelection();
}

// Only after the user's own actions, so that nothing moves under a finger.
async function refreshReview() {
  const asked = shelf;
  const { photos, fault } = await ask(`photos/${shelf}`, { patienceMs: PATIENCE_MS })
    .then((photos) => ({ photos }), (fault) => ({ fault }));
  if (asked !== shelf) return;
  setText($("grid-note"), fault ? sentence(fault) : photos.length ? "" : "No photos");
  if (fault) return void setTimeout(() => $("review").open && refreshReview(), 1000);
  reconcile($("grid"), photos, ([key]) => key, ([key, name]) => {
    const picture = element("img", { loading: "lazy", alt: name, src: thumbnail(shelf, key) });
    const tile = element("button", { title: name, onclick: () => showSelection(press(tile)) }, picture);
    press(tile, false);
    return tile;
  });
  showSelection();
}

function showSelection() {
  const count = chosen().length;
  setText($("selected"), count ? `${count} chosen` : "Choose photos, then what to do with them.");
  setText($("select-all"), count ? "Select none" : "Select all");
  for (const button of $("selection").querySelectorAll("button")) button.disabled = !count;
}

async function apply(action, fields = {}) {
  const place = tiles().findIndex(isPressed);
  if (place < 0) return;
  await actUndoably(action, { shelf, photos: chosen().join(" "), ...fields });
  await refreshReview();
  (tiles()[place] ?? $("grid").lastChild ?? $("close")).focus({ preventScroll: true });
}

function mark() {
  openMarker(null, { shelf, photos: chosen() });
  $("review").close();
}

async function changeClass(action, fields = {}) {
  if (await actUndoably(action, { shelf, ...fields })) $("review").close();
}

onTurned(() => $("review").open && refreshReview());
$("close").onclick = () => $("review").close();
$("delete").onclick = () => apply("delete");
$("delete-class").onclick = () => changeClass("delete-class");
$("class-form").onsubmit = (event) => {
  event.preventDefault();
  changeClass("rename-class", { name: $("new-name").value });
};
$("select-all").onclick = () => {
  const all = !chosen().length;
  tiles().forEach((tile) => press(tile, all));
  showSelection();
};
$("grid").onkeydown = (event) => {
  const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (step) {
    event.preventDefault();
    tiles()[tiles().indexOf(event.target) + step]?.focus();
  } else if (event.key === "Delete" || event.key === "Backspace") {
    if (!chosen().length) press(event.target, true);
    apply("delete");
  }
};
