// Builds and updates elements. A string always becomes a text node; nothing here parses markup.
const HANDLERS = ["onclick", "onsubmit", "oninput"];
const USERS_OWN = ["open", "aria-busy"]; // state that an update must leave alone

/** el("a.button", { href }, "Text"). The attributes may be left out; null, false and "" children are. */
export const el = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);
export const svg = (name, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const node = create(tag);
  node.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(key)) node[key] = value;
    else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...nodes(rest));
  return node;
}

function nodes(children) {
  const given = children.flat(Infinity).filter((child) => child || child === 0);
  return given.map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/**
 * Makes `parent` hold `children`, but keeps the elements that are there already, so that focus, selected text and
 * open details survive. Elements are matched by `data-key`, or else by tag, first class and order.
 */
export function update(parent, children) {
  const old = keyed([...parent.childNodes]);
  const wanted = keyed(nodes(children));
  for (const [key, node] of old) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, node] of wanted) {
    const placed = old.has(key) ? copyInto(old.get(key), node) : node;
    if (placed === next) next = next.nextSibling;
    else parent.insertBefore(placed, next);
  }
}

function keyed(siblings) {
  const seen = new Map();
  const keyOf = (node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0]}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return `${kind} ${seen.get(kind)}`;
  };
  return new Map(siblings.map((node) => [keyOf(node), node]));
}

function copyInto(kept, fresh) {
  if (kept instanceof Text) {
    if (kept.data !== fresh.data) kept.data = fresh.data;
    return kept;
  }
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !USERS_OWN.includes(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value && !USERS_OWN.includes(name)) kept.setAttribute(name, value);
  }
  for (const name of HANDLERS) kept[name] = fresh[name];
  const choice = fresh.value;
  update(kept, [...fresh.childNodes]);
  // Once a person has chosen, a select no longer follows its options' attributes.
  if (kept instanceof HTMLSelectElement && kept.value !== choice) kept.value = choice;
  return kept;
}
