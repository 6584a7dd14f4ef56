// The Train button, and the status beside it.

import { $, element, quality, reconcile, setText } from "./dom.js";
import { act, onState, state, taughtClasses } from "./state.js";
import { viewSaved } from "./view.js";

const LEAST_GOOD_PHOTOS = 20;
const LEAST_OBJECTS = 5;

const isRunning = () => state.training.phase === "running";

// For each task: how many classes must have photos before Train is worth a try, and what it still needs.
const NEEDS = {
  classify: {
    classes: 2,
    missing(classes) {
      const short = classes.find(({ enough }) => !enough);
      if (classes.length < 2) return "Add at least two classes.";
      return short && `“${short.name}” needs photos. About 30 are good.`;
    },
  },
  locate: {
    classes: 1,
    missing(classes) {
      const short = classes.find(({ objects }) => objects < LEAST_OBJECTS);
      if (!classes.length) return "Add a class for each kind of object.";
      return short && `Tap at least ${LEAST_OBJECTS} of “${short.name}”, in two pictures or more.`;
    },
  },
  anomaly: {
    classes: 1,
    missing(classes) {
      const good = classes.reduce((sum, { name, count }) => sum + (name === "anomalous" ? 0 : count), 0);
      return good < LEAST_GOOD_PHOTOS && `“good” needs at least ${LEAST_GOOD_PHOTOS} photos.`;
    },
  },
};

function status() {
  const { model, model_path: path, standing, training } = state;
  if (isRunning()) return `${training.message}…`;
  if (training.phase === "failed") return `Not trained: ${training.message}`;
  if (standing === "deleted") return `${path} has been deleted. Train to save the model again.`;
  if (standing === "replaced") return `Another program has replaced ${path}. The older model is live until you train.`;
  const missing = NEEDS[state.task].missing(taughtClasses());
  if (standing === "untrained") return missing || "Ready to train.";
  if (standing === "outdated") return missing ? `${missing} The model is out of date.` : "Photos or view have changed. Train to use them.";
  const how = training.phase === "done" ? `Trained in ${training.took_s.toFixed(1)} s, and live.` : "The model is live.";
  return missing ? `${missing} The model without them is live.` : `${how} ${quality(model)}`;
}

onState(() => {
  const { training } = state;
  setText($("train"), isRunning() ? "Cancel" : "Train");
  const filled = taughtClasses().filter(({ count }) => count).length;
  $("train").disabled = !isRunning() && filled < NEEDS[state.task].classes;
  setText($("status"), status());
  $("status").className = training.phase;
  $("progress").hidden = !isRunning();
  $("progress").value = training.share;
  $("warnings").hidden = !training.warnings.length;
  reconcile($("warnings"), [...new Set(training.warnings)], String, (text) => element("li", {}, text));
  $("notes").hidden = !training.notes.length;
  setText($("notes"), training.notes.join(" "));
  setText($("command"), state.command);
  setText($("run-command"), state.run_command);
});

$("train").onclick = async (event) => {
  // The second half of a double click would cancel.
  if (event.detail > 1) return;
  await viewSaved();
  act(isRunning() ? "cancel" : "train");
};
