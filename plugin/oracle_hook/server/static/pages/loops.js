// The saved loops.
import { call, get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { GOALS, TRIGGERS } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { startRun } from "../parts/run-status.js";
import { badge, button, confirmed, empty, heading, linkButton, meta, project, toast, when } from "../parts/widgets.js";

export function loopsPage(page) {
  keepLoaded(page, { load: () => get("/api/loops"), render, events: ["loop"], pollSeconds: 30 });
}

function render({ loops }) {
  const advice = "Give a goal that can be checked and a step to repeat, or begin from a template.";
  return [
    heading(
      "Loops",
      "Saved goals, started by hand, on a schedule or by an event.",
      linkButton("New loop", "#/loops/new", "primary"),
    ),
    loops.length
      ? el("ul.card.list", loops.map(item))
      : empty("No loops yet", advice, linkButton("Browse templates", "#/templates")),
  ];
}

export function triggerText({ type, cron, timezone, action_event }) {
  const detail = { schedule: cron, action: action_event }[type];
  return [TRIGGERS[type], detail && [" ", el("code", { title: timezone }, detail)]];
}

function item(loop) {
  const { id, name } = loop;
  return el(
    "li",
    { "data-key": id },
    el(
      "div.summary",
      el(
        "div.top",
        el("h2", name),
        badge(GOALS[loop.goal.type]),
        !loop.enabled && loop.trigger.type !== "manual" && badge("Trigger off", "warn"),
      ),
      el("p", loop.description || loop.goal.description),
      meta(project(loop.target), triggerText(loop.trigger), loop.next_run_at && ["Next run ", when(loop.next_run_at)]),
    ),
    el(
      "div.actions",
      button("Run", () => startRun(`/api/loops/${id}/run`), { kind: "accent", label: `Run ${name}` }),
      el("a.button", { href: withQuery("#/runs", { loop: name }), "aria-label": `History of ${name}` }, "History"),
      el("a.button", { href: `#/loops/${id}/edit`, "aria-label": `Edit ${name}` }, "Edit"),
      button("Delete", () => remove(loop), { kind: "danger", label: `Delete ${name}` }),
    ),
  );
}

async function remove({ id, name }) {
  if (
    !(await confirmed(
      `Delete ${name}?`,
      "Its definition cannot be brought back. Its past runs stay in the history.",
      "Delete",
    ))
  )
    return;
  await call("DELETE", `/api/loops/${id}`);
  toast(`Deleted ${name}.`);
}
