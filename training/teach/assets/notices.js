// The notice that a change or a failure leaves.

import { $, sentence } from "./dom.js";

const NOTICE_MS = 8000;

let timer;

// A failure stays until it is dismissed or a later request works.
export function notify(text, { failed = false, undoable = false } = {}) {
  const toast = $("toast");
  toast.hidden = false;
  toast.classList.toggle("failed", failed);
  $("toast-text").textContent = failed ? sentence(text) : text;
  $("toast-undo").hidden = !undoable;
  $("toast-close").hidden = !failed;
  clearTimeout(timer);
  if (!failed) timer = setTimeout(dismiss, NOTICE_MS);
}

export function dismiss() {
  $("toast").hidden = true;
}

export function dismissFailure() {
  if ($("toast").classList.contains("failed")) dismiss();
}

// Whatever lies outside an open dialog cannot be pressed, so the notices go along.
export function openDialog(dialog) {
  dialog.append($("notices"));
  dialog.onclose = () => document.body.append($("notices"));
  if (!dialog.open) dialog.showModal();
}

document.body.append($("notices"));
$("toast-close").onclick = dismiss;
