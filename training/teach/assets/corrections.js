// Saying that a picture, live or past, was wrong, and what has come of that.

import { captureShown } from "./capture.js";
import { $, element, once, reconcile, setText } from "./dom.js";
import { chosenZone, onVerdict } from "./findings.js";
import { pausePicture, shownKey } from "./live.js";
import { openMarker } from "./marker.js";
import { act, newId, onState, state, taughtClasses } from "./state.js";
import { actUndoably, offerUndo } from "./undo.js";

onState(() => {
  const { manner: { correction }, model, learning: { news, when, earlier } } = state;
  $("correct").hidden = !correction || !model;
  setText($("correct"), correction?.button ?? "");
  $("wrong").hidden = !model;
  setText($("news"), news && `${when}. ${news}`);
  $("go-back").hidden = !earlier;
  $("learning").hidden = !news && !earlier && $("today").hidden;
});

onVerdict((label) => ($("correct").disabled = !label || label !== state?.manner.correction?.verdict));
// The picture stands from the press on, so that the next part cannot slip under the finger.
$("correct").onpointerdown = $("wrong").onpointerdown = () =>
  pausePicture(new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(resolve, 300), { once: true });
  }));
$("correct").onclick = once(async () => {
  const right = state.classes.find(({ name }) => name.toLowerCase() === state.manner.correction.right_class);
  if (await captureShown(right?.key, { step: newId(), correcting: "", zone: state.zones.count ? chosenZone : "" })) offerUndo();
});
$("wrong").onclick = once(() => openMarker(null, { photos: [shownKey ?? ""] }));
$("go-back").onclick = once(() => act("go-back"));

async function offerCorrecting() {
  const { clearPicked, onPicked } = await import("./timeline.js");
  let pictures = [];
  async function correct(to) {
    if (!to) openMarker(null, { shelf: "history", photos: [...pictures] });
    if (!to || (await actUndoably("correct", { pictures: pictures.join(" "), to }))) clearPicked();
  }
  const note = element("span", { className: "note" });
  const buttons = element("span", { className: "row" });
  const show = () => {
    const targets = state?.manner.points ? [{ key: "", name: "Mark objects" }] : state ? taughtClasses() : [];
    setText(note, pictures.length ? `${pictures.length} chosen. Correct to:` : "Tap the pictures that are wrong.");
    const newButton = ({ key }) => element("button", { onclick: once(() => correct(key)) });
    reconcile(buttons, pictures.length ? targets : [], ({ key }) => key, newButton, (button, { name }) => setText(button, name));
  };
  $("timeline-actions").append(note, buttons);
  onPicked((picked) => show((pictures = [...new Set(picked.map(({ picture }) => picture))])));
  onState(show);
}

if ($("timeline")) offerCorrecting();
