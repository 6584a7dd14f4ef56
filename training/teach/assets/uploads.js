// One queue of uploads. Its notice names each file that failed, and stays until dismissed.

import { $, plural } from "./dom.js";
import { dismiss } from "./notices.js";
import { OFFLINE, newId, send, state } from "./state.js";
import { offerUndo } from "./undo.js";

let waiting = [];
let failed = [];
let added = 0;
let busy = false;
let step = null;

function show() {
  const total = added + failed.length + waiting.length;
  const head = busy ? `Uploading ${total - waiting.length + 1} of ${total}…` : `Added ${added} of ${plural(total, "photo")}`;
  $("uploads-text").textContent = [head, ...failed.map(({ fault }) => fault)].join("\n");
  $("uploads").classList.toggle("failed", failed.length > 0);
  $("uploads").hidden = !busy && !failed.length;
  $("uploads-retry").hidden = $("uploads-close").hidden = busy;
  if ($("uploads").hidden) offerUndo(head, step);
}

async function sendFile({ shelf, file, step }) {
  if (file.size > state.upload_limit_bytes) return `over the limit of ${$("limit").textContent} a photo`;
  // To `fetch`, a folder or a file that has gone looks like a lost connection.
  if (!(await file.slice(0, 1).arrayBuffer().catch(() => null))) return "the browser cannot read it";
  return send(`upload/${shelf}`, file, { name: file.name, step });
}

async function enqueue(items) {
  waiting.push(...items);
  if (busy || !items.length) return;
  busy = true;
  dismiss();
  while (waiting.length) {
    show();
    ({ step } = waiting[0]);
    const fault = await sendFile(waiting[0]);
    // Each of the rest would wait as long, for the same answer.
    for (const item of waiting.splice(0, fault === OFFLINE ? Infinity : 1)) {
      if (fault) failed.push({ ...item, fault: fault.startsWith(item.file.name) ? fault : `${item.file.name}: ${fault}` });
      else added++;
    }
  }
  busy = false;
  show();
  if (!failed.length) added = 0;
}

export function upload(shelf, files) {
  const step = newId();
  enqueue([...files].map((file) => ({ shelf, file, step })));
}

$("uploads-retry").onclick = () => enqueue(failed.splice(0));
$("uploads-close").onclick = () => {
  [failed, added] = [[], 0];
  $("uploads").hidden = true;
};
addEventListener("beforeunload", (event) => busy && event.preventDefault());
// A file that misses its card would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
