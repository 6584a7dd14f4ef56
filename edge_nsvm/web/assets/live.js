// Fetching frames, and saying so when they stop.

import { $, isPressed, sentence, setText, sleep, untilVisible } from "./dom.js";
import { chosenZone, setLayout, showFindings } from "./findings.js";
import { clearCosts, showCosts } from "./plot.js";
import { isZoomed, setPicture } from "./stage.js";

const FRAME_MS = 60;
const HELD_FRAME_MS = 1000;
const STALE_MS = 3000;
const PATIENCE_MS = 10000;
const LONGEST_GAP_MS = 60000;
const NEWLINE = 10;
const GONE = "Offline: edge-nsvm is not answering. Trying again…";

let edition = "";
let shownMs = null;
let gapMs = 0;
let held = false;
let paused = null;
// The server's key for the picture on the screen, if it keeps the frames that it sends.
export let shownKey = "";

let pictureListener = () => {};
export const onPicture = (listener) => (pictureListener = listener);

// No other frame is shown, and so the server keeps this one, until `work` is done.
export function pausePicture(work) {
  paused = Promise.allSettled([paused, work]).then(() => {});
  return work;
}

// While it is held, the stage is someone else's to draw on.
export function holdPicture(hold) {
  [held, shownKey] = [hold, ""];
  if (hold) showFault("");
}

// A line of JSON, then any JPEG. A refusal is thrown as its text.
export async function fetchFrame(address, options) {
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (!response.ok) throw await response.text();
  const bytes = new Uint8Array(await response.arrayBuffer());
  const split = bytes.indexOf(NEWLINE);
  const jpeg = new Blob([bytes.subarray(split + 1)], { type: "image/jpeg" });
  return { report: JSON.parse(new TextDecoder().decode(bytes.subarray(0, split))), jpeg };
}

export const describeFault = (fault) => (typeof fault === "string" ? sentence(fault) : GONE);

// `changed` is awaited when the program has started, and whenever its model or zones change.
export async function startLive({ changed = async () => {}, tab = "" }) {
  // The token is in a cookie by now, and need not stay on the screen.
  history.replaceState(null, "", location.pathname + location.hash);
  for (let run = null; ; ) {
    // What was on the page when it was hidden is not live.
    if (document.hidden) showFault("Connecting…");
    await untilVisible();
    // The server answers within a second, with or without a frame.
    const silence = setTimeout(() => showFault(GONE), STALE_MS);
    let pace = sleep(held ? HELD_FRAME_MS : FRAME_MS);
    try {
      const { report, jpeg } = await fetchFrame(frameAddress(tab));
      clearTimeout(silence);
      if (report.page !== document.body.dataset.page) return location.reload();
      report.offline.forEach((offline, index) => $("cameras")?.children[index]?.classList.toggle("offline", offline));
      if (report.run !== run) {
        [edition, shownMs, gapMs] = ["", null, 0];
        clearCosts();
      }
      if (report.run !== run || report.layout) await changed(report.layout);
      run = report.run;
      if (report.layout) {
        setLayout(report.layout);
        edition = report.edition;
      }
      if (!jpeg.size) showSilence(report.fault);
      else if (edition === report.edition) await show(report, jpeg);
    } catch (fault) {
      showFault(describeFault(fault));
      pace = sleep(1000);
    }
    clearTimeout(silence);
    await pace;
  }
}

function frameAddress(tab) {
  const query = new URLSearchParams(isPressed($("heat")) && !held ? { heat: chosenZone } : {});
  query.set("edition", edition);
  if (tab && !held) Object.entries({ tab, shown: shownKey }).forEach((pair) => query.set(...pair));
  if (isZoomed() && !held) query.set("large", "");
  return `frame?${query}`;
}

function showSilence(fault) {
  const ageMs = performance.now() - shownMs;
  if (held) showFault("");
  else if (fault || shownMs === null) showFault(fault || "Waiting for the camera…");
  // A slow camera keeps its own pace.
  else if (ageMs > STALE_MS + 2 * gapMs) showFault(`Stale: no new picture for ${Math.round(ageMs / 1000)} s.`);
}

async function show(report, jpeg) {
  const picture = await createImageBitmap(jpeg);
  for (let awaited = null; awaited !== paused; ) await (awaited = paused);
  [shownMs, gapMs] = [performance.now(), shownMs === null ? 0 : Math.min(performance.now() - shownMs, LONGEST_GAP_MS)];
  showFault("");
  setText($("source"), report.source);
  showCosts(report);
  if (held) return picture.close();
  shownKey = report.shown ?? "";
  showFindings(report);
  setPicture(picture);
  pictureListener();
}

function showFault(text) {
  setText($("fault"), text);
  $("fault").hidden = !text;
  document.body.classList.toggle("live", !text);
  if (!text) return;
  shownKey = "";
  showFindings(null);
}
