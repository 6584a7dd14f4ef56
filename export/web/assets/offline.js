// The service worker. It asks the host first, so a new export shows at the next load, and answers
// from its cache where the host is absent or slow. FILES is written above this by the export.

const PATIENCE_MS = 3000;
const FOLDER = self.registration.scope;
const CACHE = `edge-nsvm ${FOLDER}`;
const urlOf = (name) => new URL(name, FOLDER).href;

/** A copy, since some hosts redirect index.html, and a browser refuses such an answer for a page. */
async function download(url) {
  const response = await fetch(url, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${url}: HTTP status ${response.status}`);
  const headers = { "Content-Type": response.headers.get("Content-Type") ?? "" };
  return new Response(await response.arrayBuffer(), { headers });
}

async function store(urls) {
  const [cache, ...responses] = await Promise.all([caches.open(CACHE), ...urls.map(download)]);
  await Promise.all(urls.map((url, index) => cache.put(url, responses[index].clone())));
  return responses;
}

async function answer(url, fresh) {
  const kept = await caches.match(url, { cacheName: CACHE });
  if (!kept) return fresh.catch(() => fetch(url));
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, kept));
  return Promise.race([fresh.catch(() => kept), late]);
}

self.addEventListener("install", (event) => {
  event.waitUntil(store(FILES.map(urlOf)).then(() => self.skipWaiting()));
});

self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const asked = event.request.url.split(/[?#]/)[0], url = asked === FOLDER ? urlOf("index.html") : asked;
  if (event.request.method !== "GET" || !FILES.map(urlOf).includes(url)) return;
  const fresh = store([url]).then(([response]) => response);
  event.waitUntil(fresh.catch(() => {}));
  event.respondWith(answer(url, fresh));
});
