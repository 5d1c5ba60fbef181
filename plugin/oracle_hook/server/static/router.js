// Shows the page that the address's fragment names.
import { el, update } from "./lib/dom.js";
import { decisionPage } from "./pages/decision.js";
import { decisionsPage } from "./pages/decisions.js";
import { hookProjectPage } from "./pages/hook-project.js";
import { hookPage } from "./pages/hook.js";
import { editLoopPage, newLoopPage } from "./pages/loop-form.js";
import { loopsPage } from "./pages/loops.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { settingsPage } from "./pages/settings.js";
import { templatePage, templatesPage } from "./pages/templates.js";
import { workflowPage } from "./pages/workflow.js";
import { empty, heading, linkButton } from "./parts/widgets.js";

const PAGES = [
  [/^\/hook$/, hookPage],
  [/^\/hook\/([\w-]+)$/, hookProjectPage],
  [/^\/runs$/, runsPage],
  [/^\/runs\/([\w-]+)$/, runPage],
  [/^\/loops$/, loopsPage],
  [/^\/loops\/new$/, newLoopPage],
  [/^\/loops\/([\w-]+)\/edit$/, editLoopPage],
  [/^\/templates$/, templatesPage],
  [/^\/templates\/([\w-]+)$/, templatePage],
  [/^\/workflow$/, workflowPage],
  [/^\/decisions$/, decisionsPage],
  [/^\/decisions\/(\w+)$/, decisionPage],
  [/^\/settings$/, settingsPage],
  [/^/, missingPage],
];

const root = document.querySelector("main");
let shown = null;

export function route() {
  const address = location.hash.replace(/^#\/?$|^$/, "#/hook").slice(1);
  if (address === shown?.address) return;
  const [path, query] = address.split("?");
  const [pattern, show] = PAGES.find(([each]) => each.test(path));
  // A change of filter keeps the page, and with it the focus.
  let takesFocus = shown !== null && path !== shown.path;
  if (path !== shown?.path) root.replaceChildren(el("p.loading", "Loading…"));
  shown?.leave.abort();
  shown = { address, path, leave: new AbortController() };
  markNavigation(path);

  const { signal } = shown.leave;
  const named = () => {
    const title = root.querySelector("h1");
    document.title = `${title.textContent} · oracle-hook`;
    if (takesFocus) title.focus();
    takesFocus = false;
  };
  const whileShown = (put) => (children) => signal.aborted || (put(children), named());
  show({
    id: path.match(pattern)[1],
    query: new URLSearchParams(query),
    signal,
    update: whileShown((children) => update(root, children)),
    replace: whileShown((children) => root.replaceChildren(...children)),
  });
}

function markNavigation(path) {
  for (const link of document.querySelectorAll(".side nav a")) {
    link.ariaCurrent = path.startsWith(link.hash.slice(1)) ? "page" : null;
  }
}

function missingPage(page) {
  page.replace([
    heading("Not found"),
    empty("There is no such page", "Check the address.", linkButton("Your projects", "#/hook")),
  ]);
}
