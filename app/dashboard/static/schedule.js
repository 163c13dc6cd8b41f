// One schedule: its audits, and its fields.

import { get, pathOf, post } from "./api.js";
import { auditName } from "./audits.js";
import { ask, button, el, empty, field, heading, link, redraw, table, tools } from "./dom.js";
import { scheduleForm } from "./schedule-form.js";
import { nextDue, scheduleActions } from "./schedules.js";
import { cancelButton, runAgainButton, state } from "./states.js";
import { utc } from "./wording.js";

const AUDITS_SHOWN = 10;

async function backfill(page, id) {
  const day = (label, name) => field(label, el("input", { name, type: "date", required: true }));
  const what = el("p", {}, "Each due time on these days that has no finished audit gets one.");
  const span = await ask("Audit past runs", "Audit them", what, tools(day("From (UTC)", "start"), day("To", "end")));
  if (!span) return;
  const { audits } = await post(pathOf("schedules", id, "backfill"), { start: `${span.start}T00:00Z`, end: `${span.end}T23:59Z` });
  if (!audits.length) throw new Error("The schedule has no past due time on those days.");
  page.refresh();
}

export async function scheduleView(page, id) {
  if (id === "new") return page.show(heading("New schedule"), scheduleForm(page));
  const top = el("div");
  const columns = [
    ["Run's time (UTC)", "whole", (audit) => utc(audit.time)],
    ["Forecast", "name lead", auditName],
    ["Result", "state", state],
    ["", "number", (audit) => cancelButton(page, audit) || runAgainButton(audit)],
  ];
  return page.poll(async () => {
    const [schedule, { items }] = await Promise.all([get(pathOf("schedules", id)), get("audits", { schedule: id, limit: AUDITS_SHOWN })]);
    redraw(
      top,
      heading(`Schedule of ${schedule.model}`, scheduleActions(page, schedule), button("Audit past runs", () => backfill(page, id))),
      el("p", {}, "Next due (UTC): ", nextDue(schedule), ". ", link("The model's history", "models", schedule.model)),
      el("h2", {}, "Latest audits"),
      items.length ? table(columns, items, "stacked") : empty("None yet."),
    );
    if (!top.isConnected && !page.signal.aborted) page.show(top, el("h2", {}, "Settings"), scheduleForm(page, schedule));
  });
}
