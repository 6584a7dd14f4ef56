// What takes over the page: a tool, with its panel under the picture, or a dialog.

import { $ } from "./dom.js";
import { setTool, zoomOut } from "./stage.js";
import { showShelf } from "./state.js";
import { enclose } from "./undo.js";

let open = null;

export const isOpen = (panel) => open?.panel === panel;

// The server takes no picture off `shelf` meanwhile.
export function openTool(panel, tool, closed = () => {}, shelf = "") {
  if (!isOpen(panel)) closeTool();
  open = { panel, closed, shelf };
  $("tools").after(panel);
  panel.querySelector(".zoom-here").append($("zoom"));
  panel.hidden = false;
  document.body.classList.add("editing");
  setTool({ wantsZoom: () => true, ...tool });
  scrollTo(0, 0);
  settle();
}

export function closeTool() {
  if (!open) return;
  const { panel, closed } = open;
  open = null;
  panel.hidden = true;
  $("tools").append($("zoom"));
  document.body.classList.remove("editing");
  setTool(null);
  zoomOut();
  closed();
  settle();
}

// Whatever lies outside an open dialog cannot be pressed, so the notices go along.
export function openDialog(dialog, shelf = "") {
  showShelf(shelf);
  if (dialog.open) return;
  dialog.append($("notices"));
  dialog.onclose = () => {
    document.body.append($("notices"));
    settle();
  };
  dialog.showModal();
  enclose(true);
}

function settle() {
  showShelf(open?.shelf ?? "");
  enclose(open !== null);
}
