// The runs that have not ended, and a page of the history.
import { get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { compact, counted, duration, percent, words } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import {
  ACTIVE,
  OUTCOMES,
  elapsed,
  isOfDeletedLoop,
  loopName,
  runBadge,
  statusBar,
  triggerName,
} from "../parts/run-status.js";
import { empty, filter, heading, linkButton, meta, project, table, when } from "../parts/widgets.js";

const PAGE_SIZE = 20;
const MOST_ACTIVE = 200;
const OUTCOME_CHOICES = [[null, "All"], ...Object.keys(OUTCOMES).map((outcome) => [outcome, words(outcome)])];

const named = (run) => [
  el("a.title", { href: `#/runs/${run.id}` }, loopName(run)),
  meta(project(run.target), triggerName(run), isOfDeletedLoop(run) && "Deleted loop"),
];
const tokens = (run) =>
  run.has_uncounted_spend
    ? el("span", { title: "A call was cut short, and what it spent is unknown." }, `${compact(run.tokens_used)} + ?`)
    : compact(run.tokens_used);
const lastScore = (run) => run.iterations.findLast((each) => each.score !== null)?.score;

const COLUMNS = [
  ["Loop", "main", named],
  ["Outcome", "state", runBadge],
  ["Score", "figure.wide", (run) => (lastScore(run) === undefined ? "–" : percent(lastScore(run)))],
  [
    "Iterations",
    "figure",
    (run) => [el("span.wide", run.iteration_count), el("span.narrow", counted(run.iteration_count, "iteration"))],
  ],
  ["Tokens", "figure", (run) => [tokens(run), el("span.narrow", " tokens")]],
  ["Time", "figure", (run) => duration(elapsed(run))],
  ["Started", "figure", (run) => when(run.started_at ?? run.created_at)],
];

/** `?loop=` narrows it to one loop, by id or name, and `?outcome=` to one outcome. */
export function runsPage(page) {
  const [loop, outcome, before] = ["loop", "outcome", "before"].map((name) => page.query.get(name));
  const path = loop ? `/api/loops/${encodeURIComponent(loop)}/runs` : "/api/loops/runs";
  const address = (query) => withQuery("#/runs", { loop, outcome, ...query });

  async function load() {
    const [{ loops, deleted }, history, ...active] = await Promise.all([
      get("/api/loops"),
      get(path, { limit: PAGE_SIZE, outcome, before }),
      ...ACTIVE.map((each) => get(path, { limit: MOST_ACTIVE, status: each })),
    ]);
    const choices = [
      ...loops.map(({ id, name }) => ({ id, name, text: name })),
      ...deleted.map(({ id, name }) => ({ id, name, text: `${name} (deleted)` })),
    ];
    const chosen = choices.find(({ id, name }) => loop === id || loop === name);
    // By id, since a run can change its status between two of the answers. In an order that a pause does not change.
    const byId = new Map(active.flatMap(({ runs }) => runs).map((run) => [run.id, run]));
    const oldestFirst = [...byId.values()].sort((a, b) => a.created_at.localeCompare(b.created_at));
    return { ...history, choices, chosen, active: oldestFirst };
  }

  function loopFilter({ choices, chosen }) {
    const option = ({ id, text }) => el("option", { value: id, selected: id === chosen?.id, "data-key": id }, text);
    const oninput = ({ target }) => (location.hash = address({ loop: target.value }));
    return el("select", { "aria-label": "Loop", oninput }, option({ id: "", text: "All loops" }), choices.map(option));
  }

  function history(data) {
    const { runs, next } = data;
    const pager = [before && linkButton("Newest", address()), next && linkButton("Older", address({ before: next }))];
    const outcomes = filter("Outcome", OUTCOME_CHOICES, outcome, (each) => address({ outcome: each }));
    return el(
      "section.history",
      el("div.section-head", el("h2", "History"), el("div.actions", loopFilter(data), outcomes)),
      runs.length
        ? table("runs", COLUMNS, runs, (run) => run.id)
        : empty("No such runs", "Choose another loop or outcome."),
      el("div.actions.pager", pager),
    );
  }

  function render(data) {
    const title = loop
      ? heading(`Runs of ${data.chosen?.text ?? loop}`, null, linkButton("All runs", "#/runs"))
      : heading("Runs", "Closing this page does not stop a run.", linkButton("New loop", "#/loops/new", "primary"));
    if (!data.runs.length && !loop && !outcome && !before) {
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
    const bars = data.active.map((run) => statusBar(run, named(run)));
    return [title, bars.length > 0 && el("div.active.stack", bars), history(data)];
  }

  // A run of `oracle-hook loop` sends no events while it works.
  keepLoaded(page, { load, render, events: ["run", "loop"], pollSeconds: 10 });
}
