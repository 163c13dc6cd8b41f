// A model's verdicts, and each quantity, on one time axis.

import { el, route, svg } from "./dom.js";
import { outcome } from "./states.js";
import { kinds, number, utc } from "./wording.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [350, 170, 54, 340, 10, 146];
const GAP = 1.6; // usual intervals between runs

const scale = (from, to, start, end) => (value) =>
  from === to ? (start + end) / 2 : start + ((value - from) / (to - from)) * (end - start);

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

const timeOf = (run) => Date.parse(run.start);

/** `share` places a time between 0 and 1. The earliest run comes first. */
export function timeAxis(runs) {
  const [first, last] = [runs[0], runs.at(-1)].map(timeOf);
  const usual = median(runs.slice(1).map((run, index) => timeOf(run) - timeOf(runs[index])));
  const gaps = [];
  const changes = [];
  let audited = null;
  runs.forEach((run, index) => {
    const [before, time] = [timeOf(runs[index - 1] ?? run), timeOf(run)];
    if (time - before > GAP * usual) gaps.push([before + usual / 2, time - usual / 2]);
    if (run.status !== "audited") {
      const reach = Math.min(usual || 0, time - before || usual || 0) / 2;
      return gaps.push([Math.max(time - reach, first), Math.min(time + reach, last)]);
    }
    if (audited && audited.setup !== run.setup) changes.push((timeOf(audited) + time) / 2);
    return (audited = run);
  });
  const breaks = [...changes, ...gaps.map(([from, to]) => (from + to) / 2)];
  return { first, last, gaps, changes, breaks, share: scale(first, last, 0, 1) };
}

const about = (run) => [`${utc(run.start)}: ${outcome(run)}`, kinds(run.findings), run.is_expired && "the report has expired"].filter(Boolean).join("; ");
/** The table of runs has the same links, so these stay out of the keyboard's way. */
const opens = (run) => ({ href: !run.is_expired && route("audits", run.audit), tabindex: -1 });

export function verdicts(runs, { first, last, gaps, changes, share }) {
  const left = (time) => `left: ${100 * share(time)}%`;
  const marks = [
    gaps.map(([from, to]) => el("span", { class: "gap", style: `${left(from)}; width: ${100 * (share(to) - share(from))}%` })),
    changes.map((time) => el("span", { class: "change", style: left(time), title: "The grid, levels or leads changed" })),
    runs.map((run) => el("a", { ...opens(run), class: `mark ${outcome(run)}`, style: left(timeOf(run)), title: about(run) })),
  ];
  const tally = new Map();
  for (const name of runs.map(outcome)) tally.set(name, (tally.get(name) ?? 0) + 1);
  return el(
    "figure",
    { class: "verdicts" },
    el("figcaption", {}, "Verdicts ", el("small", {}, [...tally].map(([name, amount]) => `${amount} ${name}`).join(", "))),
    el("div", { class: "track" }, marks),
    el("div", { class: "ends note" }, [...new Set([first, last])].map((time) => el("span", {}, `${utc(time)} UTC`))),
  );
}

function ticks(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 4;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - first, 1) + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

/** Each point has a `value`, its `status` and its `run`; the earliest comes first. */
export function trend(title, units, points, { first, last, gaps, changes, breaks, share }) {
  const levels = ticks(points.map((point) => point.value));
  const x = (time) => scale(0, 1, LEFT + 8, RIGHT - 6)(share(time));
  const y = scale(levels[0], levels.at(-1), BOTTOM, TOP);

  const rule = (level) => [
    svg("line", { x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level) }),
    svg("text", { x: LEFT - 6, y: y(level) + 4, "text-anchor": "end" }, number(level)),
  ];
  function dot({ run, value, status }) {
    const isFlagged = (name) => ["warn", "fail"].includes(name);
    const r = isFlagged(run.verdict) ? (isFlagged(status) ? 6 : 3.5) : points.length > 60 ? 1.5 : 3;
    const tip = svg("title", {}, `${number(value)} ${units} at ${about(run)}`);
    return svg("a", opens(run), svg("circle", { cx: x(timeOf(run)), cy: y(value), r, class: run.verdict }, tip));
  }
  function step({ run, value }, index) {
    const joins = index && !breaks.some((time) => timeOf(points[index - 1].run) < time && time < timeOf(run));
    return `${joins ? "L" : "M"}${x(timeOf(run))} ${y(value)}`;
  }
  const date = (time, at, anchor) => svg("text", { x: at, y: HEIGHT - 6, "text-anchor": anchor }, utc(time));
  const drawing = [
    gaps.map(([from, to]) => svg("rect", { class: "gap", x: x(from), width: x(to) - x(from), y: TOP, height: BOTTOM - TOP })),
    levels.map(rule),
    changes.map((time) => svg("line", { class: "change", x1: x(time), x2: x(time), y1: TOP, y2: BOTTOM })),
    first === last ? date(first, (LEFT + RIGHT) / 2, "middle") : [date(first, LEFT, "start"), date(last, RIGHT, "end")],
    svg("path", { d: points.map(step).join("") }),
    points.map(dot),
  ];
  return el(
    "figure",
    {},
    el("figcaption", {}, title, el("small", {}, ` ${units}`)),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-label": title }, drawing),
  );
}
