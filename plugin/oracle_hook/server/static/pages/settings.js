// What all loops share.
import { call, get } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { SANDBOXES } from "../lib/format.js";
import { loadOnce } from "../lib/loading.js";
import { Form, nested } from "../parts/form.js";
import { SANDBOX_HINT } from "../parts/loop-fields.js";
import { heading, toast } from "../parts/widgets.js";

const PATH = "/api/loops/settings";

export function settingsPage(page) {
  const render = (settings) => [heading("Settings"), settingsForm(settings, showSaved)];
  // The answer also has what others changed.
  function showSaved(settings) {
    page.replace(render(settings));
    document.querySelector("main form button")?.focus();
  }
  loadOnce(page, () => get(PATH), render);
}

function settingsForm(settings, showSaved) {
  const form = new Form(settings);
  const fields = [
    form.field("progress_context_window", "Iterations in the prompt", {
      kind: "number",
      required: true,
      hint: "How many of the latest the agent reads in full, from 1 to 20.",
    }),
    form.field("max_concurrent_runs", "Runs at once", {
      kind: "number",
      required: true,
      hint: "From 1 to 32. The rest wait in the queue.",
    }),
    form.field("default_execution_sandbox", "Sandbox for new loops", {
      kind: "one",
      choices: SANDBOXES,
      hint: SANDBOX_HINT,
    }),
  ];

  async function save() {
    const edits = form.edits(await get(PATH));
    showSaved(await call("PUT", PATH, nested(edits)));
    toast("Saved the settings.");
  }

  const about = el(
    "div",
    el("h2", "Loops"),
    el("p.hint", "These hold for every loop, also when it is started from a terminal."),
  );
  return form.element([el("section.card.group", about, el("div.fields", fields))], { Save: save });
}
