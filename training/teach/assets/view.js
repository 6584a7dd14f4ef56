// Crop, rotation and flip. Crops are handled in thousandths, so that they add up exactly.

import { $, clamp as limit, isPressed, press } from "./dom.js";
import { WHOLE as UNTURNED, setTool, setView, turned } from "./stage.js";
import { act, onState, state } from "./state.js";
import { isOpen } from "./tools.js";

const FULL = 1000;
const LEAST = 20;
const WHOLE = [0, 0, FULL, FULL];

const fields = [...$("crop-form").querySelectorAll("input")];
const clamp = (value, low, high) => limit(Math.round(value), low, high);
let view = null;
let dragging = false;
let unsaved = 0;

const box = () => view.crop.map((share) => Math.round(share * FULL));

// Zones lie on the frame as the camera gives it.
export const showView = () => setView(state.zones.count || isOpen($("zone-editor")) ? UNTURNED : view);

function show(next) {
  view = next;
  showView();
  press($("flip"), view.flip);
  box().forEach((value, index) => (fields[index].value = value / 10));
}

function change([left, top, width, height], turn = {}) {
  [left, top] = [left, top].map((start) => clamp(start, 0, FULL - LEAST));
  const crop = [left, top, clamp(width, LEAST, FULL - left), clamp(height, LEAST, FULL - top)];
  show({ ...view, ...turn, crop: crop.map((value) => value / FULL) });
}

function save(...edit) {
  change(...edit);
  unsaved++;
  act("view", view).then(() => unsaved--);
}

const cropTool = {
  grab(from) {
    let drawn = [0, 0, 0, 0];
    dragging = true;
    return {
      move(to) {
        const [[x0, y0], [x1, y1]] = [from, to].map((point) => turned(point).map((share) => share * FULL));
        change((drawn = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)]));
      },
      end(completed) {
        dragging = false;
        if (completed && Math.min(drawn[2], drawn[3]) >= LEAST) save(drawn);
        else show(state.view);
      },
    };
  },
};

function setCropping(on) {
  $("crop-form").hidden = !document.body.classList.toggle("cropping", press($("cropping"), on));
  setTool(on ? cropTool : null);
}

export const stopCropping = () => isPressed($("cropping")) && setCropping(false);

$("tools").append($("view-tools"));
onState(() => {
  $("view-tools").hidden = false;
  for (const id of ["cropping", "rotate", "flip"]) $(id).hidden = state.zones.count > 0;
  if (dragging || unsaved) return;
  if (JSON.stringify(view) !== JSON.stringify(state.view)) show(state.view);
  else showView();
});

$("cropping").onclick = () => setCropping(!isPressed($("cropping")));
$("whole").onclick = () => save(WHOLE);
$("crop-form").onchange = () => save(fields.map((field) => 10 * field.value));

// Both keep the crop on the same part of the scene.
$("rotate").onclick = () => {
  const [left, top, width, height] = box();
  // The mirror comes after the turn, and so reverses it.
  save([FULL - top - height, left, height, width], { rotation: (view.rotation + (view.flip ? 270 : 90)) % 360 });
};
$("flip").onclick = () => {
  const [left, top, width, height] = box();
  save([FULL - left - width, top, width, height], { flip: !view.flip });
};
