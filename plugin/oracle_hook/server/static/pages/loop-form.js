// Creates and edits a loop.
import { call, get } from "../lib/api.js";
import { loadOnce } from "../lib/loading.js";
import { Form, filledIn, nested } from "../parts/form.js";
import { loopFields } from "../parts/loop-fields.js";
import { startRun } from "../parts/run-status.js";
import { heading, linkButton, toast } from "../parts/widgets.js";
import { loopNotice } from "./loops.js";

const BOTH = ["push", "slack"];
const NEW_LOOP = {
  goal: { type: "verifiable" },
  trigger: { type: "manual" },
  budget: { max_iterations: 25, max_tokens: 500000, max_duration_minutes: 60, warning_threshold_pct: 80 },
  notifications: { on_complete: BOTH, on_error: BOTH, on_budget_warning: BOTH },
};

/** `?template=NAME` begins from a template; `target` and the template's parameters may follow. */
export function newLoopPage(page) {
  const { template, target, ...params } = Object.fromEntries(page.query);
  async function load() {
    const [server, settings, filled] = await Promise.all([
      get("/api/server"),
      get("/api/loops/settings"),
      template && call("POST", `/api/loops/templates/${encodeURIComponent(template)}/fill`, { params }),
    ]);
    return {
      ...NEW_LOOP,
      target: target ?? server.target,
      execution_sandbox: settings.default_execution_sandbox,
      ...filled,
      // A template may push each night, so a person switches that on.
      enabled: !filled || filled.trigger.type === "manual",
    };
  }
  const about = template
    ? `From the template ${template}.`
    : "An agent works, a goal is checked, and that repeats until the goal holds or the budget is spent.";
  loadOnce(page, load, (loop) => [heading("New loop", about), loopForm(loop)]);
}

export function editLoopPage(page) {
  const render = ([loop, { notices }]) => [
    heading(`Edit ${loop.name}`, "A run that has begun keeps the definition that it began with."),
    ...notices.filter((each) => each.loop_id === loop.id).map(loopNotice),
    loopForm(loop),
  ];
  loadOnce(page, () => Promise.all([get(`/api/loops/${page.id}`), get("/api/loops")]), render);
}

function loopForm(loop) {
  const form = new Form(loop);
  const element = form.element(
    loopFields(form),
    { Save: saveOnly, "Save & Run": saveAndRun },
    linkButton("Cancel", "#/loops", "plain"),
  );
  // Kept up to date, since the save may succeed where the run is refused, and the next try is then an edit.
  let { id } = loop;

  async function save() {
    const path = `/api/loops/${id}`;
    const saved = id
      ? await call("PATCH", path, patchOf(form, await get(path)))
      : await call("POST", "/api/loops", filledIn(form.entries()));
    form.wasSaved(saved);
    id = saved.id;
    return saved;
  }

  async function saveOnly() {
    toast(`Saved ${(await save()).name}.`);
    location.hash = "#/loops";
  }

  async function saveAndRun() {
    await startRun(`/api/loops/${(await save()).id}/run`);
  }

  return element;
}

function patchOf(form, latest) {
  const patch = nested(form.edits(latest));
  // The server replaces a trigger of another type whole.
  return patch.trigger?.type ? { ...patch, trigger: { ...latest.trigger, ...patch.trigger } } : patch;
}
