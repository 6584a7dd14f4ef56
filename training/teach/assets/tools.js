// A tool that takes over the stage, with a panel of its own under the picture.

import { $ } from "./dom.js";
import { setTool, zoomOut } from "./stage.js";

let open = null;

export const isOpen = (panel) => open?.panel === panel;

export function openTool(panel, tool, closed = () => {}) {
  if (isOpen(panel)) return;
  closeTool();
  open = { panel, closed };
  $("tools").after(panel);
  panel.querySelector(".zoom-here").append($("zoom"));
  panel.hidden = false;
  document.body.classList.add("editing");
  setTool({ wantsZoom: () => true, ...tool });
  scrollTo(0, 0);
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
}
