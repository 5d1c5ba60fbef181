// Workflow runs, read-only.
import { get } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { counted, duration, words } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { badge, empty, heading, meta, project, sentence, when } from "../parts/widgets.js";

const LIMIT = 50;
const CODES_BY_TONE = {
  good: ["passed", "qualified", "approved", "landed"],
  bad: ["failed", "error", "not_qualified"],
  warn: ["warning", "stale", "unknown", "interrupted"],
  busy: ["running"],
};
const toneOf = (code) => Object.keys(CODES_BY_TONE).find((tone) => CODES_BY_TONE[tone].includes(code));

const toned = (code) => badge(words(code), toneOf(code));
const place = (path, line) => path && el("code", line ? `${path}:${line}` : path);

export function workflowPage(page) {
  const load = () =>
    Promise.all([
      get("/api/workflow/runs", { limit: LIMIT }),
      get("/api/decisions", { limit: LIMIT, source: "workflow" }),
    ]);
  keepLoaded(page, { load, render, pollSeconds: 5 });
}

function render([{ runs }, { entries }]) {
  // A check that ended before any step began has no run, and is only in the log.
  const refused = entries.filter((entry) => entry.run_id === null);
  const cards = [
    ...refused.map((entry) => ({ time: Date.parse(entry.time), node: refusalCard(entry) })),
    ...runs.map((run) => ({ time: Date.parse(run.started_at), node: card(run) })),
  ];
  const latest = cards
    .sort((first, second) => second.time - first.time)
    .slice(0, LIMIT)
    .map(({ node }) => node);
  const advice =
    "`oracle-hook workflow configure` pins a branch's tests and review, and `oracle-hook workflow check` runs them.";
  return [
    heading(
      "Workflow runs",
      sentence("Pinned tests and reviews, and the receipts that they earned. Only `workflow verify` admits a change."),
    ),
    latest.length ? el("div.stack", latest) : empty("No workflow runs yet", advice),
    latest.length === LIMIT && el("p.hint", `These are the latest ${LIMIT}.`),
  ];
}

function refusalCard({ id, time, path, summary, next_action }) {
  return el(
    "article.card.workflow",
    { "data-key": id },
    el("div.top", badge("Not started", "bad"), el("h2", project(path))),
    meta(when(time), path, "No receipt"),
    el("p.explanation", sentence(summary)),
    el("p.next-action", sentence(next_action)),
  );
}

function card(run) {
  // A receipt belongs to a tree, so a run that did not pass may stand beside the receipt of one that did.
  const whose = run.status === "passed" ? "Receipt " : "Another run of this tree has receipt ";
  const receipt = run.receipt_id && [whose, el("code", run.receipt_id)];
  return el(
    "article.card.workflow",
    { "data-key": run.run_id },
    el(
      "div.top",
      toned(run.outcome),
      el("h2", project(run.repository), " ", el("code", run.revision.slice(0, 8)), " → ", run.branch),
    ),
    meta(when(run.started_at), run.workspace, receipt || "No receipt", run.is_approved && "Approved"),
    el("p.explanation", sentence(run.explanation)),
    run.next_action && el("p.next-action", sentence(run.next_action)),
    run.guard_findings.map(guardFinding),
    !run.receipt_id &&
      el("p.hint.unguarded", "The guard looks for weakened checks only when a change earns a receipt."),
    run.unreviewed.length > 0 && el("p.hint", `${counted(run.unreviewed.length, "changed file")} had no review.`),
    el("ul.steps", run.steps.map(step)),
  );
}

function guardFinding({ blocks, message }) {
  const kind = blocks ? badge("Weakened check", "warn") : badge("Worth a look");
  return el("p.finding", kind, el("span", sentence(message)));
}

function failure({ id, kind, file, line, message }) {
  const name = kind !== "finding" && id; // a finding's id is made of its file and its message
  return el("p.finding", name && el("code", id), place(file, line), el("span.prose", message));
}

function step({
  id,
  type,
  status,
  required,
  message,
  counts,
  duration_seconds,
  findings = [],
  failures = [],
  failures_left_out,
  output,
}) {
  const tally = Object.entries(counts ?? {})
    .filter(([, number]) => number)
    .map(([name, number]) => `${number} ${name}`);
  return el(
    "li",
    { "data-key": id },
    el(
      "div.top",
      el("h3", id),
      toned(status),
      meta(words(type), !required && "Optional", tally.join(", "), duration_seconds && duration(duration_seconds)),
    ),
    message && el("p.hint", sentence(message)),
    findings.map((each) =>
      el("p.finding", toned(each.severity), place(each.path, each.line), el("span", each.message)),
    ),
    failures.map(failure),
    failures_left_out > 0 && el("p.hint", `And ${counted(failures_left_out, "more failure")}.`),
    output && el("details", el("summary", "End of the output"), el("pre", { tabindex: 0 }, output)),
  );
}
