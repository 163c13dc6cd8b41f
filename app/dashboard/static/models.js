// The morning view: for each model, whether its run came, its verdict, and what changed.

import { get, list, pathOf } from "./api.js";
import { changes } from "./changes.js";
import { badge, el, empty, heading, link, small, table } from "./dom.js";
import { isUnfinished, outcome, runAgainButton, state } from "./states.js";
import { ago, kinds, unmarked, utc } from "./wording.js";

const POLL_MS = 4000;
const RUNS_SHOWN = 10;
const OVERDUE_MS = 5 * 60e3;
const URGENT_FIRST = ["fail", "missed", "error", "inconclusive", "warn", "pass"];

/** A schedule's audit of its latest run, whichever was made last. */
async function latestOf(schedule) {
  const { items } = await get("audits", { schedule: schedule.id, limit: 20 });
  return items.sort((a, b) => Date.parse(b.time) - Date.parse(a.time))[0];
}

async function load(name, model, schedules) {
  const own = schedules.filter((schedule) => schedule.model === name);
  const history = model ? get(pathOf("models", name, "history"), { limit: RUNS_SHOWN, regime: "all" }) : { items: [] };
  const [{ items: runs }, ...audits] = await Promise.all([history, ...own.map(latestOf)]);
  const isPast = (audit) => runs[0]?.status === "audited" && Date.parse(audit.time) <= Date.parse(runs[0].start);
  const isOpen = (audit) => isUnfinished(audit) || !(audit.status === "succeeded" || audit.made_up_by || isPast(audit));
  const open = audits.filter((audit) => audit && isOpen(audit));
  return { id: name, runs, schedules: own, open };
}

function arrival({ runs: [latest], schedules, open }) {
  const pending = (audit) =>
    el("div", {}, link(`Run of ${utc(audit.time)}`, "audits", audit.id), " ", state(audit), !isUnfinished(audit) && [small(unmarked(audit.error?.detail)), runAgainButton(audit)]);
  const came = latest?.status === "audited" ? `Came; audited ${ago(latest.audited_at)}` : latest ? "Not audited" : "No run yet";
  const due = schedules.map((schedule) => schedule.next_due_at).filter(Boolean).sort()[0];
  const next = due ? `Next due ${utc(due)} UTC` : schedules.length ? "Its schedule is paused" : "No schedule";
  const isOverdue = due && Date.now() - Date.parse(due) > OVERDUE_MS;
  return [open.length ? open.map(pending) : came, small(isOverdue ? badge("warn", "Overdue: the scheduler is not running") : next)];
}

function verdict({ runs: [latest] }) {
  if (!latest) return "";
  const mark = badge(outcome(latest));
  return [link(mark, "audits", latest.audit), small(utc(latest.start)), small(kinds(latest.findings), latest.is_expired && " (report expired)")];
}

function strip({ runs }) {
  const mark = (run) => el("i", { class: `mark ${outcome(run)}`, title: `${utc(run.start)}: ${outcome(run)}` });
  const oldestFirst = [...runs].reverse();
  const label = `Latest runs, oldest first: ${oldestFirst.map(outcome).join(", ")}`;
  return runs.length > 1 && el("div", { class: "strip", role: "img", "aria-label": label }, oldestFirst.map(mark));
}

function urgency({ runs: [latest], open }) {
  const states = [latest && outcome(latest), open.some((audit) => !isUnfinished(audit)) && "missed", "pass"];
  return Math.min(...states.filter(Boolean).map((name) => URGENT_FIRST.indexOf(name)));
}

const COLUMNS = [
  ["Model", "name lead", (row) => [link(row.id, "models", row.id), strip(row)]],
  ["Latest verdict (UTC)", "", verdict],
  ["Did it come?", "state", arrival],
  ["Against the runs before", "state", ({ runs }) => changes(runs).map((line) => el("div", {}, line))],
];

export async function modelsView(page) {
  const none = () => empty("A model's record starts with its first audit. ", link("Audit a forecast", "audits"), " under a model's name, or ", link("add a schedule", "schedules", "new"), ".");
  await page.poll(async () => {
    const [{ items: models }, { items: schedules }] = await Promise.all([list("models"), list("schedules")]);
    const names = [...new Set([...models.map((model) => model.name), ...schedules.map((schedule) => schedule.model)])].sort();
    const rows = await Promise.all(names.map((name) => load(name, models.find((model) => model.name === name), schedules)));
    rows.sort((a, b) => urgency(a) - urgency(b));
    page.show(heading("Models"), rows.length ? table(COLUMNS, rows, "stacked") : none());
  }, POLL_MS);
}
