// The built-in templates, and one of them with its parameters.
import { Refusal, call, get, withQuery } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { GOALS } from "../lib/format.js";
import { loadOnce } from "../lib/loading.js";
import { Form, filledIn } from "../parts/form.js";
import { targetField } from "../parts/loop-fields.js";
import { startRun } from "../parts/run-status.js";
import { badge, facts, heading, linkButton, meta } from "../parts/widgets.js";
import { triggerText } from "./loops.js";

export function templatesPage(page) {
  const tile = ({ name, description, goal, trigger }) =>
    el(
      "a.card.tile",
      { href: `#/templates/${name}` },
      el("div.top", el("h2", name), badge(GOALS[goal.type])),
      el("p", description),
      meta(triggerText(trigger)),
    );
  const render = ({ templates }) => [
    heading("Templates", "Run one as it is, or make it your own first."),
    el("div.tiles", templates.map(tile)),
  ];
  loadOnce(page, () => get("/api/loops/templates"), render);
}

export function templatePage(page) {
  async function load() {
    const [{ templates }, { target }] = await Promise.all([get("/api/loops/templates"), get("/api/server")]);
    const template = templates.find(({ name }) => name === page.id);
    if (!template)
      throw new Refusal({ reason: "template_missing", message: `There is no template called ${page.id}.` });
    return { template, target };
  }
  loadOnce(page, load, ({ template, target }) => [
    heading(template.name, template.description),
    templateForm(template, target),
  ]);
}

function templateForm(template, target) {
  const { name, parameters } = template;
  const form = new Form({ target, params: Object.fromEntries(parameters.map((each) => [each.name, each.default])) });
  const field = (each) =>
    form.field(`params.${each.name}`, each.name, { required: true, code: true, hint: each.description });
  const given = () => filledIn(form.entries());

  async function customise() {
    const { params, target: chosen } = given();
    await call("POST", `/api/loops/templates/${name}/fill`, { params }); // so that a bad value is refused at its field
    location.hash = withQuery("#/loops/new", { template: name, target: chosen, ...params });
  }

  const once = template.trigger.type !== "manual" && " Either way, its schedule stays off until you switch it on.";
  const about = ["Run saves it as a loop, and starts it. Customise opens it in the form.", once];
  return form.element(
    [
      el(
        "section.card.group",
        el("div", el("h2", "Parameters"), el("p.hint", about)),
        el("div.fields", parameters.map(field), targetField(form)),
      ),
      el(
        "section.card.group",
        el("div", el("h2", "Definition"), el("p.hint", "The parameters go where their names stand.")),
        definition(template),
      ),
    ],
    { Run: () => startRun(`/api/loops/templates/${name}/run`, given()), Customise: customise },
    linkButton("Cancel", "#/templates", "plain"),
  );
}

function definition({ goal, work_prompt, trigger, allowed_tools }) {
  return facts([
    ["Goal", goal.description],
    ["Command", goal.verifiable_command && el("code", goal.verifiable_command)],
    ["Judge", goal.llm_judge_prompt],
    ["Work", work_prompt],
    ["Trigger", triggerText(trigger)],
    ["Tools", allowed_tools && el("code", allowed_tools.join(", "))],
  ]);
}
