// How an audit or a run stands, and what can be done about it.

import { pathOf, post } from "./api.js";
import { ask, badge, button, el, go, link, small, tools } from "./dom.js";
import { sentence, unmarked, utc } from "./wording.js";

const MISSES = { partial: "incomplete", wrong_run: "wrong run" };

export const isUnfinished = (audit) => ["queued", "running"].includes(audit.status);
export const awaitsFiles = (audit) => audit.status === "queued" && audit.stage === "waiting for files";
const missBadge = ({ miss }) => badge("missed", MISSES[miss]);

/** A run that could not be audited is an "error", so that it is not mistaken for the verdict "fail". */
export const outcome = (run) => ({ missed: "missed", failed: "error" })[run.status] ?? run.verdict;
export const runBadge = (run) => (run.status === "missed" ? missBadge(run) : badge(outcome(run)));

export function auditBadge(audit) {
  if (audit.made_up_by) return link(badge("made_up"), "audits", audit.made_up_by);
  if (audit.status === "failed") return audit.error?.code === "missed" ? missBadge(audit) : badge("error");
  return badge(awaitsFiles(audit) ? "waiting" : (audit.verdict ?? audit.status));
}

function stage(audit) {
  if (!awaitsFiles(audit)) return audit.place ? `Number ${audit.place} in line` : audit.status === "running" && audit.stage;
  const looking = audit.follows ? "Its files have changed; looking at them until they stop changing" : "Looking at the files, until they stop changing";
  const lack = audit.lacking ? sentence(unmarked(audit.lacking)).replace(/\.$/, "") : looking;
  return `${lack}. It waits until ${utc(audit.deadline)} UTC.`;
}

export function state(audit) {
  const hasBegun = audit.status === "running" || (audit.status === "queued" && audit.progress > 0);
  const bar = hasBegun && el("progress", { value: audit.progress, "aria-label": "Progress" });
  return [auditBadge(audit), bar, isUnfinished(audit) && small(stage(audit))];
}

export const cancelButton = (page, audit) =>
  isUnfinished(audit) &&
  button("Cancel", () => post(pathOf("audits", audit.id, "cancel")).then(page.refresh), `Cancel ${audit.forecast_name}`);

/** With no `time` in the body, the service takes the latest run that has been due. */
export async function runSchedule(id, body = {}) {
  const run = await post(pathOf("schedules", id, "run"), body);
  if (run.reason !== "unchanged") return go("audits", run.id);
  const seeIt = el("p", {}, el("a", { href: `#/audits/${run.id}`, onclick: ({ target }) => target.closest("dialog").close() }, "See its report"));
  const isWanted = await ask(`The run of ${utc(run.time)} UTC has been audited`, "Audit it again", el("p", {}, "Its files and settings have not changed since."), seeIt);
  return isWanted && runSchedule(id, { time: run.time, force: true });
}

async function takeAsWhole(schedule, time) {
  const what = el("p", {}, "Do this if the model now writes less on purpose. The run can then pass, and later runs need hold only as much.");
  if (await ask(`Take the run of ${utc(time)} UTC as whole?`, "Audit it as it is", what)) await runSchedule(schedule, { time, is_whole: true });
}

/** For a run, or an audit, that a schedule asked for and did not get. */
export const remedies = ({ schedule, time, miss }) =>
  tools(
    button(`Run again for ${utc(time)}`, () => runSchedule(schedule, { time })),
    miss === "partial" && button("Take it as whole", () => takeAsWhole(schedule, time), `Take the run of ${utc(time)} as whole`),
  );

export const runAgainButton = (audit) => audit.schedule && !audit.made_up_by && ["failed", "cancelled"].includes(audit.status) && remedies(audit);

/** Why a run stands as it does, with the remedies if it was not audited and its schedule is still there. */
export const explained = (run, schedules) => [
  run.verdict !== "pass" && small(unmarked(run.reason)),
  run.status !== "audited" && schedules.some(({ id }) => id === run.schedule) && remedies(run),
];
