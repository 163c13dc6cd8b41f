// One schedule: its audits, and its fields.

import { get, list, pathOf, post } from "./api.js";
import { auditName } from "./audits.js";
import { ask, button, el, empty, field, heading, link, redraw, table, tools } from "./dom.js";
import { scheduleForm } from "./schedule-form.js";
import { nextDue, scheduleActions } from "./schedules.js";
import { cancelButton, runAgainButton, state } from "./states.js";
import { utc } from "./wording.js";

const PAGE = 30;

async function backfill(page, id, said) {
  const day = (label, name) => field(label, el("input", { name, type: "date", required: true }));
  const what = el("p", {}, "Each run that was due on these days is audited, unless its files and settings are as they were at its last audit.");
  const force = el("label", { class: "tools" }, el("input", { type: "checkbox", name: "force" }), "Also those that have not changed");
  const span = await ask("Audit past runs", "Audit them", what, tools(day("From (UTC)", "start"), day("To", "end")), force);
  if (!span) return;
  const body = { start: `${span.start}T00:00Z`, end: `${span.end}T23:59Z`, force: Boolean(span.force) };
  const { audits, message } = await post(pathOf("schedules", id, "backfill"), body);
  said.textContent = audits.length ? message : "";
  if (!audits.length) throw new Error("The schedule has no past due time on those days.");
  page.refresh();
}

export async function scheduleView(page, id) {
  if (id === "new") return page.show(heading("New schedule"), scheduleForm(page));
  const [top, runs, said] = [el("div"), el("div"), el("p", { role: "status" })];
  const shown = () => Number(page.query.rows) || PAGE;
  const columns = [
    ["Run's time (UTC)", "whole", (audit) => utc(audit.time)],
    ["Forecast", "name lead", auditName],
    ["Result", "state", state],
    ["", "number", (audit) => cancelButton(page, audit) || runAgainButton(audit)],
  ];
  return page.poll(async () => {
    const [schedule, { items, hasMore }] = await Promise.all([get(pathOf("schedules", id)), list(pathOf("schedules", id, "runs"), {}, shown())]);
    redraw(
      top,
      heading(`Schedule of ${schedule.model}`, scheduleActions(page, schedule), button("Audit past runs", () => backfill(page, id, said))),
      el("p", {}, "Next due (UTC): ", nextDue(schedule), ". ", link("The model's history", "models", schedule.model)),
    );
    const more = hasMore && empty(button("Show more", () => page.keep({ rows: shown() + PAGE })));
    redraw(runs, items.length ? table(columns, items, "stacked") : empty("None yet."), more);
    if (!top.isConnected && !page.signal.aborted) page.show(top, said, el("h2", {}, "Runs"), runs, el("h2", {}, "Settings"), scheduleForm(page, schedule));
  });
}
