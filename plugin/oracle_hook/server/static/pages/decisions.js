// The decision log of the hook, the loops and the workflow, read-only.
import { get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { badge, empty, filter, heading, meta, sentence, table, when } from "../parts/widgets.js";

const LIMIT = 200;
const SOURCES = [[null, "All"], ...["hook", "loop", "workflow"].map((source) => [source, words(source)])];
const TONES = {
  block: "bad",
  warn: "warn",
  pause: "warn",
  skip: "warn",
  goal_met: "good",
  qualified: "good",
  error: "bad",
};

const COLUMNS = [
  ["When", "moment", (entry) => when(entry.time)],
  ["Source", "source", (entry) => words(entry.source)],
  ["Action", "state", (entry) => badge(words(entry.action), TONES[entry.action] ?? TONES[entry.why])],
  ["Why", "main", why],
  ["Took", "figure", (entry) => `${entry.duration_seconds.toFixed(2)}s`],
];

function why(entry) {
  const logs =
    entry.logs.length > 0 &&
    el(
      "details",
      el("summary", "Full output"),
      entry.logs.map((log) => el("p", el("code", log))),
    );
  return [el("p", sentence(entry.summary)), meta(entry.project, entry.host, el("code", entry.why)), logs];
}

export function decisionsPage(page) {
  const source = page.query.get("source");
  const none = () =>
    empty(
      source ? `No ${source} decisions yet` : "No decisions yet",
      "Each stop that the hook judges, each iteration and each workflow check is logged here.",
    );
  const render = ({ entries }) => [
    heading(
      "Decisions",
      "What was decided in your projects, and why.",
      filter("Source", SOURCES, source, (each) => withQuery("#/decisions", { source: each })),
    ),
    entries.length ? table("decisions", COLUMNS, entries, (entry) => `${entry.time} ${entry.summary}`) : none(),
    entries.length === LIMIT && el("p.hint", `These are the latest ${LIMIT}.`),
  ];
  keepLoaded(page, { load: () => get("/api/decisions", { limit: LIMIT, source }), render, pollSeconds: 5 });
}
