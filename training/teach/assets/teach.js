// The page of `teach`. Its other parts wire themselves, and know of the task only its `manner`.

import { captureShown } from "./capture.js";
import "./classes.js";
import { $, element, once, reconcile, setText } from "./dom.js";
import { chosenZone, onVerdict, setClassOrder } from "./findings.js";
import { pausePicture, startLive } from "./live.js";
import "./questions.js";
import "./rules.js";
import { act, followState, newId, onState, state, tab } from "./state.js";
import "./trainer.js";
import { offerUndo } from "./undo.js";
import "./zones.js";

onState(() => {
  const { title, steps, correction, least_classes: least } = state.manner;
  $("welcome").hidden = least > 1 ? state.classes.length >= least : state.model;
  setText($("welcome").firstElementChild, title);
  reconcile($("welcome").lastElementChild, steps, String, (step) => element("li", {}, step));
  $("correct").hidden = !correction || !state.model;
  setText($("correct"), correction?.button ?? "");
  $("empty-trash").hidden = !state.trash;
});

// A bar keeps its card's colour, also while the model lacks a newer class.
setClassOrder(() => state?.classes.map(({ name }) => name) ?? []);

onVerdict((label) => ($("correct").disabled = !label || label !== state?.manner.correction?.verdict));
// The picture stands from the press on, so that the next part cannot slip under the finger.
$("correct").onpointerdown = () =>
  pausePicture(new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(resolve, 300), { once: true });
  }));
$("correct").onclick = once(async () => {
  const right = state.classes.find(({ name }) => name.toLowerCase() === state.manner.correction.right_class);
  if (await captureShown(right?.key, { step: newId(), zone: state.zones.count ? chosenZone : "" })) offerUndo();
});
$("empty-trash").onclick = () => {
  if (confirm("Erase the deleted photos for good?")) act("empty-trash");
};

followState();
startLive({ tab });
