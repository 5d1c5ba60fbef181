// The decision log of the hook, the loops and the workflow, read-only.
import { get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { decisionLines, outcomeBadge } from "../parts/decision-words.js";
import { empty, filter, heading, linkButton, meta, table, when } from "../parts/widgets.js";

const PAGE_SIZE = 50;
const SOURCES = [[null, "All"], ...["hook", "loop", "workflow"].map((source) => [source, words(source)])];

const COLUMNS = [
  ["When", "moment", (entry) => when(entry.time)],
  ["Source", "source", (entry) => words(entry.source)],
  ["Outcome", "state", outcomeBadge],
  ["Why", "main", (entry) => [decisionLines(entry), meta(place(entry), entry.host, el("code", entry.why))]],
  ["Took", "figure", (entry) => `${entry.duration_seconds.toFixed(2)}s`],
];

const place = ({ project, path, short_path }) => el("span", { title: path }, short_path ?? project);

export function decisionsPage(page) {
  const [source, before] = ["source", "before"].map((name) => page.query.get(name));
  const address = (query) => withQuery("#/decisions", { source, ...query });
  const none = () =>
    empty(
      before ? "No older decisions" : `No ${source ? `${source} ` : ""}decisions yet`,
      "Each stop that the hook judges, each iteration and each workflow check is logged here.",
    );
  const render = ({ entries, next }) => [
    heading(
      "Decisions",
      "What was decided in your projects, and why.",
      filter("Source", SOURCES, source, (each) => address({ source: each })),
    ),
    entries.length ? table("decisions", COLUMNS, entries, (entry) => entry.id) : none(),
    el(
      "div.actions.pager",
      before && linkButton("Newest", address()),
      next && linkButton("Older", address({ before: next })),
    ),
  ];
  const load = () => get("/api/decisions", { limit: PAGE_SIZE, source, before });
  keepLoaded(page, { load, render, pollSeconds: 5 });
}
