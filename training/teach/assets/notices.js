// The notice that a change or a failure leaves.

import { $, once, sentence } from "./dom.js";

const NOTICE_MS = 8000;
const FAILURE_MS = 20000;

let timer;

// `action` is `{ name, run }`, for a button.
export function notify(text, { failed = false, action = null } = {}) {
  const toast = $("toast");
  toast.hidden = false;
  toast.classList.toggle("failed", failed);
  $("toast-text").textContent = failed ? sentence(text) : text;
  Object.assign($("toast-undo"), { hidden: !action, textContent: action?.name, onclick: once(action?.run) });
  $("toast-close").hidden = !failed;
  clearTimeout(timer);
  timer = setTimeout(dismiss, failed ? FAILURE_MS : NOTICE_MS);
}

export function dismiss() {
  $("toast").hidden = true;
}

// Any, or only the one that starts with `text`.
export function dismissFailure(text = "") {
  if ($("toast").classList.contains("failed") && $("toast-text").textContent.startsWith(text)) dismiss();
}

document.body.append($("notices"));
$("toast-close").onclick = dismiss;
