// A form over a JSON document. Each field is named by its path there, which is also how the server names it in an error.
import { Refusal } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { sentence, whileBusy } from "./widgets.js";

const NEEDED = "Fill this in.";
const CHANGED_ELSEWHERE = "This was changed elsewhere while you edited it. Save again to replace that with yours.";
const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
// What is not a number is sent as it was typed, for the server to refuse.
const numberOrText = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text);

const at = (document, path) => path.split(".").reduce((part, key) => part?.[key], document);
const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);

const box = (tag, attributes, value) => Object.assign(el(tag, attributes), { value: value ?? "" });
const ticked = (node) => [...node.querySelectorAll(":checked")].map((input) => input.value);

function options(type, { name }, choices, isOn) {
  const option = ([value, text]) =>
    el("label", el("input", { type, name, value, checked: isOn(value) }), el("span", text));
  return el(`div.${type}-group`, Object.entries(choices).map(option));
}

// `make` builds the control, and `read` gives its value; "" means that it is left out.
const KINDS = {
  text: {
    // An input would drop the line breaks.
    make: (attributes, value) => box(String(value).includes("\n") ? "textarea" : "input", attributes, value),
    read: (node) => node.value.trim(),
  },
  secret: { make: (attributes) => el("input", { ...attributes, type: "password" }), read: (node) => node.value.trim() },
  number: {
    make: (attributes, value) => box("input", { ...attributes, inputmode: "decimal" }, value),
    read: (node) => numberOrText(node.value),
  },
  prose: { make: (attributes, value) => box("textarea", attributes, value), read: (node) => node.value.trim() },
  lines: {
    make: (attributes, value) => box("textarea", attributes, value?.join("\n")),
    read: (node) => lines(node.value),
  },
  flag: {
    make: (attributes, value) => el("input", { ...attributes, type: "checkbox", checked: Boolean(value) }),
    read: (node) => node.checked,
  },
  one: {
    make: (attributes, value, choices) => options("radio", attributes, choices, (each) => each === value),
    read: (node) => ticked(node)[0],
  },
  some: {
    make: (attributes, value, choices) => options("checkbox", attributes, choices, (each) => value.includes(each)),
    read: ticked,
  },
};

export class Form {
  #stored; // the document, as the form last saw it
  #fields = [];
  #watchers = [];
  #problem = el("p.notice.bad", { role: "alert", tabindex: -1, hidden: true });

  constructor(start) {
    this.#stored = structuredClone(start);
  }

  /** `shownIf` and the function that `watch` takes are given `value`. */
  field(name, label, { kind = "text", hint, choices, required, code, shownIf, ...more } = {}) {
    const id = `field-${name}`;
    const described = { "aria-describedby": `${id}-error ${id}-hint` };
    const literal = code ? { class: "code", spellcheck: "false", autocapitalize: "off" } : {};
    const attributes = {
      id,
      name,
      autocomplete: "off",
      "aria-required": required && "true",
      ...described,
      ...literal,
      ...more,
    };
    const control = KINDS[kind].make(attributes, at(this.#stored, name), choices);
    const error = el("p.error", { id: `${id}-error`, hidden: true });
    const notes = [error, hint && el("p.hint", { id: `${id}-hint` }, sentence(hint))];
    const node = choices
      ? el("fieldset.field", described, el("legend", label), control, notes)
      : el(`div.field.${kind}-field`, el("label", { for: id }, label), control, notes);
    const read = () => KINDS[kind].read(control);
    const field = { name, label, required, node, error, read, unedited: read() };
    node.addEventListener("input", () => mark(field, null));
    this.#fields.push(field);
    return shownIf ? this.showIf(shownIf, node) : node;
  }

  value = (name) => this.#fields.find((field) => field.name === name).read();

  watch(node, change) {
    this.#watchers.push(() => change(this.value));
    return node;
  }

  showIf(isShown, node) {
    return this.watch(node, (value) => (node.hidden = !isShown(value)));
  }

  /** [path, value] for every field, with null for a blank one. */
  entries() {
    return this.#fields.map(entry);
  }

  /**
   * The entries that were edited. Saving only those keeps what the form does not show, and others' edits.
   * Throws if `latest`, the document as it is stored now, has another's edit of the same field; but only once.
   */
  edits(latest) {
    const edited = this.#fields.filter((field) => !isSame(valueOf(field), field.unedited));
    for (const { name, read } of edited) {
      const theirs = at(latest, name) ?? null;
      if (isSame(theirs, at(this.#stored, name) ?? null) || isSame(theirs, read())) continue;
      put(this.#stored, name, theirs);
      throw new Refusal({ field: name, message: `${CHANGED_ELSEWHERE} It is now: ${theirs ?? "blank"}` });
    }
    return edited.map(entry);
  }

  /** Later edits count from here. */
  wasSaved(stored) {
    this.#stored = stored;
    for (const field of this.#fields) field.unedited = valueOf(field);
  }

  /** `actions` maps each button's text to its function. The first is the one that Enter presses. */
  element(children, actions, ...after) {
    const buttons = Object.keys(actions).map((text, index) =>
      el(`button.button.${index ? "" : "primary"}`, { value: text }, text),
    );
    const oninput = () => this.#watchers.forEach((change) => change());
    const onsubmit = (event) => {
      event.preventDefault();
      whileBusy(event.currentTarget, () => this.#submit(actions[(event.submitter ?? buttons[0]).value]));
    };
    oninput();
    return el(
      "form",
      { novalidate: true, oninput, onsubmit },
      children,
      this.#problem,
      el("div.actions", buttons, after),
    );
  }

  refuse({ field: path, message }) {
    const field = this.#fields.find(({ name }) => `${path}.`.startsWith(`${name}.`));
    if (field && !field.node.hidden) {
      mark(field, message.replace(`\`${field.name}\``, field.label));
      return goTo(field);
    }
    this.#problem.replaceChildren(...sentence(message));
    this.#problem.hidden = false;
    this.#problem.focus();
  }

  async #submit(act) {
    this.#problem.hidden = true;
    const blank = this.#fields.filter(({ required, node, read }) => required && !node.hidden && String(read()) === "");
    for (const field of this.#fields) mark(field, blank.includes(field) ? NEEDED : null);
    if (blank.length) return goTo(blank[0]);
    await act().catch((error) => this.refuse(error));
  }
}

// A hidden field keeps the value that it had, so that it is there again when the field comes back.
const valueOf = ({ node, read, unedited }) => (node.hidden ? unedited : read());
const entry = (field) => [field.name, valueOf(field) === "" ? null : valueOf(field)];

function put(document, path, value) {
  const keys = path.split(".");
  keys.slice(0, -1).reduce((part, key) => (part[key] ??= {}), document)[keys.at(-1)] = value;
}

/** Turns [path, value] pairs back into a document. */
export function nested(entries) {
  const result = {};
  for (const [path, value] of entries) put(result, path, value);
  return result;
}

export const filledIn = (entries) => nested(entries.filter(([, value]) => value !== null));

function mark({ node, error }, message) {
  error.replaceChildren(...sentence(message ?? ""));
  error.hidden = !message;
  node.querySelector("input, textarea").ariaInvalid = message && "true";
}

function goTo({ node }) {
  node.closest("details")?.toggleAttribute("open", true);
  node.querySelector("input, textarea").focus({ preventScroll: true });
  node.scrollIntoView({ block: "center" });
}
