// How an audit or a run stands, and what can be done about it.

import { pathOf, post } from "./api.js";
import { badge, button, el, go, link, small } from "./dom.js";
import { sentence, utc } from "./wording.js";

export const isUnfinished = (audit) => ["queued", "running"].includes(audit.status);
export const awaitsFiles = (audit) => audit.status === "queued" && audit.stage === "waiting for files";
export const isMissed = (audit) => audit.error?.code === "missed";

/** A run that could not be audited is an "error", so that it is not mistaken for the verdict "fail". */
export const outcome = (run) => ({ missed: "missed", failed: "error" })[run.status] ?? run.verdict;

export function auditBadge(audit) {
  if (audit.made_up_by) return link(badge("made_up"), "audits", audit.made_up_by);
  if (audit.status === "failed") return badge(isMissed(audit) ? "missed" : "error");
  return badge(awaitsFiles(audit) ? "waiting" : (audit.verdict ?? audit.status));
}

function stage(audit) {
  if (!awaitsFiles(audit)) return audit.place ? `Number ${audit.place} in line` : audit.status === "running" && audit.stage;
  const lack = audit.lacking ? sentence(audit.lacking) : "Looking at the files, until they stop changing";
  return `${lack}. It waits until ${utc(audit.deadline)} UTC.`;
}

export function state(audit) {
  const bar = audit.status === "running" && el("progress", { value: audit.progress, "aria-label": "Progress" });
  return [auditBadge(audit), bar, isUnfinished(audit) && small(stage(audit))];
}

export const cancelButton = (page, audit) =>
  isUnfinished(audit) &&
  button("Cancel", () => post(pathOf("audits", audit.id, "cancel")).then(page.refresh), `Cancel ${audit.forecast_name}`);

export async function runSchedule(id, time) {
  go("audits", (await post(pathOf("schedules", id, "run"), { time })).id);
}

export const runAgainButton = (audit) =>
  audit.schedule &&
  !audit.made_up_by &&
  ["failed", "cancelled"].includes(audit.status) &&
  button(`Run again for ${utc(audit.time)}`, () => runSchedule(audit.schedule, audit.time));
