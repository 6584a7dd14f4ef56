// The zones file's tables by kind, with their places in today's picture.

import { ask, onState, state } from "./state.js";

export let plan = { zone: [], line: [], number: [], alert: [] };
let edition = null;
let loading = null;
const listeners = [];

export const onPlan = (listener) => listeners.push(listener);

// Resolves once it is as new as the state.
export function reloadPlan() {
  if (edition === state.zones.edition) return loading;
  edition = state.zones.edition;
  const mine = ask("zones").then((fresh) => {
    if (loading !== mine) return;
    plan = fresh;
    listeners.forEach((listener) => listener());
  }, () => (edition = null));
  return (loading = mine);
}

onState(reloadPlan);
