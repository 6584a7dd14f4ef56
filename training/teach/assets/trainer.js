// The Train button, and the status beside it.

import { $, element, once, reconcile, setText } from "./dom.js";
import { act, onState, state, taughtClasses } from "./state.js";

// One that started by itself gives way to the button.
const isRunning = () => state.training.phase === "running" && !state.training.automatic;

function status() {
  const { missing, model, model_path: path, standing, training } = state;
  if (training.automatic) return "Learning from your answers…";
  if (isRunning()) return `${training.message}…`;
  if (training.phase === "failed") return `Not trained: ${training.message}`;
  if (standing === "deleted") return `${path} has been deleted. Train to save the model again.`;
  if (standing === "replaced") return `Another program has replaced ${path}. The older model is live until you train.`;
  if (standing === "untrained") return missing || "Ready to train.";
  if (standing === "outdated") return missing ? `${missing} The model is out of date.` : "Photos or view have changed. Train to use them.";
  if (missing) return `${missing} The model without them is live.`;
  // The summary below says how good it is.
  return training.phase === "done" ? `Trained in ${training.took_s.toFixed(1)} s, and live.` : `The model is live. ${model.quality}`;
}

onState(() => {
  const { training } = state;
  setText($("train"), isRunning() ? "Cancel" : "Train");
  $("train").disabled = !isRunning() && taughtClasses().filter(({ count }) => count).length < state.manner.least_classes;
  setText($("status"), status());
  $("status").className = training.phase;
  $("progress").hidden = !isRunning();
  $("progress").value = training.share;
  for (const id of ["warnings", "notes"]) {
    $(id).hidden = !training[id].length;
    reconcile($(id), [...new Set(training[id])], String, (text) => element("li", {}, text));
  }
  setText($("command"), state.command);
  setText($("run-command"), state.run_command);
  $("run-command").parentElement.hidden = !state.run_command;
});

$("train").onclick = once(() => act(isRunning() ? "cancel" : "train"));
