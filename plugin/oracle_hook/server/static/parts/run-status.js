// Where a run stands: its badge, its budget, and the buttons that drive it.
import { call, now } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { TRIGGERS, compact, dollars, duration, words } from "../lib/format.js";
import { badge, button, sentence } from "./widgets.js";

export const ACTIVE = ["running", "paused", "queued"];
/** outcome -> tone */
export const OUTCOMES = {
  running: "busy",
  paused: "warn",
  queued: "quiet",
  goal_met: "good",
  limit_reached: "warn",
  gave_up: "warn",
  stopped: "quiet",
  failed: "bad",
};

// A run with a `driver` is one of `oracle-hook loop`, which has no saved loop.
export const triggerName = (run) => (run.driver ? "oracle-hook loop" : (TRIGGERS[run.trigger] ?? words(run.trigger)));
export const loopName = (run) => run.current_loop_name ?? run.loop_name;
export const isOfDeletedLoop = (run) => !run.driver && run.current_loop_name === null;

/** [text, tone] */
export function standing(run) {
  if (run.status === "running" && run.asked) return [run.asked === "pause" ? "Pausing" : "Stopping", "warn"];
  return [words(run.outcome), OUTCOMES[run.outcome]];
}

export const runBadge = (run) => badge(...standing(run));

export function elapsed(run) {
  const since = run.status === "running" ? Math.max(0, now() - Date.parse(run.updated_at)) / 1000 : 0;
  return run.elapsed_seconds + since;
}

export async function startRun(path, options) {
  const run = await call("POST", path, options);
  location.hash = `#/runs/${run.id}`;
}

/** `title` stands beside the badge, and `note` under the budget. */
export function statusBar(run, title, note = activity(run)) {
  const { budget } = run;
  const meter = (name, used, limit, show) =>
    limit > 0 && budgetMeter(name, show(used), show(limit), used / limit, budget.warning_threshold_pct);
  // While it works, the one in hand counts.
  const iteration = Math.min(run.iteration_count + (run.status === "running"), budget.max_iterations ?? Infinity);
  return el(
    "section.card.status-bar",
    { "data-key": run.id, "aria-label": `Status of ${loopName(run)}` },
    el("div.top", el("span", { role: "status" }, runBadge(run)), title, el("div.actions", controls(run))),
    el(
      "div.meters",
      meter("Iteration", iteration, budget.max_iterations, String),
      meter("Time", elapsed(run), budget.max_duration_minutes * 60, duration),
      meter("Tokens", run.tokens_used, budget.max_tokens, compact),
      meter("Cost", run.cost_usd, budget.max_cost_usd, dollars),
    ),
    note && el("p.activity", note),
  );
}

function budgetMeter(name, used, limit, share, warningPercent) {
  const isNearLimit = share * 100 >= warningPercent;
  return el(
    `div.meter.${isNearLimit ? "warn" : "busy"}`,
    el("span.name", name),
    el("span.amount", el("strong", used), ` of ${limit}`),
    el("progress", { value: Math.min(share, 1), "aria-label": name, "aria-valuetext": `${used} of ${limit}` }),
  );
}

export function activity(run) {
  if (run.status === "paused") return sentence(run.message ?? "");
  if (run.status === "queued") return "Waiting for a free place, or for another run to leave its folder.";
  if (run.status !== "running" || run.driver) return null;
  const pausing = run.asked === "pause" && el("span.later", "It pauses after this iteration.");
  return [el("span.name", "Last action"), el("span.action", run.last_action ?? "starting"), pausing];
}

function controls(run) {
  if (!ACTIVE.includes(run.status)) return [];
  const control = (verb, options) =>
    button(words(verb), () => call("POST", `/api/loops/runs/${run.id}/${verb}`), options);
  const isHeld = run.status === "paused" || run.asked === "pause";
  // One key for both, so that it is one button and keeps the focus. A run of `loop` cannot be paused.
  const canHold = !run.driver && run.asked !== "stop";
  const hold = canHold && control(isHeld ? "resume" : "pause", { key: "hold" });
  return [hold, control("stop", { kind: "danger" })];
}
