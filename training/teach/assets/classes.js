// A card for each class, with its newest photos.

import { wireCapture } from "./capture.js";
import { $, classColour, element, plural, reconcile, setText } from "./dom.js";
import { openReview } from "./review.js";
import { act, onState, state, thumbnail } from "./state.js";
import { upload } from "./uploads.js";

function newCard({ key }) {
  const card = $("class-card").content.firstElementChild.cloneNode(true);
  const picker = card.querySelector("input");
  wireCapture(card, card.querySelector(".capture"));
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

function showShelf(card, { key, count, newest }) {
  setText(card.querySelector(".count"), plural(count, "photo"));
  reconcile(card.querySelector(".strip"), newest, (photo) => thumbnail(key, photo), (photo) =>
    element("img", { src: thumbnail(key, photo), alt: "", draggable: false, onclick: () => openReview(key, photo) }),
  );
}

onState(() => {
  setText($("limit"), `${state.upload_limit_bytes / 1e6} MB`);
  reconcile($("classes"), state.classes, ({ key }) => key, newCard, (card, shelf, index) => {
    card.setAttribute("aria-label", shelf.name);
    card.style.setProperty("--class", classColour(index));
    setText(card.querySelector("bdi"), shelf.name);
    setText(card.querySelector("kbd"), index < 9 ? `${index + 1}` : "");
    showShelf(card, shelf);
  });
  $("doubtful").hidden = !state.doubtful.count;
  showShelf($("doubtful"), state.doubtful);
});

$("doubtful").querySelector(".review").onclick = () => openReview(state.doubtful.key);
// The focus stays in the field: on the new capture button, the next key would take photos.
$("add").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("name").value;
  $("name").value = "";
  if (!(await act("add-class", { name }))) $("name").value ||= name;
};
