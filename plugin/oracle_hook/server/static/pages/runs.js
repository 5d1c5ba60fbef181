// The runs that have not ended, and a page of the history.
import { get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { compact, counted, duration, percent, words } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { ACTIVE, elapsed, runBadge, statusBar, triggerName } from "../parts/run-status.js";
import { empty, filter, heading, linkButton, meta, project, table, when } from "../parts/widgets.js";

const PAGE_SIZE = 20;
const MOST_ACTIVE = 200;
const STATUSES = [
  [null, "All"],
  ...[...ACTIVE, "completed", "stopped", "failed"].map((status) => [status, words(status)]),
];

const link = (run) => el("a.title", { href: `#/runs/${run.id}` }, run.loop_name);
const lastScore = (run) => run.iterations.findLast((each) => each.score !== null)?.score;

const COLUMNS = [
  ["Loop", "main", (run) => [link(run), meta(project(run.target), triggerName(run))]],
  ["Status", "state", runBadge],
  ["Score", "figure.wide", (run) => (lastScore(run) === undefined ? "–" : percent(lastScore(run)))],
  [
    "Iterations",
    "figure",
    (run) => [el("span.wide", run.iteration_count), el("span.narrow", counted(run.iteration_count, "iteration"))],
  ],
  ["Tokens", "figure", (run) => [compact(run.tokens_used), el("span.narrow", " tokens")]],
  ["Time", "figure", (run) => duration(elapsed(run))],
  ["Started", "figure", (run) => when(run.started_at ?? run.created_at)],
];

/** `?loop=NAME` narrows it to one loop. */
export function runsPage(page) {
  const [loop, status, before] = ["loop", "status", "before"].map((name) => page.query.get(name));
  const path = loop ? `/api/loops/${encodeURIComponent(loop)}/runs` : "/api/loops/runs";
  const address = (query) => withQuery("#/runs", { loop, ...query });

  async function load() {
    const [history, ...active] = await Promise.all([
      get(path, { limit: PAGE_SIZE, status, before }),
      ...ACTIVE.map((each) => get(path, { limit: MOST_ACTIVE, status: each })),
    ]);
    // By id, since a run can change its status between two of the answers. In an order that a pause does not change.
    const byId = new Map(active.flatMap(({ runs }) => runs).map((run) => [run.id, run]));
    return { ...history, active: [...byId.values()].sort((a, b) => a.created_at.localeCompare(b.created_at)) };
  }

  function history({ runs, next }) {
    const pager = [
      before && linkButton("Newest", address({ status })),
      next && linkButton("Older", address({ status, before: next })),
    ];
    return el(
      "section.history",
      el(
        "div.section-head",
        el("h2", "History"),
        filter("Status", STATUSES, status, (each) => address({ status: each })),
      ),
      runs.length
        ? table("runs", COLUMNS, runs, (run) => run.id)
        : empty(`No ${status ?? "older"} runs`, "Choose another status."),
      el("div.actions.pager", pager),
    );
  }

  function render(data) {
    const title = loop
      ? heading(`Runs of ${loop}`, null, linkButton("All runs", "#/runs"))
      : heading("Runs", "Closing this page does not stop a run.", linkButton("New loop", "#/loops/new", "primary"));
    if (!data.runs.length && !status && !before) {
      const advice = "A loop keeps an agent at work until a goal holds. Its runs appear here as they happen.";
      return [
        title,
        empty(
          "No runs yet",
          advice,
          linkButton("See the loops", "#/loops"),
          linkButton("Browse templates", "#/templates"),
        ),
      ];
    }
    const bars = data.active.map((run) => statusBar(run, [link(run), meta(project(run.target), triggerName(run))]));
    return [title, bars.length > 0 && el("div.active.stack", bars), history(data)];
  }

  keepLoaded(page, { load, render, events: ["run"] });
}
