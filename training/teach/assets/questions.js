// Labelling gathered pictures: a screenful with the likely classes chosen, or groups to name.

import { $, element, isPressed, once, plural, press, sentence, setText } from "./dom.js";
import { colourOf } from "./findings.js";
import { act, ask, newId, onState, state, thumbnail } from "./state.js";
import { openDialog } from "./tools.js";
import { actUndoably, onTurned, tap } from "./undo.js";
import { upload } from "./uploads.js";

const PATIENCE_MS = 30 * 60 * 1000;
const [DISCARD, ANOTHER] = ["", "+"];

const dialog = $("questions");
let request = null;
let waiting = [];
const newKind = $("new-kind").querySelector(".tiles");
const questions = () => [...newKind.children, ...$("screenful").children];

const picture = ({ shelf, photo }) => element("img", { src: thumbnail(shelf, photo), alt: "", draggable: false });
const answer = (pairs, query) => actUndoably("answer", { classes: JSON.stringify(pairs) }, query);

// Resolves to the key of the class, which is added if need be, or to nothing.
async function classNamed(typed, query) {
  const name = typed?.normalize().trim();
  const find = () => state.classes.find((shelf) => shelf.name.toLowerCase() === name.toLowerCase());
  return name && (find() || (await act("add-class", { name }, query))) && find()?.key;
}

function clear(note) {
  setText($("questions-note"), note);
  for (const parent of [$("screenful"), $("groups"), newKind]) parent.replaceChildren();
  $("confirm").hidden = $("new-kind").hidden = true;
}

// Resolves to the groups, or to nothing if it failed or the dialog has moved on.
async function fetchGroups(title, query) {
  setText($("questions-title"), title);
  clear("Choosing…");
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
  if (!waiting.length) return state.model ? clear("That is all. The model learns from your answers by itself.") : askWorthiest();
  clear("Tap a wrong one to change its class, then confirm.");
  newKind.append(...waiting.filter((each) => each.is_new).map(newQuestion));
  waiting = waiting.filter((each) => !each.is_new);
  $("confirm").hidden = false;
  $("new-kind").hidden = !newKind.children.length;
  const [grid, room] = [$("screenful"), $("screenful").parentElement];
  grid.replaceChildren(...waiting.slice(0, 1).map(newQuestion));
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const rows = Math.max(1, Math.floor(room.clientHeight / grid.offsetHeight));
  // Side by side, the odd one of a class stands out.
  const shown = waiting.splice(0, rows * columns).sort((a, b) => a.likely.localeCompare(b.likely));
  grid.replaceChildren(...shown.map(newQuestion));
  setText($("confirm"), `Confirm ${plural(questions().length, "picture")}`);
}

function offerClasses(menu) {
  const [chosen, classes] = [menu.value, state.classes.map(({ key, name }) => new Option(name, key))];
  menu.replaceChildren(...classes, new Option("Discard", DISCARD), new Option("A new class…", ANOTHER));
  menu.value = chosen;
}

function newQuestion(question) {
  const { photo, likely } = question;
  const onchange = async () => change(menu.value === ANOTHER ? (await classNamed(prompt("The new class's name"))) || chosen : menu.value);
  const menu = element("select", { ariaLabel: "Class", onchange });
  const button = element("button", { type: "button", ariaLabel: "Next class", onclick: cycle }, picture(question));
  const tile = element("div", { className: "question" }, button, menu);
  let chosen;
  const change = (key) => tap("Changed a class", set, chosen, key);
  function set(key) {
    offerClasses(menu);
    menu.value = chosen = key;
    tile.style.setProperty("--class", menu.value === DISCARD ? "gray" : colourOf(menu.selectedOptions[0].text));
    tile.classList.toggle("discarded", menu.value === DISCARD);
  }
  function cycle() {
    const order = [...new Set([likely, ...state.classes.map(({ key }) => key), DISCARD])];
    change(order[(order.indexOf(chosen) + 1) % order.length]);
  }
  tile.dataset.key = photo;
  tile.choose = change;
  set(likely);
  return tile;
}

async function nameNewKind(event) {
  event?.preventDefault();
  const key = await classNamed($("new-kind").querySelector("input").value);
  if (!key) return;
  for (const tile of newKind.children) tile.choose(key);
  $("new-kind").querySelector("input").value = "";
}

async function askGroups() {
  const groups = await fetchGroups("Name the groups", { groups: "" });
  if (!groups) return;
  setText($("questions-note"), "Tap a picture to leave it out. Groups may share a name.");
  $("groups").append(...groups.map(newGroup));
}

function newGroup(members) {
  const form = $("group").content.firstElementChild.cloneNode(true);
  const tiles = members.map((member) => {
    const onclick = () => tap("Tapped a picture", (within) => press(tile, within), isPressed(tile), !isPressed(tile));
    const tile = element("button", { type: "button", ariaLabel: "In the group", onclick }, picture(member));
    tile.dataset.key = member.photo;
    press(tile, true);
    return tile;
  });
  form.querySelector(".tiles").append(...tiles);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!tiles.some(isPressed)) return;
    const query = { step: newId() };
    const key = await classNamed(form.querySelector("input").value, query);
    if (!key) return;
    // It stays, so that the next group does not slide under the finger.
    form.firstElementChild.disabled = await answer(tiles.filter(isPressed).map((tile) => [tile.dataset.key, key]), query);
    if (form.firstElementChild.disabled) form.dataset.change = state.undo?.id;
  };
  return form;
}

$("ask").onclick = $("today").onclick = askWorthiest;
$("new-kind").onsubmit = nameNewKind;
$("ask-groups").onclick = askGroups;
$("confirm").onclick = once(async () => {
  // A name that was only typed is shown on its pictures before anything is confirmed.
  if (!$("new-kind").hidden && $("new-kind").querySelector("input").value.trim()) return nameNewKind();
  $("confirm").disabled = true;
  const worked = await answer(questions().map((tile) => [tile.dataset.key, tile.lastChild.value]));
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
  $("today").hidden = $("ask").hidden || $("ask").disabled || !state.model || state.learning.asked_today;
  $("unattended").checked = gathering.unattended;
  setText($("cap"), `${Math.round((10 * gathering.cap_bytes) / 2 ** 20) / 10} MiB`);
  if (request && gathering.step) setText($("questions-note"), `${gathering.step}…`);
  if ($("class-names").textContent !== classes.map(({ name }) => name).join("")) {
    $("class-names").replaceChildren(...classes.map(({ name }) => new Option(name)));
    for (const tile of questions()) offerClasses(tile.lastChild);
  }
});
