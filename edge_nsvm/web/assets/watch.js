// The page of `run --web`.

import { $, plural } from "./dom.js";
import { startLive } from "./live.js";
import { WHOLE, setView } from "./stage.js";

$("panel").prepend($("readings"), $("scores"));

async function changed(layout) {
  const model = await (await fetch("model", { signal: AbortSignal.timeout(10000) })).json();
  const [zones, models] = [layout?.zones.length, layout?.models];
  // With zones, the model's view applies to each of them and not to the frame.
  setView(zones ? WHOLE : model.view);
  $("about").textContent =
    (zones ? `${plural(zones, "zone")}. ` : "") +
    (models > 1 ? `The first of ${models} models has ` : "") +
    `${describe(model)}, ${model.profile} profile. ${model.quality}`;
}

function describe({ counted, classes, photo_counts: counts }) {
  if (counted.length) return `${plural(counted.length, "kind")} of object`;
  return `${classes.length} classes from ${plural(counts.reduce((sum, count) => sum + count), "photo")}`;
}

startLive({ changed });
