// The page of `run --web`.

import { $, percent, plural } from "./dom.js";
import { setView, startLive } from "./live.js";

$("panel").prepend($("scores"));

// The program may have been restarted with another model.
startLive(async () => {
  const model = await (await fetch("model", { signal: AbortSignal.timeout(10000) })).json();
  const photos = model.photo_counts.reduce((sum, count) => sum + count);
  setView(model.view);
  $("about").textContent =
    `${model.classes.length} classes from ${plural(photos, "photo")}, ${model.profile} profile. ` +
    `${percent(model.accuracy)} right on photos held out of training.`;
});
