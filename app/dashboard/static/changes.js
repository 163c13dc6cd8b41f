// What sets a model's latest run apart from those before it.

import { count, kinds, number, quantity, units } from "./wording.js";

const WORTH_TELLING = 1.25; // a factor; it describes, and the verdict judges
const MOST_TOLD = 2;
/** Signed drifts and shares that are usually zero have no usual size. */
const UNSIZED = ["bounds", "dry_mass", "energy", "water"];

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

function moved(latest, earlier) {
  const before = earlier.flatMap((run) => run.values);
  const usual = (value) => median(before.filter((other) => quantity(other) === quantity(value)).map((other) => other.value));
  return latest.values
    .filter((value) => !UNSIZED.includes(value.check))
    .map((value) => ({ ...value, ratio: value.value / usual(value) }))
    .map((value) => ({ ...value, size: Math.abs(Math.log(value.ratio)) }))
    .filter(({ size }) => Number.isFinite(size) && size > Math.log(WORTH_TELLING))
    .sort((a, b) => b.size - a.size)
    .slice(0, MOST_TOLD)
    .map((value) => `${quantity(value)} is ${`${number(value.value)} ${units(value.units)}`.trim()}, ×${number(value.ratio)} the usual.`);
}

/** Sentences. The latest run comes first. */
export function changes([latest, ...rest]) {
  if (latest?.status !== "audited") return [];
  const earlier = rest.filter((run) => run.status === "audited");
  if (!earlier.length) return ["The first run."];
  const [previous] = earlier;
  const only = (ours, theirs) => kinds(ours.findings.filter((kind) => !theirs.findings.includes(kind)));
  const alike = earlier.filter((run) => run.setup === latest.setup);
  const unseen = rest.findIndex((run) => run.status === "audited");
  const lines = [
    previous.verdict !== latest.verdict && `Was ${previous.verdict}.`,
    only(latest, previous) && `New: ${only(latest, previous)}.`,
    only(previous, latest) && `Gone: ${only(previous, latest)}.`,
    previous.setup !== latest.setup && "The grid, levels or leads have changed.",
    unseen > 0 && `${count(unseen, "run")} before it went unaudited.`,
    ...moved(latest, alike),
  ].filter(Boolean);
  return lines.length ? lines : [`Like the last ${count(alike.length, "run")}.`];
}
