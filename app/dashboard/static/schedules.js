// Audits that recur: the list, and what can be done to one.

import { list, pathOf, post, request } from "./api.js";
import { ask, badge, button, el, empty, go, heading, link, route, small, table, tools } from "./dom.js";
import { awaitsFiles, runSchedule } from "./states.js";
import { count, utc } from "./wording.js";

const SAME_WORK = ["model", "cron", "timezone", "forecast", "reference", "truth", "offset_hours", "cycle_hours"];

const waitingOf = async (schedule) => (await list("audits", { schedule, status: "queued" })).items.filter(awaitsFiles);

/** The query that says what becomes of the waiting audits; null if the user turns back. */
async function agreed(id, verb, isFinal) {
  const waiting = (await waitingOf(id)).length;
  if (!waiting && !isFinal) return "";
  const box = el("input", { type: "checkbox", name: "cancel", checked: true });
  const offer = waiting > 0 && el("label", { class: "tools" }, box, `Also cancel ${count(waiting, "audit")} still waiting for files`);
  const answer = await ask(`${verb} this schedule?`, verb, el("p", {}, "Its finished audits stay."), offer);
  return answer && (answer.cancel ? "?cancel_waiting=true" : "");
}

export function scheduleActions(page, { id, paused }) {
  const path = pathOf("schedules", id);
  async function toggle() {
    const query = paused ? "" : await agreed(id, "Pause", false);
    if (query !== null) await post(`${path}/${paused ? "resume" : "pause"}${query}`);
    page.refresh();
  }
  async function remove() {
    const query = await agreed(id, "Delete", true);
    if (query === null) return;
    await request("DELETE", path + query);
    if (location.hash === route("schedules")) page.refresh();
    else go("schedules");
  }
  return [button("Run now", () => runSchedule(id)), button(paused ? "Resume" : "Pause", toggle), button("Delete", remove)];
}

export const nextDue = (schedule) => (schedule.paused ? badge("paused") : utc(schedule.next_due_at));

export async function schedulesView(page) {
  await page.poll(async () => {
    const [{ items }, queued] = await Promise.all([list("schedules"), list("audits", { status: "queued", in_batch: "false" })]);
    const work = (schedule) => JSON.stringify(SAME_WORK.map((name) => schedule[name]));
    const twin = (schedule) => items.some((other) => other !== schedule && work(other) === work(schedule)) && badge("warn", "same as another");
    const waiting = ({ id }) => queued.items.filter((audit) => audit.schedule === id && awaitsFiles(audit)).length;
    const columns = [
      ["Model", "name lead", (each) => [link(each.model, "schedules", each.id), " ", twin(each), small([each.forecast].flat().join(", "))]],
      ["When", "whole", ({ cron, timezone }) => [cron, small(timezone)]],
      ["Next (UTC)", "whole", (each) => [nextDue(each), waiting(each) > 0 && small(`${waiting(each)} waiting for files`)]],
      ["", "", (each) => tools(scheduleActions(page, each))],
    ];
    const add = button("New schedule", () => go("schedules", "new"));
    page.show(heading("Schedules", add), items.length ? table(columns, items, "stacked") : empty("No schedules yet."));
  });
}
