// The hook's projects, with how each stands now.
import { get } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { dayCharts } from "../parts/day-chart.js";
import { projectAddress, seconds, stateBadge, stateRemark } from "../parts/decision-words.js";
import { empty, heading, table, when } from "../parts/widgets.js";

const LIMIT = 200;

const labelled = (figure, label) => [figure, el("span.narrow", ` ${label}`)];
const ifCounted = (show) => (project) => (project.stats.since ? show(project.stats) : el("span.wide", "–"));
const medianWait = ({ wait }) => (wait.stops ? labelled(seconds(wait.median_seconds), "median wait") : "–");

const COLUMNS = [
  ["Project", "main", about],
  ["State", "state", stateBadge],
  ["Turns", "figure", ifCounted((stats) => labelled(stats.turns_judged.toLocaleString("en"), "judged"))],
  ["Breaks", "figure", ifCounted((stats) => labelled(stats.breaks.caught.toLocaleString("en"), "caught"))],
  ["Median wait", "figure", ifCounted(medianWait)],
  ["Last stop", "figure", ({ last_decision }) => (last_decision ? when(last_decision.time) : el("span.wide", "–"))],
];

function about(project) {
  const remark = stateRemark(project);
  return [
    el("a.title", { href: projectAddress(project.id) }, project.title),
    project.path && el("span.path", { title: project.path }, project.short_path),
    remark && el("p.hint", remark),
    project.worktrees.map((each) => el("p.worktree", { title: each.path }, `Worktree ${each.name}`, stateBadge(each))),
  ];
}

export function hookPage(page) {
  keepLoaded(page, { load: () => get("/api/hook/projects", { limit: LIMIT }), render, pollSeconds: 5 });
}

function render({ projects, left_out, days }) {
  const title = heading("Hook", "How your projects stand, and what was caught when an agent tried to stop.");
  if (!projects.length) {
    const advice = "In a project's folder, run `oracle-hook init` and then `oracle-hook install`. It will appear here.";
    return [title, empty("No projects yet", advice)];
  }
  return [
    title,
    projects.some((project) => project.stats.since) && dayCharts(days),
    table("projects", COLUMNS, projects, (project) => project.id),
    left_out > 0 && el("p.hint", `And ${counted(left_out, "more project")}, where nothing has happened for longer.`),
  ];
}
