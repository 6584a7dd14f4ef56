// The page of `teach`: undoing, and false alarms. Its other parts wire themselves.

import { isTyping } from "./capture.js";
import "./classes.js";
import { $, setText } from "./dom.js";
import { chosenZone, onVerdict, setClassOrder } from "./findings.js";
import { startLive } from "./live.js";
import { notify } from "./notices.js";
import "./questions.js";
import { refreshReview } from "./review.js";
import { act, actUndoably, followState, newId, onState, state } from "./state.js";
import "./trainer.js";
import "./zones.js";

async function undo() {
  const change = state.undo;
  if (!change || !(await act("undo"))) return;
  notify(`Undone: ${change}`);
  if ($("review").open) refreshReview();
}

onState(() => {
  const begun = state.task === "classify" ? state.classes.length > 1 : state.model;
  for (const welcome of document.querySelectorAll(".welcome")) welcome.hidden = begun || welcome.dataset.task !== state.task;
  $("false-alarm").hidden = state.task !== "anomaly" || !state.model;
  $("undo").hidden = !state.undo;
  setText($("undo"), `Undo: ${state.undo}`);
  $("empty-trash").hidden = !state.trash;
});

// A bar keeps its card's colour, also while the model lacks a newer class.
setClassOrder(() => state?.classes.map(({ name }) => name) ?? []);

onVerdict((label) => ($("false-alarm").disabled = label !== "anomalous"));
$("false-alarm").onclick = () => {
  const good = state.classes.find(({ name }) => name === "good");
  actUndoably(`capture/${good?.key}`, {}, { step: newId(), zone: state.zones.count ? chosenZone : "" });
};
$("undo").onclick = $("toast-undo").onclick = undo;
$("empty-trash").onclick = () => {
  if (confirm("Erase the deleted photos for good?")) act("empty-trash");
};
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !isTyping(event)) undo();
});

followState();
startLive();
