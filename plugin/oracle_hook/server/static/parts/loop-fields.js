// The fields of a loop's definition.
import { get } from "../lib/api.js";
import { el, update } from "../lib/dom.js";
import { GOALS, SANDBOXES, TRIGGERS } from "../lib/format.js";
import { sentence, upcoming } from "./widgets.js";

const CHANNELS = { push: "Push", slack: "Slack" };
const GOAL_MEANINGS = {
  verifiable: "Done when a command exits 0.",
  llm_judge: "Done when a model answers your question with yes.",
  hybrid: "Done when the command passes and the judge agrees.",
};

export const SANDBOX_HINT =
  "For the goal's command. None runs it in your shell, Allowlist only if it is listed, and Strict in isolation.";

const is = (name, wanted) => (value) => value(name) === wanted;
const isNot = (name, unwanted) => (value) => value(name) !== unwanted;
const row = (...fields) => el("div.row", fields);
const section = (title, about, ...fields) =>
  el("section.card.group", el("div", el("h2", title), about), el("div.fields", fields));
const note = (text) => el("p.hint", text);

export const loopFields = (form) => [basics, goal, work, trigger, budget, advanced].map((part) => part(form));

export const targetField = (form) =>
  form.field("target", "Project folder", {
    required: true,
    code: true,
    hint: "An absolute path on the server's machine.",
  });

function basics(form) {
  return section(
    "Loop",
    note("What it is called, and where it works."),
    form.field("name", "Name", {
      required: true,
      code: true,
      placeholder: "fix-ci",
      hint: "Small letters, digits, `-` and `_`.",
    }),
    form.field("description", "Description", { placeholder: "Optional" }),
    targetField(form),
  );
}

function goal(form) {
  const meaning = note("");
  form.watch(meaning, (value) => (meaning.textContent = GOAL_MEANINGS[value("goal.type")]));
  return section(
    "Goal",
    meaning,
    form.field("goal.type", "Goal type", { kind: "one", choices: GOALS }),
    form.field("goal.description", "Goal statement", {
      required: true,
      placeholder: "Every test passes",
      hint: "The end state, in one sentence that can be checked.",
    }),
    form.field("goal.verifiable_command", "Verifiable command", {
      kind: "prose",
      rows: 1,
      required: true,
      code: true,
      placeholder: "pytest -q",
      shownIf: isNot("goal.type", "llm_judge"),
      hint: "Runs after each iteration. Its failures become the next focus.",
    }),
    form.field("goal.llm_judge_prompt", "Judge prompt", {
      kind: "prose",
      rows: 2,
      required: true,
      shownIf: isNot("goal.type", "verifiable"),
      hint: "A question with a yes or a no. The judge can read the project, but not change it.",
    }),
  );
}

function work(form) {
  return section(
    "Work",
    note("What the agent is told in every iteration."),
    form.field("work_prompt", "Work prompt", {
      kind: "prose",
      rows: 3,
      required: true,
      hint: "One step that can be repeated, such as: take the first failure, and fix its cause.",
    }),
    form.field("setup", "Setup command", {
      kind: "prose",
      rows: 1,
      code: true,
      placeholder: "npm ci",
      hint: "Optional. It prepares each new worktree, which scheduled and event loops work in.",
    }),
    form.field("model", "Model", {
      code: true,
      list: "models",
      placeholder: "sonnet",
      hint: "A name such as `opus`, or `provider:model`.",
    }),
    el(
      "datalist",
      { id: "models" },
      ["sonnet", "opus", "haiku"].map((value) => el("option", { value })),
    ),
  );
}

function trigger(form) {
  const [onSchedule, onEvent] = [is("trigger.type", "schedule"), is("trigger.type", "action")];
  const receiver = el("code.address");
  form.watch(
    receiver,
    (value) =>
      (receiver.textContent = `${location.origin}/api/loops/events/${value("trigger.action_event") || "EVENT"}`),
  );
  const signing = sentence("Sign the body with the event secret, as `X-Hub-Signature-256: sha256=HEX`.");
  return section(
    "Trigger",
    note("A loop with a schedule or an event works on a branch of its own. A manual one edits your checkout."),
    form.field("trigger.type", "Started by", { kind: "one", choices: TRIGGERS }),
    form.showIf(
      onSchedule,
      row(
        form.field("trigger.cron", "Cron", {
          required: true,
          code: true,
          placeholder: "0 2 * * *",
          shownIf: onSchedule,
          hint: "Minute, hour, day, month, weekday.",
        }),
        form.field("trigger.timezone", "Time zone", {
          code: true,
          placeholder: "Europe/Paris",
          shownIf: onSchedule,
          hint: "Left blank, the server's.",
        }),
      ),
    ),
    form.field("trigger.action_event", "Event name", {
      required: true,
      code: true,
      placeholder: "pr.opened",
      shownIf: onEvent,
    }),
    form.field("trigger.github_event", "GitHub's event", {
      code: true,
      placeholder: "pull_request.opened",
      shownIf: onEvent,
      hint: "Left blank, every delivery but a ping starts it.",
    }),
    form.showIf(onEvent, el("div.notice.quiet", el("p", "Receiver: POST ", receiver), el("p.hint", signing))),
    form.field("enabled", "Trigger is on", {
      kind: "flag",
      shownIf: isNot("trigger.type", "manual"),
      hint: "While it is off, the loop runs only when you start it.",
    }),
    form.showIf(onSchedule, nextRun(form)),
  );
}

/** Follows the typing. The server works it out, since it is the one that keeps the schedule. */
function nextRun(form) {
  const node = el("p.next-run.notice.quiet");
  let asked = null;
  async function show(value) {
    const [cron, timezone, isOn] = ["trigger.cron", "trigger.timezone", "enabled"].map(value);
    const question = JSON.stringify([cron, timezone, isOn]);
    if (question === asked) return;
    asked = question;
    if (!cron) return update(node, ["Give a cron expression to see the next run."]);
    const answer = await get("/api/schedule", { cron, timezone }).catch(({ message }) => ({ problem: message }));
    if (question !== asked) return;
    if (answer.problem) return update(node, sentence(answer.problem));
    const lead = isOn ? "Next on the schedule: " : "The trigger is off. Switched on, it would next run on ";
    update(node, [lead, upcoming(answer.next_run_at, answer.timezone)]);
  }
  return form.watch(node, show);
}

function budget(form) {
  const rail = (name, label) => form.field(`budget.${name}`, label, { kind: "number", required: true });
  return section(
    "Budget",
    note("The first limit that is reached ends the run."),
    row(
      rail("max_iterations", "Iterations"),
      rail("max_tokens", "Tokens"),
      rail("max_duration_minutes", "Minutes"),
      form.field("budget.max_cost_usd", "Dollars", { kind: "number", placeholder: "No limit" }),
    ),
  );
}

function advanced(form) {
  const list = (name, label, options) => form.field(name, label, { kind: "lines", rows: 2, code: true, ...options });
  const notify = (name, label, hint) =>
    form.field(`notifications.${name}`, label, { kind: "some", choices: CHANNELS, hint });
  const warning =
    "Expect each iteration to cost 5 to 10 times as much. Sub-agents spend the same token budget, so it runs out before the iterations do.";
  const fields = [
    form.field("multi_agent_enabled", "Multi-agent", { kind: "flag", hint: "Lets the agent start sub-agents." }),
    form.showIf(is("multi_agent_enabled", true), el("p.notice.warn", { role: "alert" }, warning)),
    form.field("execution_sandbox", "Sandbox", { kind: "one", choices: SANDBOXES, hint: SANDBOX_HINT }),
    list("allowed_commands", "Allowed commands", {
      required: true,
      shownIf: (value) => value("execution_sandbox") === "allowlist" && value("goal.type") !== "llm_judge",
      hint: "One on each line. The goal's command must begin with one of them.",
    }),
    list("allowed_tools", "Allowed tools", {
      hint: "Beyond edits and the goal's command. One rule on each line, such as `Bash(npm install *)`.",
    }),
    list("on_complete", "When the goal is met", {
      hint: "One on each line: `start_loop:NAME`, `notify:push` or `notify:slack`.",
    }),
    form.field("budget.warning_threshold_pct", "Budget warning at %", { kind: "number", required: true }),
    row(
      notify("on_complete", "Notify on complete", "Neither means both."),
      notify("on_error", "Notify on error"),
      notify("on_budget_warning", "Notify on warning"),
    ),
  ];
  return el(
    "details.card.advanced",
    el("summary", "Advanced"),
    el("div.group", note("Sub-agents, the sandbox, chaining and notifications."), el("div.fields", fields)),
  );
}
