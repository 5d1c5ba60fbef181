// One project: its state, its figures, and its sessions turn by turn.
import { get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { keepLoaded } from "../lib/loading.js";
import { dayCharts } from "../parts/day-chart.js";
import {
  decisionAddress,
  decisionLines,
  outcomeBadge,
  projectAddress,
  seconds,
  stateBadge,
  stateRemark,
} from "../parts/decision-words.js";
import { empty, heading, linkButton, meta, sentence, when } from "../parts/widgets.js";

const PAGE_SIZE = 40;

export function hookProjectPage(page) {
  const before = page.query.get("before");
  const load = () => get(`/api/hook/projects/${page.id}`, { limit: PAGE_SIZE, before });
  const render = (project) => [
    heading(project.title, project.short_path, linkButton("All projects", "#/hook")),
    el("section.card.states", state(project), project.worktrees.map(state)),
    project.advice.map((each) => el("p.notice.busy", el("strong", "Advice: "), sentence(each.message))),
    !before && project.stats.since && [figures(project.stats), dayCharts(project.days)],
    sessions(project, before),
  ];
  keepLoaded(page, { load, render, pollSeconds: 5 });
}

/** Of the project, or of one of its worktrees, which has no id. */
function state(place) {
  const usual = { green: "Every check passed, on the files as they are now.", paused: "`oracle-hook resume` ends that." };
  return el(
    "div.top",
    stateBadge(place),
    !place.id && el("strong", { title: place.path }, `Worktree ${place.name}`),
    el("p", stateRemark(place) || sentence(usual[place.state] ?? "")),
  );
}

function figures({ since, until, turns_judged, blocks, breaks, uncertain_turns, weakenings, flaky, wait }) {
  const figure = (name, value, remark) => el("div", el("dt", name), el("dd", el("strong", value), remark));
  const fixed = `${breaks.fixed} fixed${breaks.hidden ? `, ${breaks.hidden} hidden` : ""}`;
  const worst = () => el("a", { href: decisionAddress(wait.worst_decision) }, `worst ${seconds(wait.worst_seconds)}`);
  return el(
    "section.card",
    el("div.section-head", el("h2", "In all"), el("p.hint", since === until ? since : `${since} to ${until}`)),
    el(
      "dl.figures",
      figure("Turns judged", turns_judged, counted(blocks, "block")),
      figure("Breaks caught", breaks.caught, fixed),
      uncertain_turns > 0 && figure("Uncertain cause", uncertain_turns, "sent back, not counted as breaks"),
      figure("Weakenings", weakenings.found, `${weakenings.undone} undone`),
      figure("Flaky tests", flaky.count),
      wait.stops > 0 && figure("Median wait", seconds(wait.median_seconds), worst()),
    ),
    flaky.tests.map((test) => el("p.hint", "Flaky: ", el("span.names", test.id), `, in ${counted(test.turns, "turn")}`)),
  );
}

function sessions(project, before) {
  const address = (query) => withQuery(projectAddress(project.id), query);
  const none = before
    ? empty("No older turns", "The log keeps only the latest decisions.")
    : empty("No stops yet", "Each time that an agent tries to end its turn here, the hook's decision is listed.");
  return el(
    "section.history",
    el("h2", "Sessions"),
    project.sessions.length ? project.sessions.map((each) => session(each, project)) : none,
    el(
      "div.actions.pager",
      before && linkButton("Newest", address()),
      project.next && linkButton("Older", address({ before: project.next })),
    ),
  );
}

function session({ host, session: name, turns }, project) {
  return el(
    "article.card.list.agent-session",
    { "data-key": `${host} ${name}` },
    el("header.top", el("h3", host ?? "Unknown host"), name && el("span.path", name)),
    turns.map(({ decisions }) =>
      el(
        "div.turn",
        { "data-key": decisions[0].id },
        el("p.hint", when(decisions[0].time)),
        el(
          "ol",
          decisions.map((entry) => step(entry, project)),
        ),
      ),
    ),
  );
}

function step(entry, project) {
  const worktree = entry.path && entry.path !== project.path && `In ${entry.path.split("/").at(-1)}`;
  const time = entry.is_late ? "in the background" : seconds(entry.waited_seconds ?? entry.duration_seconds);
  return el(
    "li",
    { "data-key": entry.id },
    el("div.state", outcomeBadge(entry)),
    el("div.said", decisionLines(entry)),
    meta(worktree, time),
  );
}
