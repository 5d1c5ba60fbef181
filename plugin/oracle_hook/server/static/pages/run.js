// One run, live.
import { get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { GOALS, dollars } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { iterationCard, outcomeCard, unfinishedCard } from "../parts/run-cards.js";
import { ACTIVE, activity, loopName, startRun, statusBar, triggerName } from "../parts/run-status.js";
import { scoreChart } from "../parts/score-chart.js";
import { button, empty, facts, heading, linkButton, meta, project, sentence, when } from "../parts/widgets.js";

export function runPage(page) {
  keepLoaded(page, {
    load: () => get(`/api/loops/runs/${page.id}`),
    render,
    events: ["run", "loop"],
    concerns: ({ id, run_id }) => !run_id || id === page.id,
    pollSeconds: 5, // a run of `oracle-hook loop` sends no events while it works
  });
}

function render(run) {
  const hasEnded = !ACTIVE.includes(run.status);
  const hasReport = hasEnded || run.status === "paused";
  const began = [run.started_at ? "Started " : "Queued ", when(run.started_at ?? run.created_at)];
  return [
    heading(loopName(run), run.goal.description, loopActions(run, hasEnded)),
    statusBar(run, meta(triggerName(run), began), !hasReport && activity(run)),
    hasReport && outcomeCard(run),
    el(
      "div.columns",
      el("aside.stack", chart(run), details(run), notes(run)),
      el("section.iterations.stack", { "aria-label": "Iterations" }, iterations(run, hasEnded, hasReport)),
    ),
  ];
}

function loopActions(run, hasEnded) {
  if (run.driver) return [];
  const history = linkButton("History", withQuery("#/runs", { loop: run.loop_id }));
  if (!run.current_loop_name) return [history];
  // A run by hand would lack the event, or the commit of the run before.
  const canRepeat = hasEnded && ["manual", "schedule"].includes(run.trigger);
  return [
    history,
    linkButton("Edit loop", `#/loops/${run.loop_id}/edit`),
    canRepeat && button("Run again", () => startRun(`/api/loops/${run.loop_id}/run`), { kind: "primary" }),
  ];
}

function iterations(run, hasEnded, hasReport) {
  if (run.driver) {
    const place = `\`.servo/runs/${run.id}/state.json\``;
    return empty("Started in a terminal", `\`oracle-hook loop\` keeps the details in the project, in ${place}.`);
  }
  const cards = [hasReport && unfinishedCard(run), ...run.iterations.toReversed().map(iterationCard)].filter(Boolean);
  if (cards.length) return cards;
  return hasEnded
    ? empty("No iterations", "The run ended before it finished one.")
    : empty("No iterations yet", "A card appears here as each one ends.");
}

function chart({ iterations }) {
  return (
    iterations.some((each) => each.score !== null) &&
    el("section.score.card", el("h2", "Score by iteration"), scoreChart(iterations))
  );
}

function details(run) {
  const { goal } = run;
  const pairs = [
    ["Project", project(run.target)],
    ["Named", run.loop_name !== loopName(run) && `${run.loop_name}, when this run began`],
    ["Branch", !run.reason && run.branch && el("code", run.branch)],
    ["Goal", run.driver ? "The project's checks pass" : GOALS[goal.type]],
    ["Command", goal.type !== "llm_judge" && !run.driver && el("code", goal.verifiable_command)],
    ["Judge", goal.type !== "verifiable" && goal.llm_judge_prompt],
    ["Cost", !run.reason && run.cost_usd > 0 && dollars(run.cost_usd)],
    ["Follows", run.chained_from && el("a", { href: `#/runs/${run.chained_from}` }, run.chained_from)],
    ["Run", el("code", run.id)],
  ];
  const progress = !run.driver && button("Download progress.md", () => download(run));
  return el("section.details.card", el("h2", "Details"), facts(pairs), el("div.actions", progress));
}

function notes(run) {
  const warnings = run.warnings.map((limit) => `It passed ${run.budget.warning_threshold_pct}% of \`${limit}\`.`);
  const all = [...warnings, ...run.notes];
  return (
    all.length > 0 &&
    el(
      "section.notes.card",
      el("h2", "Notes"),
      el(
        "ul",
        all.map((note) => el("li", sentence(note))),
      ),
    )
  );
}

// A plain link could not send the key.
async function download(run) {
  const { markdown } = await get(`/api/loops/runs/${run.id}/progress`);
  const href = URL.createObjectURL(new Blob([markdown], { type: "text/markdown" }));
  el("a", { href, download: "progress.md" }).click();
  URL.revokeObjectURL(href);
}
