// Whatever fields the frame and its zones have, and the readings that stages make of them.

import { $, element, reconcile, setText } from "./dom.js";

// `report` is null while there is no picture. The fields in `shown` have a place of their own.
export function showReadings(report, shown) {
  const own = (report?.fields ?? []).filter((field) => !shown.includes(field));
  const rows = [{ kind: "", name: "", fields: own }, ...(report?.readings ?? [])].filter(({ fields }) => fields.some(({ text }) => text));
  $("readings").hidden = !rows.length;
  const newRow = ({ name }) => element("li", {}, element("bdi", {}, name), element("b"));
  reconcile($("readings"), rows, ({ kind, name }) => `${kind} ${name}`, newRow, (row, { fields }) => {
    setText(row.lastChild, fields.map(({ text }) => text).filter(Boolean).join(" · "));
    row.classList.toggle("raised", fields.some(({ kind, value }) => kind === "flag" && value));
  });
}
