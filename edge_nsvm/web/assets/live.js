// The live picture, the verdict, the class bars and the plots.

import { $, classColour, element, isPressed, percent, press, reconcile, sentence, setText, sleep, untilVisible } from "./dom.js";
import { Plot } from "./plot.js";

const FRAME_MS = 60;
const MOST_BARS = 10;
const NEWLINE = 10;
const STALE_MS = 3000;
const PATIENCE_MS = 10000;
const LONGEST_GAP_MS = 60000;
const GONE = "Offline: edge-nsvm is not answering. Trying again…";

const plots = {
  time: new Plot($("time"), "ms"),
  energy: new Plot($("energy"), "mJ"),
  memory: new Plot($("memory"), "MiB"),
};
let view = { crop: [0, 0, 1, 1], rotation: 0, flip: false };
let picture = null;
let lastSample = 0;
let shownMs = null;
let gapMs = 0;
let colourOf = (name, index) => classColour(index);

export const isWhole = ({ crop }) => crop[2] === 1 && crop[3] === 1;

export function setColours(choose) {
  colourOf = choose;
}

export function setView(next) {
  view = next;
  const [left, top, width, height] = view.crop.map((share) => `${100 * share}%`);
  Object.assign($("crop").style, { left, top, width, height });
  $("crop").hidden = isWhole(view);
  drawPicture();
}

// `started` is awaited before the first frame of each run of the program.
export async function startLive(started = async () => {}) {
  // The token is in a cookie by now, and need not stay on the screen.
  history.replaceState(null, "", location.pathname);
  $("heat").onclick = () => press($("heat"));
  for (let run = null; ; ) {
    // What was on the page when it was hidden is not live.
    if (document.hidden) showFault("Connecting…");
    await untilVisible();
    const pace = sleep(FRAME_MS);
    // The server answers within a second, with or without a frame.
    const silence = setTimeout(() => showFault(GONE), STALE_MS);
    try {
      const { report, jpeg } = await fetchFrame();
      if (report.page !== document.body.dataset.page) return location.reload();
      if (report.run !== run) {
        forget();
        await started();
        run = report.run;
      }
      await show(report, jpeg);
      await pace;
    } catch (fault) {
      showFault(typeof fault === "string" ? sentence(fault) : GONE);
      await sleep(1000);
    }
    clearTimeout(silence);
  }
}

async function fetchFrame() {
  const response = await fetch(isPressed($("heat")) ? "frame?heat" : "frame", { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw await response.text();
  const bytes = new Uint8Array(await response.arrayBuffer());
  const split = bytes.indexOf(NEWLINE);
  return { report: JSON.parse(new TextDecoder().decode(bytes.subarray(0, split))), jpeg: bytes.subarray(split + 1) };
}

function forget() {
  lastSample = gapMs = 0;
  shownMs = null;
  Object.values(plots).forEach((plot) => plot.clear());
}

async function show(report, jpeg) {
  const ageMs = performance.now() - shownMs;
  if (!jpeg.length) {
    if (report.fault || shownMs === null) showFault(report.fault || "Waiting for the camera…");
    // A slow camera keeps its own pace.
    else if (ageMs > STALE_MS + 2 * gapMs) showFault(`Stale: no new picture for ${Math.round(ageMs / 1000)} s.`);
    return;
  }
  [shownMs, gapMs] = [performance.now(), shownMs === null ? 0 : Math.min(ageMs, LONGEST_GAP_MS)];
  const next = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
  picture?.close();
  picture = next;
  drawPicture();
  showFault("");
  setText($("source"), report.source);
  showResult(report.result);
  showCosts(report);
}

function showFault(text) {
  setText($("fault"), text);
  $("fault").hidden = !text;
  document.body.classList.toggle("live", !text);
  if (text) showResult(null);
}

function drawPicture() {
  if (!picture) return;
  const canvas = $("picture");
  const size = [picture.width, picture.height];
  [canvas.width, canvas.height] = view.rotation % 180 ? size.reverse() : size;
  $("frame").style.setProperty("--aspect", canvas.width / canvas.height);
  const pen = canvas.getContext("2d");
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(view.flip ? -1 : 1, 1);
  pen.rotate((view.rotation * Math.PI) / 180);
  pen.drawImage(picture, -picture.width / 2, -picture.height / 2);
}

function showResult(result) {
  $("verdict").hidden = $("scores").hidden = $("heat").disabled = !result;
  $("legend").hidden = !result || !isPressed($("heat"));
  if (!result) return;
  // No class can look like this, whatever its name: it has no colour and no percentage.
  const unknown = result.label === null;
  $("verdict").classList.toggle("unknown", unknown);
  $("scores").classList.toggle("unknown", unknown);
  setText($("label"), unknown ? "Nothing I was taught" : result.label);
  setText($("sureness"), unknown ? `nearest: ${result.nearest}` : percent(result.confidence));
  setText($("explained"), result.nearest);

  const rows = result.probabilities.map(([name, share], index) => ({ name, share, colour: colourOf(name, index) }));
  $("verdict").style.setProperty("--class", rows.find(({ name }) => name === result.nearest).colour);
  if (rows.length > MOST_BARS) rows.sort((a, b) => b.share - a.share).splice(MOST_BARS);
  reconcile($("bars"), rows, ({ name }) => name, newBar, (bar, { name, share, colour }) => {
    bar.style.setProperty("--class", colour);
    bar.style.setProperty("--share", share);
    bar.classList.toggle("chosen", name === result.label);
    setText(bar.lastChild, percent(share));
  });
}

function newBar({ name }) {
  const label = element("bdi", {}, name);
  return element("li", {}, label, element("span", { className: "bar" }), element("span"));
}

function showCosts(report) {
  for (const [number, timeMs, energyMj, gated] of report.samples) {
    if (number <= lastSample) continue;
    lastSample = number;
    if (!gated) plots.time.add(timeMs);
    plots.energy.add(energyMj);
  }
  plots.memory.add(report.memory_mib);
  const [basis, name] = report.energy_source.split(/:(.*)/);
  setText($("energy").querySelector("small"), `a frame, ${basis}`);
  $("energy").title = basis === "measured" ? `Measured by ${name}, with idle power` : `Estimated from CPU time, for ${name}`;
  Object.values(plots).forEach((plot) => plot.draw());
}
