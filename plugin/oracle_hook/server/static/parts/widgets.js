// The small pieces that every page is made of. A tone is good, warn, bad, busy or quiet.
import { el } from "../lib/dom.js";
import { folderName, inZone, relative } from "../lib/format.js";

const TOAST_MS = 8000;
const WAYS_BACK = {
  project_missing: ["Back to the projects", "#/hook"],
  decision_missing: ["Back to the decisions", "#/decisions"],
};

export const badge = (text, tone = "quiet") => el(`span.badge.${tone}`, text);
export const linkButton = (text, href, kind = "") => el(`a.button.${kind}`, { href }, text);
export const when = (time) => el("time", { datetime: time, title: new Date(time).toLocaleString() }, relative(time));
export const upcoming = (time, zone) => el("time", { datetime: time }, `${inZone(time, zone)} (${relative(time)})`);
export const project = (path) => el("span", { title: path }, folderName(path));
export const meta = (...parts) =>
  el(
    "p.meta",
    parts.filter(Boolean).map((part) => el("span", part)),
  );
export const empty = (title, advice, ...actions) =>
  el("div.empty", el("h3", title), el("p", sentence(advice)), el("div.actions", actions));

/** One of the product's own sentences, in which backticks mark code. */
export const sentence = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));

export function heading(title, about, ...actions) {
  return el(
    "header.heading",
    el("div", el("h1", { tabindex: -1 }, title), about && el("p.about", about)),
    el("div.actions", actions),
  );
}

export function failure(error, retry) {
  const isMissing = error.reason?.endsWith("_missing");
  const back = WAYS_BACK[error.reason] ?? ["Back to the runs", "#/runs"];
  const action = isMissing ? linkButton(...back) : button("Try again", retry);
  return [
    heading(isMissing ? "Not found" : "Not available"),
    empty("This page could not be loaded", error.message, action),
  ];
}

/** `pairs` is [name, value]; those with no value are left out. */
export function facts(pairs) {
  return el(
    "dl.facts",
    pairs
      .filter(([, value]) => value)
      .map(([name, value]) => el("div", { "data-key": name }, el("dt", name), el("dd", value))),
  );
}

/** `choices` is [value, text], and `address` gives a value's link. */
export function filter(label, choices, chosen, address) {
  const link = ([value, text]) => el("a", { href: address(value), "aria-current": value === chosen && "true" }, text);
  return el("nav.filter", { "aria-label": label }, choices.map(link));
}

/** `columns` is [title, class, item => content]. */
export function table(name, columns, items, keyOf) {
  const row = (item) =>
    el(
      "tr",
      { "data-key": keyOf(item) },
      columns.map(([, kind, content]) => el(`td.${kind}`, content(item))),
    );
  const head = el(
    "thead",
    el(
      "tr",
      columns.map(([title, kind]) => el(`th.${kind}`, { scope: "col" }, title)),
    ),
  );
  return el(`table.${name}`, head, el("tbody", items.map(row)));
}

export function button(text, act, { kind = "", key = text, label = null } = {}) {
  const onclick = ({ currentTarget }) => whileBusy(currentTarget, act).catch((error) => toast(error.message, "bad"));
  return el(`button.button.${kind}`, { type: "button", "data-key": key, "aria-label": label, onclick }, text);
}

/** Ignores a second click. `disabled` would do that too, but it drops the focus. */
export async function whileBusy(node, act) {
  if (node.ariaBusy) return;
  node.ariaBusy = "true";
  try {
    await act();
  } finally {
    node.ariaBusy = null;
  }
}

export function toast(text, tone = "good") {
  const node = el(`p.notice.${tone}`, sentence(text));
  document.getElementById("toasts").append(node);
  setTimeout(() => node.remove(), TOAST_MS);
}

/** Resolves to whether the person agreed. */
export function confirmed(question, detail, verb) {
  const cancel = button("Cancel", () => dialog.close());
  const agree = button(verb, () => dialog.close(verb), { kind: "danger" });
  const dialog = el(
    "dialog",
    { "aria-label": question },
    el("h2", question),
    el("p", detail),
    el("div.actions", cancel, agree),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => (dialog.remove(), resolve(dialog.returnValue === verb))),
  );
}
