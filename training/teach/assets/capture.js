// Capturing while a button or a key is held. Each hold is one step to undo.

import { $, sleep } from "./dom.js";
import { onPicture, pausePicture, shownKey } from "./live.js";
import { dismissFailure, notify } from "./notices.js";
import { act, isTapped, newId } from "./state.js";
import { forgetTaps, isTyping, offerUndo } from "./undo.js";

const CAPTURE_MS = 160;
const TOUCH_DELAY_MS = 350;
const SCROLL_WITHIN_MS = 1500;
const NO_PICTURE = "There is no picture to store.";
const HOLD_KEYS = [" ", "Enter"];

let held = null;

onPicture(() => dismissFailure(NO_PICTURE));

// Stores the very picture that is on the screen.
export async function captureShown(shelf, query) {
  forgetTaps();
  if (shownKey) return pausePicture(act(`capture/${shelf}`, {}, { ...query, shown: shownKey }));
  notify(NO_PICTURE, { failed: true });
  return false;
}

// Takes one photo after `delayMs`, and more until `release`.
async function hold(card, delayMs = 0) {
  const mine = (held = { step: newId(), startMs: performance.now(), photos: 0 });
  if (delayMs) await sleep(delayMs);
  if (held !== mine) return;
  mine.begun = true;
  card.classList.add("capturing");
  let [worked, stored] = [true, null];
  while (worked && held === mine) {
    const pace = sleep(CAPTURE_MS);
    if (stored !== shownKey) {
      stored = shownKey;
      mine.photos += worked = await captureShown(card.dataset.key, { step: mine.step });
    }
    await pace;
  }
  card.classList.remove("capturing");
  if (mine.scrolled && mine.photos) act("undo", {}, { step: mine.step });
  else if (worked) offerUndo();
}

function release(event) {
  // The browser cancels a touch once it has become a scroll.
  if (held && event?.type === "pointercancel") held.scrolled = performance.now() - held.startMs < SCROLL_WITHIN_MS;
  held = null;
}

export function wireCapture(card, button) {
  let pressed = null;
  button.onpointerdown = (event) => {
    if (event.button) return;
    // A finger may have come down to scroll.
    hold(card, event.pointerType === "mouse" ? 0 : TOUCH_DELAY_MS);
    pressed = held;
  };
  // A tap ends before its hold begins, and a screen reader clicks without pressing anything.
  button.onclick = (event) => {
    if (event.detail && pressed?.begun) return;
    hold(card);
    release();
  };
  button.oncontextmenu = (event) => event.preventDefault();
  button.onkeydown = button.onkeyup = (event) => {
    if (!HOLD_KEYS.includes(event.key)) return;
    event.preventDefault();
    if (event.type === "keydown" && !event.repeat) hold(card);
  };
}

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
  const card = /^[1-9]$/.test(event.key) && $("classes").children[event.key - 1];
  if (!card || document.querySelector("dialog[open]")) return;
  if (isTapped()) card.querySelector(".tap").click();
  else hold(card);
});
for (const type of ["keyup", "pointerup", "pointercancel", "blur", "visibilitychange"]) addEventListener(type, release);
