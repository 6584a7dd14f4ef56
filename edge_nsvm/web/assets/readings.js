// Whatever fields the frame and its zones have, and the readings that stages make of them.

import { $, element, reconcile, setText } from "./dom.js";
import { VIEW_NOTICES } from "./marks.js";

const viewOf = (report) => report?.fields.find(({ name }) => name === "view");
export const isBlind = (report) => ["lost", "frozen"].includes(viewOf(report)?.value);

// `report` is null while there is no picture. The fields in `shown` have a place of their own.
export function showReadings(report, shown) {
  const view = viewOf(report);
  $("view-notice").hidden = !VIEW_NOTICES[view?.value];
  $("view-notice").classList.toggle("blind", isBlind(report));
  setText($("view-notice").firstChild, VIEW_NOTICES[view?.value] ?? "");
  // A page that is only for watching changes nothing.
  $("accept-view").hidden = view?.value === "frozen" || document.body.dataset.page === "watch";
  const own = (report?.fields ?? []).filter((field) => field !== view && !shown.includes(field));
  const rows = [{ kind: "", name: "", fields: own }, ...(report?.readings ?? [])].filter(({ fields }) => fields.some(({ text }) => text));
  $("readings").hidden = !rows.length;
  const newRow = ({ name }) => element("li", {}, element("bdi", {}, name), element("b"));
  reconcile($("readings"), rows, ({ kind, name }) => `${kind} ${name}`, newRow, (row, { fields }) => {
    setText(row.lastChild, fields.map(({ text }) => text).filter(Boolean).join(" · "));
    row.classList.toggle("raised", fields.some(({ kind, value }) => kind === "flag" && value));
  });
}

// The live picture reports a lost connection.
$("accept-view").onclick = () => fetch("accept-view", { method: "POST" }).catch(() => {});
