// The page of `teach`. Its other parts wire themselves, and know of the task only its `manner`.

import "./classes.js";
import { $, element, reconcile, setText } from "./dom.js";
import { setClassOrder } from "./findings.js";
import { startLive } from "./live.js";
import "./questions.js";
import "./corrections.js";
import "./rules.js";
import { act, followState, onState, state, tab } from "./state.js";
import "./trainer.js";
import "./zones.js";

onState(() => {
  const { title, steps, least_classes: least } = state.manner;
  $("welcome").hidden = least > 1 ? state.classes.length >= least : state.model;
  setText($("welcome").firstElementChild, title);
  reconcile($("welcome").lastElementChild, steps, String, (step) => element("li", {}, step));
  $("empty-trash").hidden = !state.trash;
});

// A bar keeps its card's colour, also while the model lacks a newer class.
setClassOrder(() => state?.classes.map(({ name }) => name) ?? []);

$("empty-trash").onclick = () => {
  if (confirm("Erase the deleted photos for good?")) act("empty-trash");
};

followState();
startLive({ tab });
