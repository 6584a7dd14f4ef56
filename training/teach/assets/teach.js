// The page of `teach`: the Train button and undoing. Its other parts wire themselves.

import { isTyping } from "./capture.js";
import "./classes.js";
import { $, classColour, element, percent, reconcile, setText } from "./dom.js";
import { setColours, startLive } from "./live.js";
import { notify } from "./notices.js";
import { refreshReview } from "./review.js";
import { act, followState, onState, state } from "./state.js";
import { viewSaved } from "./view.js";

const LEAST_PHOTOS = 2;

const isRunning = () => state.training.phase === "running";
const filled = () => state.classes.filter(({ count }) => count);

function whatIsMissing() {
  const short = state.classes.find(({ count }) => count < LEAST_PHOTOS);
  if (state.classes.length < 2) return "Add at least two classes.";
  return short && `“${short.name}” needs photos. About 30 are good.`;
}

function status() {
  const { model, model_path: path, standing, training } = state;
  if (isRunning()) return `${training.message}…`;
  if (training.phase === "failed") return `Not trained: ${training.message}`;
  if (standing === "deleted") return `${path} has been deleted. Train to save the model again.`;
  if (standing === "replaced") return `Another program has replaced ${path}. The older model is live until you train.`;
  const missing = whatIsMissing();
  if (standing === "untrained") return missing || "Ready to train.";
  if (standing === "outdated") return missing ? `${missing} The model is out of date.` : "Photos or view have changed. Train to use them.";
  if (missing) return `${missing} The live model lacks it.`;
  const how = training.phase === "done" ? `Trained in ${training.took_s.toFixed(1)} s, and live.` : "The model is live.";
  return `${how} ${percent(model.accuracy)} right on held-out photos.`;
}

async function undo() {
  const change = state.undo;
  if (!change || !(await act("undo"))) return;
  notify(`Undone: ${change}`);
  if ($("review").open) refreshReview();
}

onState(() => {
  const { training } = state;
  $("welcome").hidden = state.classes.length > 1;
  setText($("train"), isRunning() ? "Cancel" : "Train");
  $("train").disabled = !isRunning() && filled().length < 2;
  setText($("status"), status());
  $("status").className = training.phase;
  $("progress").hidden = !isRunning();
  $("progress").value = training.share;
  $("warnings").hidden = !training.warnings.length;
  reconcile($("warnings"), [...new Set(training.warnings)], String, (text) => element("li", {}, text));
  setText($("model-path"), state.model_path);
  setText($("command"), state.command);
  $("undo").hidden = !state.undo;
  setText($("undo"), `Undo: ${state.undo}`);
  $("empty-trash").hidden = !state.trash;
});

// A bar keeps its card's colour, also while the model lacks a newer class.
setColours((name) => {
  const index = state?.classes.findIndex((each) => each.name === name);
  return index >= 0 ? classColour(index) : "gray";
});

$("train").onclick = async (event) => {
  // The second half of a double click would cancel.
  if (event.detail > 1) return;
  await viewSaved();
  act(isRunning() ? "cancel" : "train");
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
