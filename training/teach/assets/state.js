// The server's state, and requests that change it.

import { sleep, untilVisible } from "./dom.js";
import { dismissFailure, notify } from "./notices.js";

export const OFFLINE = "Offline: edge-nsvm is not answering.";
const PATIENCE_MS = 20000;
const SLOWEST_BYTES_PER_MS = 20;

export let state = null;
const listeners = [];
let posting = 0;
let posts = 0;
let wake = () => {};
let queue = Promise.resolve();
let showing = "";

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

// The id is stored only between pages, so a reload keeps it and a duplicated tab gets its own.
export const tab = sessionStorage.tab ?? newId();
sessionStorage.clear();
addEventListener("pageshow", () => sessionStorage.clear());
addEventListener("pagehide", () => (sessionStorage.tab = tab));

export const onState = (listener) => listeners.push(listener);

function accept(next) {
  state = next;
  listeners.forEach((listener) => listener());
}

export const address = (path, query) => `${path}?${new URLSearchParams({ tab, showing, ...query })}`;
export const showShelf = (key) => (showing = key);

export const taughtClasses = () => state.classes.filter((shelf) => shelf.is_class);
// Whether photos are labelled by tapping the picture, and not by holding a button.
export const isTapped = () => state.manner.points || state.zones.count > 1;

// Resolves to the JSON answer, or throws a sentence.
export async function ask(path, { query, body, patienceMs = PATIENCE_MS } = {}) {
  const signal = AbortSignal.timeout(patienceMs + Math.round((body?.size ?? 0) / SLOWEST_BYTES_PER_MS));
  const offline = () => Promise.reject(OFFLINE);
  const response = await fetch(address(path, query), { method: body ? "POST" : "GET", body, signal }).catch(offline);
  if (!response.ok) throw await response.text().catch(offline);
  return response.json().catch(offline);
}

// Resolves to the cause of a failure, or to nothing.
export async function send(path, body, query) {
  posting++;
  const { next, fault } = await ask(path, { body, query }).then((next) => ({ next }), (fault) => ({ fault }));
  posting--;
  posts++;
  if (fault) return fault;
  accept(next);
  if (state.training.phase === "running") wake();
}

// Resolves to whether it worked, having said why if not.
export async function post(path, fields = {}, query = {}) {
  const fault = await send(path, new URLSearchParams(fields), query);
  if (fault) notify(fault, { failed: true });
  else dismissFailure();
  return !fault;
}

// Changes reach the server in the order in which they were made.
export const inTurn = (job) => (queue = queue.then(job, job));
export const act = (...request) => inTurn(() => post(...request));

export async function followState() {
  for (;;) {
    await untilVisible();
    const before = posts;
    // The live picture reports a lost connection.
    const next = await ask("state").catch(() => null);
    if (next) dismissFailure("Offline");
    // An answer that crossed a post may be older than the post's own.
    if (next && !posting && posts === before) accept(next);
    const running = state?.training.phase === "running" && !state.training.automatic;
    await Promise.race([sleep(running ? 100 : 1000), new Promise((resolve) => (wake = resolve))]);
  }
}

// The view is in the address only so that a new one loads the picture again.
export function thumbnail(shelf, photo) {
  return `photos/${shelf}/${photo}?${Object.values(state.view)}`;
}
