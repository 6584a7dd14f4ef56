// The page. It follows the module, marks.js, heat.js and photo.js in one inline script.

const SHOWN_PIXELS = 1 << 22;
const STALE_MS = 3000, SAVE_MS = 1000, UPDATE_MS = 3600e3;
const MAX_CLASS_ROWS = 8;
const TIMED_FRAMES = 30; // A browser's clock is too coarse for one frame.
const OR_PHOTO = "You can still choose a photo.";
const CAMERA_FAULTS = {
  NotAllowedError: "The camera was refused. Allow it for this site in the browser's settings, then tap Camera.",
  NotFoundError: "No camera was found. Connect one, then tap Camera.",
  NotReadableError: "The camera is in use. Close the other app that has it, then tap Camera.",
};

const byId = (id) => document.getElementById(id);
const settings = JSON.parse(byId("settings").textContent);
const video = document.querySelector("video"), picture = byId("picture");
const pen = picture.getContext("2d", { willReadFrequently: true });
const isOn = (id) => byId(id).getAttribute("aria-pressed") === "true";
const setOn = (id, on) => byId(id).setAttribute("aria-pressed", on);
const percent = (share) => `${Math.round(100 * share)}%`;

const STORE = `edge-nsvm ${new URL(".", location.href).pathname}`;
let watcher; // The camera's sensor. Each photo has one of its own, as if `run` were given only that.
let shown; // {sensor, image, answer}
let timesMs = [], tapped, savedMs = 0, day = new Date().toDateString();
let turn = 0; // Rises with each change of source, so that a late frame or photo is dropped.

const labelsSeen = [];
function colourOf(label) {
  if (label !== null && !labelsSeen.includes(label)) labelsSeen.push(label);
  return label === null ? null : classColour(labelsSeen.indexOf(label));
}

function say(sentence) {
  byId("notice").textContent = sentence;
  byId("notice").hidden = !sentence;
}

async function loadModels() {
  for (const [name, digest] of Object.entries(settings.digests)) digests.set(new URL(name, location.href).href, digest);
  // A browser compiles code as it is first used, which would count in the first photo's time.
  const first = await Sensor.load();
  for (let i = 0; i < 3; i++) setOn("evidence", first.see(new ImageData(320, 240)).zones.length < 2);
  first.classes.forEach(colourOf);
  try {
    const saved = JSON.parse(localStorage.getItem(STORE));
    [watcher, day] = [await Sensor.load(undefined, { saved }), saved.day];
  } catch {
    watcher = await Sensor.load(); // Nothing is stored yet, or storage is barred.
  }
}

function save() {
  savedMs = performance.now();
  try {
    localStorage.setItem(STORE, JSON.stringify({ ...watcher.save(), day }));
  } catch {} // The totals then last only while the page is open.
}

/** A result in a few words, and a few more. */
function describe({ label, nearest, confidence, counts, anomaly }) {
  if (label === null) return ["Unknown", nearest === undefined ? "" : `nearest is ${nearest}`];
  if (anomaly !== undefined) return [label, `score ${anomaly.toFixed(2)}, limit 1`];
  if (counts) return [tally(Object.entries(counts)) || label, ""];
  return [label, percent(confidence)];
}

const tally = (counts) => counts.filter(([, count]) => count).map(([name, count]) => `${count} ${name}`).join(", ");

function describeZones(zones) {
  const counts = new Map();
  for (const result of zones) {
    for (const [name, count] of result.counts ? Object.entries(result.counts) : [[result.label ?? "unknown", 1]]) {
      counts.set(name, (counts.get(name) ?? 0) + count);
    }
  }
  return [tally([...counts].sort()) || "nothing", `in ${zones.length} zone${zones.length > 1 ? "s" : ""}`];
}

/** Rows are [name, value, share of the bar, label for its colour]. */
function rowsOf({ frame, zones }) {
  if (zones.length) {
    const stay = ({ dwell_s: seconds }) => (seconds ? `, ${Math.floor(seconds)} s` : "");
    return zones.map((each) => [each.zone, describe(each)[0] + stay(each), each.confidence ?? 0, each.label]);
  }
  const { counts, probabilities = {}, label } = frame;
  if (counts) {
    const most = Math.max(1, ...Object.values(counts));
    return Object.entries(counts).map(([name, count]) => [name, count, count / most, name]);
  }
  const shares = Object.entries(probabilities);
  if (shares.length > MAX_CLASS_ROWS) shares.sort((a, b) => b[1] - a[1]).length = MAX_CLASS_ROWS;
  return shares.map(([name, share]) => [name, percent(share), share, label === null ? null : name]);
}

const totalsText = (crossings) => Object.entries(crossings).map(([name, total], _, all) => (
  `${all.length > 1 ? `${name} ` : ""}${total.in} in, ${total.out} out`
)).join("; ");

const readingsOf = ({ numbers, lines }) => [
  ...numbers.map(({ number, text, unit }) => [number, text === null ? "no reading yet" : `${text} ${unit}`.trim()]),
  ...lines.map(({ line, crossings }) => [line, totalsText(crossings)]),
];

function showRows(list, rows) {
  list.hidden = !rows.length;
  while (list.children.length > rows.length) list.lastChild.remove();
  while (list.children.length < rows.length) {
    list.appendChild(document.createElement("li")).append(document.createElement("bdi"), document.createElement("bdi"));
  }
  rows.forEach(([name, value, share = 0, label = null], index) => {
    const row = list.children[index];
    [row.firstChild.textContent, row.lastChild.textContent] = [name, value];
    row.style.setProperty("--share", percent(share));
    row.style.setProperty("--class", colourOf(label) ?? "gray");
  });
}

function drawMarks() {
  const canvas = byId("marks"), { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const marker = Object.assign(canvas.getContext("2d"), { toScreen: ([x, y]) => [x * width, y * height] });
  marker.scale(devicePixelRatio, devicePixelRatio);
  if (!shown) return;
  const { frame, zones, lines } = shown.answer, isWhole = (crop) => crop.flat().every((share) => share === 0 || share === 1);
  if (frame && !isWhole(frame.crop)) paintZones(marker, [frame.crop], null, { width: 2 });
  for (const { corners, label } of zones) paintZones(marker, [corners], colourOf(label), { fill: isOn("evidence") ? 0 : 0.2 });
  for (const { label, x, y } of [frame, ...zones].flatMap((result) => result?.objects ?? [])) paintPoint(marker, [x, y], colourOf(label), 4);
  for (const { corners, zone } of zones) paintCaption(marker, corners, zone, zone === tapped);
  for (const { from, to, line } of lines) paintLine(marker, from, to, line);
}

function classify(sensor, image) {
  const { width, height } = image, explain = isOn("evidence");
  const answer = sensor.see(image, { explain, timeMs: sensor === watcher ? performance.now() : undefined });
  const { view, frame, zones } = answer;
  shown = { sensor, image, answer };
  timesMs = [...timesMs.slice(1 - TIMED_FRAMES), answer.time_ms];
  const meanMs = timesMs.reduce((sum, ms) => sum + ms) / timesMs.length;

  byId("stage").style.setProperty("--aspect", width / height);
  for (const id of ["picture", "marks", "verdict"]) byId(id).hidden = false;
  byId("heat").hidden = byId("legend").hidden = !explain;
  if (explain) drawHeat(byId("heat"), width / height, zones.length ? zones : [frame]);
  drawMarks();
  byId("view").hidden = view === "ok";
  byId("accept").hidden = byId("as-drawn").hidden = view === "frozen" || !settings.placed;
  if (byId("view-text").textContent !== VIEW_NOTICES[view]) byId("view-text").textContent = VIEW_NOTICES[view] ?? "";
  [byId("label").textContent, byId("detail").textContent] = zones.length ? describeZones(zones) : describe(frame);
  byId("time").textContent = `${meanMs.toFixed(1)} ms per frame of ${width}×${height}`;
  showRows(byId("readings"), readingsOf(answer));
  showRows(byId("rows"), rowsOf(answer));
}

function acceptView(asDrawn) {
  const { sensor, image } = shown;
  say(sensor.acceptView(image, { asDrawn }) ? "" : "This picture shows too little to be taken as the view.");
  classify(sensor, image);
  save();
}

function hideFindings() {
  for (const id of ["picture", "heat", "marks", "view", "readings", "verdict", "rows", "legend"]) byId(id).hidden = true;
  byId("time").textContent = "";
}

function showFrame() {
  resize(picture, video.videoWidth, video.videoHeight);
  pen.drawImage(video, 0, 0);
  if (day !== (day = new Date().toDateString())) settings.daily.forEach((line) => watcher.resetTotals(line));
  classify(watcher, pen.getImageData(0, 0, picture.width, picture.height));
  if (performance.now() - savedMs > SAVE_MS) save();
}

function stopCamera(sentence = "") {
  for (const track of video.srcObject?.getTracks() ?? []) track.stop();
  video.srcObject = null;
  timesMs = [];
  setOn("camera", false);
  say(sentence);
  return ++turn;
}

async function startCamera() {
  if (!isSecureContext) {
    say(`The camera works only on a page served over HTTPS. Open this one at an https:// address. ${OR_PHOTO}`);
    return;
  }
  const own = stopCamera("Waiting for the camera. Allow it when the browser asks.");
  const width = Math.max(640, Math.round(Math.sqrt(settings.camera_area * 4 / 3)));
  const nextFrame = video.requestVideoFrameCallback?.bind(video) ?? requestAnimationFrame;
  const fail = (error) => own === turn && stopCamera(
    `${CAMERA_FAULTS[error.name] ?? `The camera failed (${error.message}). Tap Camera to try again.`} ${OR_PHOTO}`,
  );
  let shownMs = performance.now(), shownFrames = 0, waiting = true;
  const framesSoFar = () => video.getVideoPlaybackQuality().totalVideoFrames;
  const show = () => {
    try {
      if (!video.videoWidth) return;
      if (waiting) say("");
      [shownMs, shownFrames, waiting] = [performance.now(), framesSoFar(), false];
      showFrame();
    } catch (error) {
      fail(error);
    }
  };
  const frame = () => own === turn && (show(), nextFrame(frame));
  // Some browsers make no callback for a video that is as good as hidden, and a camera can stall.
  const watch = () => {
    if (own !== turn) return;
    const ageMs = document.hidden ? 0 : performance.now() - shownMs;
    if (ageMs > STALE_MS / 10 && framesSoFar() > shownFrames) show();
    else if (ageMs > STALE_MS) {
      waiting = true;
      hideFindings();
      say(`The camera gives no picture. Tap Camera twice to start it again. ${OR_PHOTO}`);
    }
    setTimeout(watch, STALE_MS / 10);
  };
  setOn("camera", true);
  try {
    // These are wishes, not demands. Without resizeMode, a browser crops the frame to meet them.
    const stream = await navigator.mediaDevices.getUserMedia({
      video: { facingMode: "environment", resizeMode: "none", width, height: Math.round(width * 3 / 4) },
    });
    const [track] = stream.getTracks();
    if (own !== turn) return track.stop();
    track.onended = () => fail(new Error("it was disconnected"));
    video.srcObject = stream;
    shownMs = performance.now();
    watch();
    await video.play();
    nextFrame(frame);
  } catch (error) {
    fail(error);
  }
}

async function showPhoto(file) {
  const own = stopCamera();
  try {
    const photo = await readPhoto(file, settings.levels), scale = Math.min(1, Math.sqrt(SHOWN_PIXELS / (photo.width * photo.height)));
    const sensor = await Sensor.load(undefined, { saved: { view: watcher.save().view } }), bitmap = await createImageBitmap(photo);
    if (own === turn) {
      resize(picture, photo.width * scale, photo.height * scale);
      pen.drawImage(bitmap, 0, 0, picture.width, picture.height);
      classify(sensor, photo);
    }
    bitmap.close();
  } catch {
    if (own !== turn) return;
    hideFindings();
    say(`This browser cannot read ${file.name} as a photo, or it is damaged. Choose a JPEG or a PNG.`);
  }
}

async function keepOffline() {
  const tell = (sentence) => { byId("offline").textContent = sentence; }, workers = navigator.serviceWorker;
  if (!workers) return tell("To work offline, the page needs HTTPS and a window that is not private.");
  try {
    const earlier = await workers.getRegistration();
    const stored = earlier?.active?.scriptURL === new URL("offline.js", location.href).href;
    const update = () => workers.ready.then((registration) => registration.update()).catch(() => {});
    if (stored) update();
    setInterval(update, UPDATE_MS);
    const { installing } = stored ? {} : await workers.register("offline.js");
    while (installing && installing.state !== "activated") {
      if (installing.state === "redundant") throw new Error();
      await new Promise((resolve) => { installing.onstatechange = resolve; });
    }
    // Only Safari has `standalone`. Its home screen's apps have storage of their own.
    const onceMore = navigator.standalone === false ? " Open it from there once while online." : "";
    tell(`The page works offline now, and can be added to the home screen.${onceMore}`);
  } catch {
    tell("It could not be stored for use offline. The host must have the whole folder, and serve offline.js as JavaScript.");
  }
}

async function main() {
  if (location.protocol === "file:") {
    return say("A browser cannot run this page from a file. Put the folder on a web host with HTTPS, "
      + "or run “python -m http.server -b 127.0.0.1” in it and open http://127.0.0.1:8000.");
  }
  try {
    await loadModels();
  } catch (error) {
    const remedy = knows(BITSELECT) ? " Check that the whole folder is on the host, then reload." : "";
    return say(`The model could not be loaded: ${error.message}.${remedy}`);
  } finally {
    keepOffline();
  }
  for (const button of byId("buttons").children) button.disabled = false;
  startCamera();
}

// A new export has been stored whole, and has taken the place of this one.
if (navigator.serviceWorker?.controller) navigator.serviceWorker.oncontrollerchange = () => location.reload();
byId("camera").onclick = () => (isOn("camera") ? stopCamera() : startCamera());
byId("choose").onclick = () => byId("photo").click();
byId("photo").onchange = ({ target }) => {
  if (target.files.length) showPhoto(target.files[0]);
  target.value = ""; // So that the same file can be chosen again.
};
byId("evidence").onclick = () => {
  setOn("evidence", !isOn("evidence"));
  if (!picture.hidden) classify(shown.sensor, shown.image);
};
byId("accept").onclick = () => acceptView(false);
byId("as-drawn").onclick = () => acceptView(true);
addEventListener("pagehide", () => watcher && save());
byId("marks").onclick = ({ offsetX, offsetY, target }) => {
  tapped = shown.answer.zones.find(({ corners }) => contains(corners, [offsetX / target.clientWidth, offsetY / target.clientHeight]))?.zone;
  drawMarks();
};
new ResizeObserver(drawMarks).observe(byId("stage"));
// A phone pauses the video while the page is out of sight.
document.onvisibilitychange = () => !document.hidden && video.srcObject && video.play().catch(startCamera);
addEventListener("beforeinstallprompt", (offer) => {
  byId("install").hidden = false;
  byId("install").onclick = () => {
    byId("install").hidden = true;
    offer.prompt();
  };
});
main();
