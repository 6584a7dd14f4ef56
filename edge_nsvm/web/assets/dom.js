// Small helpers. Text reaches the page only as text nodes: the content policy forbids innerHTML.

export const $ = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const percent = (share) => `${Math.round(100 * share)}%`;
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
// The server's messages are written to follow "Error:". One that starts with a file's name keeps its case.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z']* )/, (first) => first.toUpperCase()).replace(/(?<![.…?])$/, ".");

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Screen readers repeat a status whenever it is set.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

export function press(button, pressed = !isPressed(button)) {
  button.setAttribute("aria-pressed", pressed);
  return pressed;
}

// Gives `parent` a child for each item. Those that stay keep their focus and their pictures.
export function reconcile(parent, items, keyOf, create, update = () => {}) {
  const wanted = new Set(items.map(keyOf));
  const kept = new Map();
  for (const node of [...parent.children]) {
    if (wanted.has(node.dataset.key)) kept.set(node.dataset.key, node);
    else node.remove();
  }
  let next = parent.firstElementChild;
  items.forEach((item, index) => {
    const node = kept.get(keyOf(item)) ?? create(item);
    node.dataset.key = keyOf(item);
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
    update(node, item, index);
  });
}

// A hidden tab asks for nothing, so the device does nothing for it.
export async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// A click's handler that the second half of a double click does not reach.
export const once = (handler) => (event) => event.detail < 2 && handler(event);
