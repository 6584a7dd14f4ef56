// Labelling gathered pictures: a screenful with the likely classes chosen, or groups to name.

import { $, element, isPressed, once, plural, press, sentence, setText } from "./dom.js";
import { colourOf } from "./findings.js";
import { act, ask, newId, onState, state, thumbnail } from "./state.js";
import { openDialog } from "./tools.js";
import { actUndoably, onTurned, tap } from "./undo.js";
import { upload } from "./uploads.js";

const PATIENCE_MS = 30 * 60 * 1000;
const DISCARD = "";

const dialog = $("questions");
let request = null;
let waiting = [];

const picture = (photo) => element("img", { src: thumbnail(state.unlabelled.key, photo), alt: "", draggable: false });
const answer = (pairs, query) => actUndoably("answer", { classes: JSON.stringify(pairs) }, query);

// Resolves to the groups, or to nothing if it failed or the dialog has moved on.
async function fetchGroups(title, query) {
  setText($("questions-title"), title);
  setText($("questions-note"), "Choosing…");
  $("screenful").replaceChildren();
  $("groups").replaceChildren();
  $("confirm").hidden = true;
  openDialog(dialog, state.unlabelled.key);
  const mine = (request = ask("questions", { query, body: new URLSearchParams(), patienceMs: PATIENCE_MS }));
  const { groups, fault } = await mine.then((groups) => ({ groups }), (fault) => ({ fault }));
  if (request !== mine) return;
  request = null;
  const found = groups?.filter((group) => group.length);
  setText($("questions-note"), fault ? sentence(fault) : "Nothing is left to label. More will gather as the scene changes.");
  return found?.length ? found : undefined;
}

async function askWorthiest() {
  const groups = await fetchGroups("Are these right?", {});
  if (!groups) return;
  [waiting] = groups;
  showScreenful();
}

// As many as fit, so that nobody confirms what they have not seen.
function showScreenful() {
  if (!waiting.length) return askWorthiest();
  setText($("questions-note"), "Tap a wrong one to change its class, then confirm.");
  $("confirm").hidden = false;
  const [grid, room] = [$("screenful"), $("screenful").parentElement];
  grid.replaceChildren(newQuestion(waiting[0]));
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const rows = Math.max(1, Math.floor(room.clientHeight / grid.offsetHeight));
  // Side by side, the odd one of a class stands out.
  const shown = waiting.splice(0, rows * columns).sort((a, b) => a[1].localeCompare(b[1]));
  grid.replaceChildren(...shown.map(newQuestion));
  setText($("confirm"), `Confirm ${plural(shown.length, "picture")}`);
}

function newQuestion([photo, likely]) {
  const options = [...state.classes.map(({ key, name }) => new Option(name, key)), new Option("Discard", DISCARD)];
  const menu = element("select", { ariaLabel: "Class", onchange: () => change(menu.value) }, ...options);
  const button = element("button", { ariaLabel: "Next class", onclick: cycle }, picture(photo));
  const tile = element("div", { className: "question" }, button, menu);
  let chosen;
  const change = (key) => tap("Changed a class", set, chosen, key);
  function set(key) {
    menu.value = chosen = key;
    tile.style.setProperty("--class", menu.value === DISCARD ? "gray" : colourOf(menu.selectedOptions[0].text));
    tile.classList.toggle("discarded", menu.value === DISCARD);
  }
  function cycle() {
    const order = [...new Set([likely, ...options.map(({ value }) => value)])];
    change(order[(order.indexOf(chosen) + 1) % order.length]);
  }
  tile.dataset.key = photo;
  set(likely);
  return tile;
}

async function askGroups() {
  const groups = await fetchGroups("Name the groups", { groups: "" });
  if (!groups) return;
  setText($("questions-note"), "Tap a picture to leave it out. Groups may share a name.");
  $("groups").append(...groups.map(newGroup));
}

function newGroup(members) {
  const form = $("group").content.firstElementChild.cloneNode(true);
  const tiles = members.map(([photo]) => {
    const onclick = () => tap("Tapped a picture", (within) => press(tile, within), isPressed(tile), !isPressed(tile));
    const tile = element("button", { type: "button", ariaLabel: "In the group", onclick }, picture(photo));
    tile.dataset.key = photo;
    press(tile, true);
    return tile;
  });
  form.querySelector(".tiles").append(...tiles);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!tiles.some(isPressed)) return;
    const name = form.querySelector("input").value.normalize().trim();
    const find = () => state.classes.find((shelf) => shelf.name.toLowerCase() === name.toLowerCase());
    const query = { step: newId() };
    if (!find() && !(await act("add-class", { name }, query))) return;
    // It stays, so that the next group does not slide under the finger.
    form.firstElementChild.disabled = await answer(tiles.filter(isPressed).map((tile) => [tile.dataset.key, find().key]), query);
    if (form.firstElementChild.disabled) form.dataset.change = state.undo?.id;
  };
  return form;
}

$("ask").onclick = askWorthiest;
$("ask-groups").onclick = askGroups;
$("confirm").onclick = once(async () => {
  $("confirm").disabled = true;
  const worked = await answer([...$("screenful").children].map((tile) => [tile.dataset.key, tile.lastChild.value]));
  $("confirm").disabled = false;
  if (worked) showScreenful();
});
onTurned((way, id) => {
  for (const form of $("groups").children) if (form.dataset.change === `${id}`) form.firstElementChild.disabled = way === "redo";
});
$("questions-close").onclick = () => dialog.close();
dialog.addEventListener("close", () => {
  if (request) act("cancel-questions");
  request = null;
});
$("unattended").onchange = () => act("gather", { unattended: $("unattended").checked });
$("unlabelled").querySelector(".upload").onclick = () => $("unlabelled-files").click();
$("unlabelled-files").onchange = ({ target }) => {
  upload(state.unlabelled.key, target.files);
  target.value = "";
};

onState(() => {
  const { gathering, unlabelled, classes, manner } = state;
  const any = unlabelled.count > 0 || gathering.footage;
  $("ask").hidden = $("ask-groups").hidden = !manner.asks;
  $("ask").disabled = !any || classes.filter(({ count }) => count).length < 2;
  $("ask-groups").disabled = !any;
  $("unattended").checked = gathering.unattended;
  setText($("cap"), `${Math.round((10 * gathering.cap_bytes) / 2 ** 20) / 10} MiB`);
  if (request && gathering.step) setText($("questions-note"), `${gathering.step}…`);
  if ($("class-names").textContent !== classes.map(({ name }) => name).join("")) {
    $("class-names").replaceChildren(...classes.map(({ name }) => new Option(name)));
  }
});
