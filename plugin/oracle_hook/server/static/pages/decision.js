// One decision: why it fell as it did, what was said, and the logs.
import { get, send } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { counted, words } from "../lib/format.js";
import { loadOnce } from "../lib/loading.js";
import { capitalised, outcomeOf, projectAddress, seconds } from "../parts/decision-words.js";
import { badge, facts, heading, linkButton, meta, sentence, when } from "../parts/widgets.js";

const WHOSE = {
  turn: ["This turn's", "bad"],
  earlier_turn: ["An earlier turn's", "warn"],
  old: ["Old", "warn"],
  others: ["Not this turn's", "quiet"],
  environment: ["Environment", "quiet"],
  uncertain: ["Uncertain", "warn"],
  new_test: ["New test", "quiet"],
};
const STATUSES = { passed: ["Passed", "good"], failed: ["Failed", "bad"], missing: ["No verdict", "warn"] };

const text = (content) => el("pre", { tabindex: 0 }, content);

export function decisionPage(page) {
  loadOnce(page, () => get(`/api/decisions/${page.id}`), render);
}

function render(decision) {
  const [name, tone] = outcomeOf(decision);
  const { details } = decision;
  const back =
    decision.source === "hook"
      ? linkButton("The project's sessions", projectAddress(decision.project_id))
      : linkButton("All decisions", "#/decisions");
  return [
    heading(`Decision in ${decision.project}`, decision.short_path, back),
    el(
      `section.card.outcome.${tone}`,
      el("div.top", el("h2", name), meta(when(decision.time))),
      el("p", sentence(capitalised(decision.summary))),
    ),
    el(
      "div.columns",
      el("div.iterations.stack", details ? evidence(decision) : withoutDetails(decision), logs(decision)),
      el("aside.stack", about(decision), details && [checks(details), changed(details)]),
    ),
  ];
}

/** A card for one of the details' lists, unless that is empty. */
function listed(title, details, name, show) {
  const more = details.left_out[name];
  return (
    details[name].length > 0 &&
    el(
      `section.card.${name}`,
      el("h2", title),
      el("ul.steps", details[name].map(show)),
      more && el("p.hint", `And ${more.toLocaleString("en")} more.`),
    )
  );
}

function evidence({ details, is_late, why }) {
  const hint = is_late || why === "deferred" ? "The hint, left for the agent after its turn" : "The hint, as sent";
  const flaky = ({ id, check }) => el("li", el("p", el("span.names", id), ` in ${check} failed, and then passed.`));
  return [
    listed("Failures", details, "failures", failure),
    listed("The guard's findings", details, "findings", finding),
    listed("Flaky tests", details, "flaky", flaky),
    details.hint && el("section.card.sent", el("h2", hint), text(details.hint)),
    details.notice && el("section.card.told", el("h2", "The notice, for you"), text(details.notice)),
  ];
}

function withoutDetails({ no_details, findings = [] }) {
  return el(
    "section.card",
    el("p.hint", no_details),
    findings.map((each) => el("p", each)),
  );
}

function failure({ check, id, file, line, message, whose, excuse, reason }) {
  const place = file && el("code", line ? `${file}:${line}` : file);
  return el(
    "li",
    el("div.top", el("h3", id ?? check), badge(...WHOSE[whose]), excuse && badge("Excused")),
    meta(check, place, sentence(reason)),
    message && text(message),
  );
}

function finding({ message, blocks, edits }) {
  return el(
    "li",
    el("p.finding", blocks ? badge("Weakening", "bad") : badge("Note"), el("span", sentence(message))),
    edits.map(({ path, line, before, after }) => [
      meta(el("code", path), `from line ${line}`),
      el("div.sides", side("Before", "del", before, after), side("After", "ins", after, before)),
    ]),
  );
}

/** Marks the lines that the other side lacks. */
function side(title, mark, own, other) {
  const unmatched = other.split("\n");
  const show = (line) => {
    const twin = unmatched.indexOf(line);
    if (twin >= 0) unmatched.splice(twin, 1);
    return el(twin >= 0 ? "span" : mark, `${line}\n`);
  };
  return el("div", el("p.hint", title), text(own ? el("div", own.split("\n").map(show)) : "(nothing)"));
}

function about(decision) {
  const { id, source, host, session, turn, why, duration_seconds, is_late } = decision;
  return el(
    "section.card.details",
    facts([
      ["When", new Date(decision.time).toLocaleString()],
      ["Source", [words(source), host && `, in ${host}`]],
      ["Session", session],
      ["Turn", turn],
      ["Reason", el("code", why)],
      ["Took", [seconds(duration_seconds), is_late && ", in the background"]],
      ["Terminal", el("code", `oracle-hook log ${id}`)],
    ]),
  );
}

function checks(details) {
  return listed("Checks", details, "checks", (check) => {
    const counts = Object.entries(check.counts ?? {}).filter(([, number]) => number);
    return el(
      "li",
      el("div.top", el("h3", check.name), badge(...STATUSES[check.status])),
      meta(
        check.is_reused ? "As it last ran, on the same inputs" : seconds(check.duration_seconds),
        check.is_partial && "Only its likeliest tests",
        counts.map(([name, number]) => `${number.toLocaleString("en")} ${name}`).join(", "),
      ),
      el("p.hint", el("code", check.command)),
      check.message && el("p.hint", sentence(check.message)),
    );
  });
}

function changed({ changed: paths, left_out }) {
  return (
    paths.length > 0 &&
    el(
      "section.card.notes",
      el("h2", "Changed since the turn began"),
      el(
        "ul",
        paths.map((path) => el("li", path)),
      ),
      left_out.changed && el("p.hint", `And ${counted(left_out.changed, "more file")}.`),
    )
  );
}

function logs({ id, log_files }) {
  const log = ({ path, problem }, index) =>
    problem
      ? el("div", el("p", el("code", path)), el("p.hint", problem))
      : logViewer(path, `/api/decisions/${id}/logs/${index}`);
  return log_files.length > 0 && el("section.card.logs", el("h2", "Logs"), log_files.map(log));
}

/** A log may be long, so it is fetched when it is opened. */
function logViewer(path, route) {
  const output = text("Loading…");
  const viewer = el("details", el("summary", path), output);
  viewer.addEventListener("toggle", async () => {
    if (!viewer.open) return;
    try {
      output.textContent = (await (await send(route)).text()) || "(It printed nothing.)";
      output.scrollTop = output.scrollHeight;
    } catch (error) {
      output.textContent = error.message;
    }
  });
  return viewer;
}
