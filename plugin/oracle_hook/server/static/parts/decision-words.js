// How the hook's states, decisions and figures are named and coloured.
import { el } from "../lib/dom.js";
import { duration, words } from "../lib/format.js";
import { badge, sentence } from "./widgets.js";

const STATES = {
  green: ["Green", "good"],
  checking: ["Checking", "busy"],
  failing: ["Failing", "bad"],
  paused: ["Paused", "warn"],
  never_fired: ["Never fired", "warn"],
  owed: ["Verdict owed", "warn"],
  partly_checked: ["Partly checked", "warn"],
};
// By `why`. "Silent" alone would not tell a pass from a turn that was never checked.
const HOOK_OUTCOMES = {
  passed: ["Passed", "good"],
  passed_with_findings: ["Passed, changed", "warn"],
  released: ["Released"],
  excused: ["Excused", "warn"],
  deferred: ["Deferred", "bad"],
  not_judged: ["Not judged", "warn"],
  disturbed: ["Not judged", "warn"],
  interrupted: ["Interrupted", "warn"],
  wip: ["Allowed red", "warn"],
  unknown_host: ["Not checked", "warn"],
};
const TONES = { warn: "warn", pause: "warn", skip: "warn", goal_met: "good", qualified: "good", error: "bad" };

export const capitalised = (text) => text.replace(/^./, (first) => first.toUpperCase());
export const seconds = (amount) => (amount < 60 ? `${amount.toFixed(1)}s` : duration(amount));
export const decisionAddress = (id) => `#/decisions/${id}`;
export const projectAddress = (id) => `#/hook/${id}`;

export const stateBadge = ({ state }) => badge(...(STATES[state] ?? [words(state)]));

/** What the badge does not already say. */
export const stateRemark = ({ state, state_text }) => state_text !== state && sentence(capitalised(state_text));

/** Its name and its tone. */
export function outcomeOf({ source, action, why }) {
  if (source !== "hook") return [words(action), TONES[action] ?? TONES[why] ?? "quiet"];
  if (action === "block") return ["Block", "bad"];
  const [name, tone = "quiet"] = HOOK_OUTCOMES[why] ?? (action === "silent" ? ["No check"] : ["Left failing", "bad"]);
  return [name, tone];
}

export const outcomeBadge = (entry) => badge(...outcomeOf(entry));

/** A decision in a list: a link to it, and the tests that it is about. */
export function decisionLines(entry) {
  const named = (title, names) => names && el("p.hint", `${title}: `, el("span.names", names));
  return [
    el("a.decision", { href: decisionAddress(entry.id) }, sentence(capitalised(entry.summary))),
    named("Failing", entry.failing),
    named("Flaky", entry.flaky),
    entry.gap && el("p.hint", sentence(entry.gap)),
  ];
}
