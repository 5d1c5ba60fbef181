// The score by iteration. Places are percentages, so the chart fits any width and its labels keep their size.
import { svg } from "../lib/dom.js";
import { percent } from "../lib/format.js";

const MOST_LABELS = 8;
const MOST_DOTS = 50;

/** An iteration whose goal was not checked has no score, and no point. */
export function scoreChart(iterations) {
  const last = iterations.at(-1).number;
  const x = (number) => (last === 1 ? 50 : 2 + (96 * (number - 1)) / (last - 1));
  const y = (score) => 100 - score * 100;
  const scored = iterations.filter((each) => each.score !== null);
  const line = scored.map((each) => `${x(each.number)},${y(each.score)}`).join(" ");
  const area = `${x(scored[0].number)},100 ${line} ${x(scored.at(-1).number)},100`;
  const step = Math.ceil(last / MOST_LABELS);

  const level = (score) => [
    svg("line", { x1: 0, x2: "100%", y1: `${y(score)}%`, y2: `${y(score)}%` }),
    svg("text", { x: -8, y: `${y(score)}%`, dy: 4, "text-anchor": "end" }, percent(score)),
  ];
  const tick = ({ number }) => svg("text", { x: `${x(number)}%`, y: "100%", dy: 20, "text-anchor": "middle" }, number);
  const dot = ({ number, score, goal_met }) =>
    svg(
      `circle.${goal_met ? "good" : "busy"}`,
      { cx: `${x(number)}%`, cy: `${y(score)}%`, r: 4.5 },
      svg("title", `Iteration ${number}: ${percent(score)}`),
    );

  return svg(
    "svg.chart",
    {
      role: "img",
      "aria-label": `Score by iteration, from ${percent(scored[0].score)} to ${percent(scored.at(-1).score)}`,
    },
    svg("g", [0, 0.5, 1].map(level)),
    svg("g", iterations.filter(({ number }) => (number - 1) % step === 0).map(tick)),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      svg("polygon", { points: area }),
      svg("polyline", { points: line }),
    ),
    svg("g", (scored.length > MOST_DOTS ? scored.slice(-1) : scored).map(dot)),
  );
}
