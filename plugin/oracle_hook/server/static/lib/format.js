// Numbers, times and codes, as a person reads them.
import { now } from "./api.js";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DAY = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const RELATIVE = new Intl.RelativeTimeFormat("en");
// [name, seconds, the fewest that are worth saying]: 47 hours are not "1 day".
const UNITS = [
  ["day", 86400, 3],
  ["hour", 3600, 2],
  ["minute", 60, 1],
];

export const GOALS = { verifiable: "Verifiable", llm_judge: "LLM judge", hybrid: "Hybrid" };
export const TRIGGERS = { manual: "Manual", schedule: "Schedule", action: "Event" };
export const SANDBOXES = { none: "None", allowlist: "Allowlist", strict: "Strict" };

export const compact = (number) => COMPACT.format(number);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (amount) => (amount > 0 && amount < 0.005 ? "under $0.01" : `$${amount.toFixed(2)}`);
export const folderName = (path) =>
  path
    .replace(/\/\.git$/, "")
    .split("/")
    .at(-1);
export const words = (code) => code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** Only a pass shows as 100%. */
export const percent = (score) => `${Math.min(Math.round(score * 100), score < 1 ? 99 : 100)}%`;

export function duration(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const parts = hours
    ? [`${hours}h`, minutes && `${minutes}m`]
    : [minutes && `${minutes}m`, whole % 60 && `${whole % 60}s`];
  return parts.filter(Boolean).join(" ") || (seconds ? "<1s" : "0s");
}

/** As "Sat, 2 Jan 2027, 02:00 Europe/Paris". */
export function inZone(time, timeZone) {
  try {
    return `${new Date(time).toLocaleString("en-GB", { ...DAY, ...CLOCK, timeZone })} ${timeZone}`;
  } catch {
    return inZone(time, "UTC"); // the server knows a zone that this browser does not
  }
}

export function relative(time) {
  const seconds = (Date.parse(time) - now()) / 1000;
  const [unit, size] = UNITS.find(([, each, fewest]) => Math.abs(seconds) >= each * fewest) ?? [];
  if (unit) return RELATIVE.format(Math.round(seconds / size), unit);
  return seconds > 5 ? "within a minute" : "just now";
}
