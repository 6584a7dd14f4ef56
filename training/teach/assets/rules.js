// The dialog for the zones file's lines, numbers and alerts. A control's name is its key there.

import { $, element, press, reconcile, sentence, setText } from "./dom.js";
import { onPlan, plan, reloadPlan } from "./plan.js";
import { onState, state } from "./state.js";
import { openDialog } from "./tools.js";
import { actUndoably } from "./undo.js";

const KINDS = { line: "Line", number: "Number", alert: "Alert" };
const MOST_DIGITS = 9;

const form = $("rule-form");
let editing = null;
let digits = [];

const control = (name) => form.elements[name];
const named = () => [...form.querySelectorAll("[name]")].filter((each) => each.checkVisibility());

function fill(select, options, value) {
  select.replaceChildren(...options.map(([key, text = key]) => new Option(text, key)));
  if (value !== undefined) select.value = value;
}

function open(kind, table = null) {
  editing = kind && { kind, old: table?.name ?? null };
  HTMLFormElement.prototype.reset.call(form); // A control named `reset` hides the method.
  for (const part of form.querySelectorAll("[data-kind]")) part.hidden = part.dataset.kind !== kind;
  $("rule-delete").hidden = !table;
  const zones = plan.zone.map(({ name }) => name);
  digits = table?.zones?.map(String) ?? (zones.length <= MOST_DIGITS ? zones : []);
  const subjects = [["{}", "Whole picture"], ...["zone", "number"].flatMap((key) => plan[key].map(({ name }) => [JSON.stringify({ [key]: name }), name]))];
  fill($("rule-subject"), subjects, JSON.stringify({ zone: table?.zone?.toString(), number: table?.number?.toString() }));
  const label = (table?.state ?? table?.count)?.toString();
  const classes = [...(state.model?.classes ?? []), ...state.classes.map(({ name }) => name), ...(label ? [label] : [])];
  fill($("rule-class"), [...new Set(classes)].map((name) => [name]), label);
  $("rule-test").value = ["above", "below"].find((key) => table?.[key] !== undefined) ?? (!table && state.manner.points ? "above" : "is");
  $("rule-limit").value = table?.above ?? table?.below ?? "";
  for (const [key, value] of Object.entries(table ?? {})) {
    if (control(key)) control(key)[control(key).type === "checkbox" ? "checked" : "value"] = value;
  }
  show();
}

function show() {
  form.hidden = !editing;
  $("rule-home").hidden = Boolean(editing);
  const rows = Object.keys(KINDS).flatMap((kind) => plan[kind].map((table) => ({ kind, table })));
  reconcile($("rule-list"), rows, (row) => JSON.stringify(row), ({ kind, table }) =>
    element("button", { onclick: () => open(kind, table) }, `${KINDS[kind]} “${table.name}”`),
  );
  $("add-number").hidden = state.manner.points || !plan.zone.length;
  setText($("rule-fault"), state.zones.caution && sentence(state.zones.caution));
  if (!editing) return;
  reconcile($("rule-digits"), plan.zone, ({ name }) => name, ({ name }) => {
    const onclick = () => show((digits = digits.includes(name) ? digits.filter((each) => each !== name) : [...digits, name]));
    return element("button", { type: "button", onclick });
  }, (button, { name }) => setText(button, press(button, digits.includes(name)) ? `${digits.indexOf(name) + 1}: ${name}` : name));
  const onNumber = "number" in JSON.parse($("rule-subject").value);
  $("rule-class").parentElement.hidden = $("rule-test").options[0].disabled = onNumber;
  if (onNumber && $("rule-test").value === "is") $("rule-test").value = "above";
  $("rule-limits").hidden = $("rule-test").value === "is";
}

// Every key that the form stands for, and null for those that the file is to lack.
function written() {
  const valueOf = ({ type, checked, value }) => (type === "checkbox" ? checked || null : !value.trim() ? null : type === "number" ? +value : value.trim());
  const table = Object.fromEntries(named().map((each) => [each.name, valueOf(each)]));
  // An earlier value stays in the file, where a run that has taken it does not take it again.
  if (editing.kind === "number") return { ...table, zones: digits, set: valueOf($("rule-value")) ?? undefined };
  if (editing.kind !== "alert") return table;
  const [subject, test, label] = [JSON.parse($("rule-subject").value), $("rule-test").value, $("rule-class").value];
  const rule = test === "is" ? { state: label } : { count: "number" in subject ? null : label, [test]: valueOf($("rule-limit")) };
  return { zone: null, number: null, state: null, count: null, above: null, below: null, hysteresis: null, ...table, ...subject, ...rule };
}

async function save(tables) {
  const { kind, old } = editing;
  if (await actUndoably("edit-zones", { kind, old: JSON.stringify(old), new: JSON.stringify(tables) })) open(null);
}

$("edit-rules").onclick = async () => {
  await reloadPlan();
  open(null);
  openDialog($("rules"));
};
$("add-number").onclick = () => open("number");
$("add-alert").onclick = () => open("alert");
$("rules-close").onclick = () => (editing ? open(null) : $("rules").close());
$("rule-delete").onclick = () => save([]);
form.onchange = show;
form.onsubmit = (event) => {
  event.preventDefault();
  save([written()]);
};
onPlan(() => $("rules").open && show());
onState(() => $("rules").open && show());
