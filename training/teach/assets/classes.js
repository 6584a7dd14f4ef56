// A card for each class and for the pictures without one, with their newest photos.

import { wireCapture } from "./capture.js";
import { $, element, plural, reconcile, setText } from "./dom.js";
import { colourOf } from "./findings.js";
import { openMarker } from "./marker.js";
import { openReview } from "./review.js";
import { act, isTapped, onState, state, thumbnail } from "./state.js";
import { upload } from "./uploads.js";

function newCard({ key }) {
  const card = $("class-card").content.firstElementChild.cloneNode(true);
  const picker = card.querySelector("input");
  wireCapture(card, card.querySelector(".capture"));
  card.querySelector(".tap").onclick = () => openMarker(key);
  card.querySelector(".review").onclick = () => openReview(key);
  card.querySelector(".upload").onclick = () => picker.click();
  card.querySelector(".upload").title = `Up to ${$("limit").textContent} a photo`;
  picker.onchange = () => {
    upload(key, picker.files);
    picker.value = "";
  };
  card.ondragover = card.ondragleave = card.ondrop = (event) => {
    card.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") upload(key, event.dataTransfer.files);
  };
  return card;
}

function showCard(card, shelf, index) {
  const { points } = state.manner;
  card.setAttribute("aria-label", shelf.name);
  card.style.setProperty("--class", colourOf(shelf.name));
  setText(card.querySelector("bdi"), shelf.name);
  setText(card.querySelector("kbd"), index < 9 ? `${index + 1}` : "");
  setText(card.querySelector(".tap"), points ? "Tap objects" : "Tap zones");
  card.querySelector(".capture").hidden = isTapped();
  card.querySelector(".tap").hidden = !isTapped() || !shelf.is_class;
  card.querySelector(".upload").hidden = points;
  showShelf(card, shelf);
}

function showShelf(card, { key, count, objects, newest }) {
  setText(card.querySelector(".count"), (objects ? `${objects} in ` : "") + plural(count, "photo"));
  reconcile(card.querySelector(".strip"), newest, (photo) => thumbnail(key, photo), (photo) =>
    element("img", { src: thumbnail(key, photo), alt: "", draggable: false, onclick: () => openReview(key, photo) }),
  );
}

onState(() => {
  setText($("limit"), `${state.upload_limit_bytes / 1e6} MB`);
  const shown = state.classes.filter((shelf) => shelf.count || shelf.is_class);
  reconcile($("classes"), shown, ({ key }) => key, newCard, showCard);
  const { offered, doubtful } = state.manner;
  $("add").hidden = offered !== null;
  const lacking = Object.entries(offered ?? {}).filter(([name]) => !state.classes.some((shelf) => shelf.name === name));
  reconcile($("offered"), lacking, ([name]) => name, ([name, text]) => element("button", { onclick: () => act("add-class", { name }) }, text));
  $("doubtful").hidden = !state.doubtful.count;
  setText($("doubtful").querySelector("h3"), doubtful);
  for (const id of ["doubtful", "unlabelled"]) showShelf($(id), state[id]);
});

for (const id of ["doubtful", "unlabelled"]) $(id).querySelector(".review").onclick = () => openReview(state[id].key);
// The focus stays in the field: on the new capture button, the next key would take photos.
$("add").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("name").value;
  $("name").value = "";
  if (!(await act("add-class", { name }))) $("name").value ||= name;
};
