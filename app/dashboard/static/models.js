// The morning view: for each model, whether its runs came, its verdict, and what changed.

import { get, list, pathOf } from "./api.js";
import { changes } from "./changes.js";
import { badge, el, empty, heading, link, small, table } from "./dom.js";
import { explained, outcome, runAgainButton, runBadge, state } from "./states.js";
import { ago, count, kinds, unmarked, utc } from "./wording.js";

const POLL_MS = 4000;
const RUNS_SHOWN = 14;
const MOST_LISTED = 5;
const OVERDUE_MS = 5 * 60e3;
const URGENT_FIRST = ["fail", "missed", "error", "inconclusive", "warn", "open", "pass"];

const latestFirst = (a, b) => Date.parse(b.time) - Date.parse(a.time);

/** The audits of schedules that are under way, whatever their run. */
export async function pendingAudits(model) {
  const lists = await Promise.all(["queued", "running"].map((status) => list("audits", { status, model, in_batch: "false" })));
  const byId = new Map(lists.flatMap(({ items }) => items).map((audit) => [audit.id, audit]));
  return [...byId.values()].filter((audit) => audit.time).sort(latestFirst);
}

export const pendingRun = (audit) =>
  el("div", { class: "run" }, link(`Run of ${utc(audit.time)}`, "audits", audit.id), " ", state(audit), runAgainButton(audit));

async function load(name, model, schedules, pending) {
  const own = schedules.filter((schedule) => schedule.model === name);
  const history = model ? get("models/history", { name, limit: RUNS_SHOWN, regime: "all" }) : { items: [] };
  const [{ items: runs }, ...lasts] = await Promise.all([history, ...own.map(({ id }) => get(pathOf("schedules", id, "runs"), { limit: 1 }))]);
  const hasRun = ({ time }) => runs.some((run) => [run.time, run.start].includes(time));
  const cancelled = lasts.flatMap(({ items }) => items).filter((audit) => audit.status === "cancelled" && !hasRun(audit));
  const open = [...pending.filter((audit) => audit.model === name), ...cancelled];
  return { id: name, runs, schedules: own, open, unaudited: model?.unaudited ?? [] };
}

function arrival({ id, runs: [latest], schedules, open, unaudited }) {
  const missed = (run) => el("div", { class: "run" }, link(`Run of ${utc(run.start)}`, "audits", run.audit), " ", runBadge(run), explained(run, schedules));
  const some = (items, draw, what) => [
    items.slice(0, MOST_LISTED).map(draw),
    items.length > MOST_LISTED && el("div", { class: "run" }, link(`${count(items.length - MOST_LISTED, "more run")} ${what}`, "models", id)),
  ];
  const unmet = unaudited.filter((run) => !open.some((audit) => audit.time === run.time));
  const came = latest?.status === "audited" && el("div", { class: "run" }, `Run of ${utc(latest.start)} came; audited ${ago(latest.audited_at)}`);
  const due = schedules.map((schedule) => schedule.next_due_at).filter(Boolean).sort()[0];
  const next = due ? `Next due ${utc(due)} UTC` : schedules.length ? "Its schedule is paused" : "No schedule";
  const isOverdue = due && Date.now() - Date.parse(due) > OVERDUE_MS;
  return [
    some(open, pendingRun, "under way"),
    came || (!latest && !open.length && "No run yet"),
    some(unmet, missed, "not audited"),
    small(isOverdue ? badge("warn", "Overdue: the scheduler is not running") : next),
  ];
}

function verdict({ runs: [latest] }) {
  if (!latest) return "";
  const off = latest.status === "audited" && latest.verdict !== "pass" && (unmarked(latest.reason) ?? kinds(latest.findings));
  return [link(runBadge(latest), "audits", latest.audit), small(utc(latest.start)), small(off, latest.is_expired && " (report expired)")];
}

function strip({ runs }) {
  const mark = (run) => el("i", { class: `mark ${outcome(run)}`, title: `${utc(run.start)}: ${outcome(run)}` });
  const oldestFirst = [...runs].reverse();
  const label = `Latest runs, oldest first: ${oldestFirst.map(outcome).join(", ")}`;
  return runs.length > 1 && el("div", { class: "strip", role: "img", "aria-label": label }, oldestFirst.map(mark));
}

function urgency({ runs: [latest], open, unaudited }) {
  const states = [latest && outcome(latest), open.length + unaudited.length > 0 && "open", "pass"];
  return Math.min(...states.filter(Boolean).map((name) => URGENT_FIRST.indexOf(name)));
}

const COLUMNS = [
  ["Model", "name lead", (row) => [link(row.id, "models", row.id), strip(row)]],
  ["Latest verdict (UTC)", "state", verdict],
  ["Did it come?", "state", arrival],
  ["Against the runs before", "state", ({ runs, schedules }) => changes(runs, schedules).map((line) => el("div", {}, line))],
];

export async function modelsView(page) {
  const none = () => empty("A model's record starts with its first audit. ", link("Audit a forecast", "audits"), " under a model's name, or ", link("add a schedule", "schedules", "new"), ".");
  await page.poll(async () => {
    const [{ items: models }, { items: schedules }, pending] = await Promise.all([list("models"), list("schedules"), pendingAudits()]);
    const names = [...new Set([...models.map((model) => model.name), ...schedules.map((schedule) => schedule.model)])].sort();
    const rows = await Promise.all(names.map((name) => load(name, models.find((model) => model.name === name), schedules, pending)));
    rows.sort((a, b) => urgency(a) - urgency(b));
    page.show(heading("Models"), rows.length ? table(COLUMNS, rows, "stacked") : none());
  }, POLL_MS);
}
