// Creates and edits a loop.
import { call, get } from "../lib/api.js";
import { loadOnce } from "../lib/loading.js";
import { Form, filledIn, nested } from "../parts/form.js";
import { loopFields } from "../parts/loop-fields.js";
import { startRun } from "../parts/run-status.js";
import { heading, linkButton, toast } from "../parts/widgets.js";

const BOTH = ["push", "slack"];
const NEW_LOOP = {
  goal: { type: "verifiable" },
  trigger: { type: "manual" },
  enabled: true,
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
    };
  }
  const about = template
    ? `From the template ${template}.`
    : "An agent works, a goal is checked, and that repeats until the goal holds or the budget is spent.";
  loadOnce(page, load, (loop) => [heading("New loop", about), loopForm(loop)]);
}

export function editLoopPage(page) {
  const render = (loop) => [
    heading(`Edit ${loop.name}`, "A run that has begun keeps the definition that it began with."),
    loopForm(loop),
  ];
  loadOnce(page, () => get(`/api/loops/${page.id}`), render);
}

function loopForm(loop) {
  const form = new Form(loop);
  const element = form.element(
    loopFields(form),
    { Save: saveOnly, "Save & Run": saveAndRun },
    linkButton("Cancel", "#/loops", "plain"),
  );
  // Kept up to date, since the save may succeed where the run is refused, and the next try is then an edit.
  let saved = { id: loop.id, entries: form.entries() };

  async function save() {
    const entries = form.entries();
    const answer = saved.id
      ? await call("PATCH", `/api/loops/${saved.id}`, changes(saved.entries, entries))
      : await call("POST", "/api/loops", filledIn(entries));
    saved = { id: answer.id, entries };
    return answer;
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

/** A merge patch of only what was changed, so that it keeps what the form does not show, and others' edits. */
function changes(before, after) {
  const patch = nested(after.filter((entry, index) => JSON.stringify(entry) !== JSON.stringify(before[index])));
  // A trigger of another type replaces the old one whole.
  return patch.trigger?.type ? { ...patch, trigger: filledIn(after).trigger } : patch;
}
