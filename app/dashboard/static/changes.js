// What sets a model's latest run apart from those before it. The service judges what is a change.

import { count, kinds, unmarked } from "./wording.js";

function first(run, schedules) {
  const schedule = schedules.find(({ id }) => id === run.schedule);
  const mayBeShort = schedule && !schedule.expect?.lead_hours;
  return mayBeShort ? "The first run. With none to go by, it was taken to be whole." : "The first run.";
}

/** Sentences. The latest run comes first. */
export function changes([latest, ...rest], schedules) {
  if (latest?.status !== "audited") return [];
  const unseen = rest.findIndex((run) => run.status === "audited");
  if (unseen < 0) return [rest.length ? `${count(rest.length, "run")} before it went unaudited.` : first(latest, schedules)];
  const previous = rest[unseen];
  const only = (ours, theirs) => kinds(ours.findings.filter((kind) => !theirs.findings.includes(kind)));
  const lines = [
    previous.verdict !== latest.verdict && `Was ${previous.verdict}.`,
    only(latest, previous) && `New: ${only(latest, previous)}.`,
    only(previous, latest) && `Gone: ${only(previous, latest)}.`,
    unmarked(latest.regression),
    previous.setup !== latest.setup && !rest.some((run) => run.setup === latest.setup) && "The grid, levels or leads have changed.",
    unseen > 0 && `${count(unseen, "run")} before it went unaudited.`,
  ].filter(Boolean);
  return lines.length ? lines : ["No change."];
}
