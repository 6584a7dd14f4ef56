// The page of `run --web`.

import { $, plural, quality } from "./dom.js";
import { startLive } from "./live.js";
import { WHOLE, setView } from "./stage.js";

$("panel").prepend($("scores"));

startLive(async (layout) => {
  const model = await (await fetch("model", { signal: AbortSignal.timeout(10000) })).json();
  const [zones, models] = [layout?.zones.length, layout?.tasks.length];
  // With zones, the model's view applies to each of them and not to the frame.
  setView(zones ? WHOLE : model.view);
  $("about").textContent =
    (zones ? `${plural(zones, "zone")}. ` : "") +
    (models > 1 ? `The first of ${models} models has ` : "") +
    `${describe(model)}, ${model.profile} profile. ${quality(model)}`;
});

function describe({ task, classes, photo_counts: counts }) {
  if (task === "locate") return `${plural(classes.length - 1, "kind")} of object`;
  return `${classes.length} classes from ${plural(counts.reduce((sum, count) => sum + count), "photo")}`;
}
