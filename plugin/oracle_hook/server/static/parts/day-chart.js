// Breaks caught and time waited, as a bar for each day. Places are percentages, as in the score chart.
import { el, svg } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { seconds } from "./decision-words.js";

const DAYS_BETWEEN_LABELS = 7;
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

const dayName = (day) => DAY.format(new Date(day));
const sum = (days, name) => days.reduce((total, day) => total + day[name], 0);

export function dayCharts(days) {
  const [caught, fixed] = [sum(days, "breaks"), sum(days, "breaks_fixed")];
  const breaks = {
    title: "Breaks caught",
    total: caught.toLocaleString("en"),
    remark: `in ${counted(sum(days, "turns"), "turn")} judged`,
    bars: [
      ["breaks", "bad", `${caught - fixed} not seen fixed`],
      ["breaks_fixed", "good", `${fixed} fixed`],
    ],
    label: String,
    describe: (day) => `${day.breaks} caught, ${day.breaks_fixed} fixed`,
  };
  const waits = {
    title: "Time waited",
    total: seconds(sum(days, "waited_seconds")),
    remark: "at stops that ran checks",
    bars: [["waited_seconds", "busy"]],
    label: (amount) => (amount < 120 ? `${amount}s` : `${Math.round(amount / 60)}m`),
    describe: (day) => seconds(day.waited_seconds),
  };
  return el("div.day-charts", card(days, breaks), card(days, waits));
}

function card(days, chart) {
  const legend = chart.bars.filter(([, , name]) => name).map(([, tone, name]) => el(`span.key.${tone}`, name));
  return el(
    "section.card",
    el("div.section-head", el("h2", chart.title), el("p.hint", `Last ${days.length} days`)),
    el("div.top", el("p.meter", el("span", el("strong", chart.total), ` ${chart.remark}`)), el("div.actions", legend)),
    plot(days, chart),
  );
}

/** Each kind of bar is drawn over the one before, so the first is the whole. One that would be hidden is left out. */
function plot(days, { title, bars, label, describe }) {
  const [[whole]] = bars;
  const top = Math.max(1, Math.ceil(Math.max(...days.map((day) => day[whole]))));
  const width = 100 / days.length;
  const height = (amount) => Math.max((100 * amount) / top, 1.5);

  const level = (amount, y) => [
    svg("line", { x1: 0, x2: "100%", y1: y, y2: y }),
    svg("text", { x: -8, y, dy: 4, "text-anchor": "end" }, label(amount)),
  ];
  const bar = (amount, tone, index) =>
    amount > 0 &&
    svg(`rect.${tone}`, {
      x: `${(index + 0.15) * width}%`,
      width: `${width * 0.7}%`,
      y: `${100 - height(amount)}%`,
      height: `${height(amount)}%`,
    });
  const column = (day, index) =>
    svg(
      "g",
      svg("title", `${dayName(day.day)}: ${describe(day)}`),
      bars.map(([name, tone], layer) => day[name] !== day[bars[layer + 1]?.[0]] && bar(day[name], tone, index)),
    );
  const tick = ({ day }, index) =>
    (days.length - 1 - index) % DAYS_BETWEEN_LABELS === 0 &&
    svg("text", { x: `${(index + 0.5) * width}%`, y: "100%", dy: 20, "text-anchor": "middle" }, dayName(day));

  const inWords = days.filter((day) => day[whole] > 0).map((day) => `${dayName(day.day)}: ${describe(day)}`);
  return svg(
    "svg.chart",
    { role: "img", "aria-label": `${title} by day. ${inWords.join("; ") || "None"}` },
    svg("g", level(0, "100%"), level(top, "0%")),
    svg("g", days.map(tick)),
    svg("g", days.map(column)),
  );
}
