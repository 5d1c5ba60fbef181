// What a run leaves behind: a card for each iteration, and one for its report.
import { el } from "../lib/dom.js";
import { compact, counted, dollars, duration, percent } from "../lib/format.js";
import { isOfDeletedLoop, standing } from "./run-status.js";
import { badge, facts, meta, sentence } from "./widgets.js";

const PLACES = { worktree: "In the worktree ", branch: "On the branch ", checkout: "In your checkout, " };

const cost = (amount) => amount > 0 && dollars(amount);
const command = (text) => text && el("code.command", text);

export function iterationCard(iteration) {
  const { number, score, error, findings } = iteration;
  const verdict = iteration.goal_met ? badge("Met", "good") : error ? badge("Error", "bad") : badge("Not met");
  const spent = meta(
    score !== null && `Score ${percent(score)}`,
    `${compact(iteration.tokens)} tokens`,
    duration(iteration.duration_seconds),
    cost(iteration.cost_usd),
  );
  return el(
    "article.card.iteration",
    { "data-key": number, "aria-label": `Iteration ${number}` },
    el("div.top", el("h3", `Iteration ${number}`), verdict, spent),
    iteration.summary && el("p.prose", iteration.summary),
    error && el("p.notice.bad", sentence(error)),
    findings.map((finding) => el("p.notice.warn", el("strong", "Guard: "), sentence(finding))),
    facts([
      ["Goal check", iteration.reasoning],
      ["Next focus", iteration.next_focus],
    ]),
  );
}

/** What a run that has ended or paused spent outside its finished iterations, so that the cards add up. */
export function unfinishedCard({ iterations, tokens_used, cost_usd }) {
  const total = (key) => iterations.reduce((sum, each) => sum + each[key], 0);
  const tokens = tokens_used - total("tokens");
  if (tokens <= 0) return null;
  return el(
    "article.card.iteration.unfinished",
    { "data-key": "unfinished", "aria-label": "Unfinished work" },
    el(
      "div.top",
      el("h3", "Unfinished work"),
      badge("Cut short", "warn"),
      meta(`${compact(tokens)} tokens`, cost(cost_usd - total("cost_usd"))),
    ),
    el("p.hint", "This was spent before the goal could be judged. It is in the run's total, but is no iteration."),
  );
}

/** For a run that has ended or paused. */
export function outcomeCard(run) {
  const [title, tone] = standing(run);
  return el(
    `section.card.outcome.${tone}`,
    { "aria-label": "Outcome" },
    el("h2", title),
    el("p", sentence(run.message ?? "")),
    facts([
      ["Last check", lastCheck(run)],
      ["Spent", spent(run)],
      ["Changes", changes(run)],
      ["Guard", run.guard_findings.length > 0 && run.guard_findings.map((each) => el("p", sentence(each)))],
      ["Work", run.work && [PLACES[run.work.place], el("code", run.work.name)]],
      ["Review", command(run.work?.review_command)],
      ["Schedule", run.skipped_ticks > 0 && `${counted(run.skipped_ticks, "tick")} skipped during the pause`],
      ["To go on", command(run.resume_command)],
      ["Next", nextStep(run)],
    ]),
  );
}

function lastCheck({ iterations }) {
  const last = iterations.at(-1);
  return last && !last.error && [last.reasoning, last.next_focus].filter(Boolean).join(" ");
}

function spent(run) {
  const parts = [
    cost(run.cost_usd),
    counted(run.tokens_used, "token"),
    counted(run.iteration_count, "iteration"),
    duration(run.elapsed_seconds),
  ];
  const unknown = run.has_uncounted_spend ? ". A call was cut short, and what it spent is unknown." : "";
  return parts.filter(Boolean).join(", ") + unknown;
}

function changes({ diff_size: size, started_at }) {
  if (!size) return started_at ? "Not measured" : "None";
  return size.files ? `${counted(size.files, "file")}, +${size.added} -${size.removed}` : "None";
}

function nextStep(run) {
  if (isOfDeletedLoop(run)) return "Its loop was deleted, so it cannot be run again.";
  return run.next_step && sentence(run.next_step);
}
