// The service worker. It keeps one export, whole, and answers from that. A new export changes this
// file, and the browser starts the new worker only once that has stored all of its own.
// EDITION, and FILES with their digests, are written above this by the export.

const FOLDER = self.registration.scope;
const CACHE = `edge-nsvm ${FOLDER} ${EDITION}`;
const PAGE = "index.html";
const urlOf = (name) => new URL(name, FOLDER).href;

/** A copy, since some hosts redirect index.html, and a browser refuses such an answer for a page. */
async function download([name, integrity]) {
  const response = await fetch(urlOf(name), { cache: "no-cache", integrity });
  const content = await response.blob();
  // Some hosts add to a page, so it has no digest. It names its edition at its very end.
  if (!response.ok || (name === PAGE && !(await content.text()).includes(EDITION))) throw new Error(`${name} is not ours`);
  return [name, new Response(content, { headers: { "Content-Type": response.headers.get("Content-Type") ?? "" } })];
}

/** The page goes in last, so a cache that has it has everything. */
async function store() {
  const files = await Promise.all(Object.entries(FILES).map(download)), cache = await caches.open(CACHE);
  files.sort(([a], [b]) => (a === PAGE) - (b === PAGE));
  for (const [name, response] of files) await cache.put(urlOf(name), response);
}

async function dropEarlierEditions() {
  for (const name of await caches.keys()) {
    if (name !== CACHE && `${name} `.startsWith(`edge-nsvm ${FOLDER} `)) await caches.delete(name);
  }
}

async function answer(event, url) {
  const kept = await caches.match(url, { cacheName: CACHE });
  // The browser has emptied the cache, or an iPhone has given the home screen's app its own.
  if (!kept && url === urlOf(PAGE)) event.waitUntil(store().catch(() => {}));
  return kept ?? fetch(event.request);
}

self.addEventListener("install", (event) => event.waitUntil(store().then(() => self.skipWaiting())));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim().then(dropEarlierEditions)));
self.addEventListener("fetch", (event) => {
  const asked = event.request.url.split(/[?#]/)[0], url = asked === FOLDER ? urlOf(PAGE) : asked;
  if (event.request.method === "GET" && Object.keys(FILES).map(urlOf).includes(url)) event.respondWith(answer(event, url));
});
