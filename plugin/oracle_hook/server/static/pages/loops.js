// The saved loops.
import { call, get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { GOALS, TRIGGERS } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { startRun } from "../parts/run-status.js";
import {
  badge,
  button,
  confirmed,
  empty,
  heading,
  linkButton,
  meta,
  project,
  sentence,
  toast,
  upcoming,
} from "../parts/widgets.js";

export function loopsPage(page) {
  keepLoaded(page, {
    load: () => get("/api/loops"),
    render,
    events: ["loop", "run"],
    concerns: ({ status }) => status !== "running", // a pause holds up a schedule, and its end frees it
    pollSeconds: 30,
  });
}

function render({ loops, notices }) {
  const noticesOf = (loop) => notices.filter((each) => each.loop_id === loop.id);
  const items = loops.map((loop) => item(loop, noticesOf(loop), loops));
  const advice = "Give a goal that can be checked and a step to repeat, or begin from a template.";
  return [
    heading(
      "Loops",
      "Saved goals, started by hand, on a schedule or by an event.",
      linkButton("New loop", "#/loops/new", "primary"),
    ),
    loops.length
      ? el("ul.card.list", items)
      : empty("No loops yet", advice, linkButton("Browse templates", "#/templates")),
  ];
}

export function triggerText({ type, cron, timezone, action_event }) {
  const detail = { schedule: cron, action: action_event }[type];
  return [TRIGGERS[type], detail && [" ", el("code", { title: timezone }, detail)]];
}

function item(loop, notices, loops) {
  const { id, name, trigger, next_run_at } = loop;
  const isHeld = notices.some(({ reason }) => reason === "schedule_held");
  const nextRun = next_run_at && !isHeld && ["Next run ", upcoming(next_run_at, trigger.timezone)];
  return el(
    "li",
    { "data-key": id },
    el(
      "div.summary",
      el(
        "div.top",
        el("h2", name),
        badge(GOALS[loop.goal.type]),
        !loop.enabled && trigger.type !== "manual" && badge("Trigger off", "warn"),
        isHeld && badge("Held", "warn"),
      ),
      el("p", loop.description || loop.goal.description),
      meta(project(loop.target), triggerText(trigger)),
      nextRun && el("p.hint", nextRun),
    ),
    el(
      "div.actions",
      trigger.type !== "manual" && triggerSwitch(loop),
      button("Run", () => startRun(`/api/loops/${id}/run`), { kind: "accent", label: `Run ${name}` }),
      el("a.button", { href: withQuery("#/runs", { loop: id }), "aria-label": `History of ${name}` }, "History"),
      el("a.button", { href: `#/loops/${id}/edit`, "aria-label": `Edit ${name}` }, "Edit"),
      button("Delete", () => remove(loop, loops), { kind: "danger", label: `Delete ${name}` }),
    ),
    notices.map(loopNotice),
  );
}

export function loopNotice({ message, run_id }) {
  return el("p.notice.warn", sentence(message), " ", run_id && el("a", { href: `#/runs/${run_id}` }, "Open the run"));
}

function triggerSwitch({ id, name, enabled }) {
  const text = enabled ? "Switch off" : "Switch on";
  const flip = () => call("PATCH", `/api/loops/${id}`, { enabled: !enabled });
  return button(text, flip, { key: "switch", label: `${text} ${name}` });
}

async function remove({ id, name }, loops) {
  const starters = loops.filter((each) => each.on_complete.includes(`start_loop:${name}`)).map((each) => each.name);
  const chain = starters.length ? ` This breaks the chain from ${starters.join(", ")}.` : "";
  const detail = `Its definition cannot be brought back. Its past runs stay in the history.${chain}`;
  if (!(await confirmed(`Delete ${name}?`, detail, "Delete"))) return;
  await call("DELETE", `/api/loops/${id}`);
  toast(`Deleted ${name}.`);
}
