// The models, and each one's history.

import { list, pathOf } from "./api.js";
import { badge, el, empty, heading, link, quantity, select, table, utc, words } from "./dom.js";
import { trend } from "./trend.js";

const MOST_RUNS = 400;
const RUNS_LISTED = 30;

const outcome = (status, verdict) => badge({ missed: "missed", failed: "error" }[status] ?? verdict);

export async function modelsView(page) {
  const { items } = await list("models");
  const columns = [
    ["Model", "name", ({ name }) => link(name, "models", name)],
    ["Latest verdict", "", (model) => link(outcome(model.latest_status, model.latest_verdict), "audits", model.latest_audit)],
    ["Latest start (UTC)", "whole wide", (model) => utc(model.latest_start)],
    ["Runs", "number", (model) => model.runs],
  ];
  const none = empty("Give an audit a model's name, and its history starts here.");
  page.show(heading("Models"), items.length ? table(columns, items) : none);
}

function trends(runs, regime) {
  const series = new Map();
  for (const { audit, start, values } of [...runs].reverse()) {
    for (const value of values.filter((value) => value.regime === regime)) {
      if (!series.has(quantity(value))) series.set(quantity(value), []);
      series.get(quantity(value)).push({ ...value, audit, start });
    }
  }
  return [...series].map(([title, points]) => trend(title, points[0].units, points));
}

export async function historyView(page, name) {
  const { items: runs, hasMore } = await list(pathOf("models", name, "history"), {}, MOST_RUNS);
  if (!runs.length) return page.show(heading(name), empty("No audit of this model has finished yet."));
  const regimes = [...new Set(runs.flatMap((run) => run.values.map((value) => value.regime)))];
  const holder = el("div", { class: "trends" });
  const draw = () => holder.replaceChildren(...trends(runs, regime.value));
  const regime = select("Regime", regimes.map((name) => [name, `Regime: ${words(name)}`]), draw);
  const columns = [
    ["Start (UTC)", "whole", (run) => link(utc(run.start), "audits", run.audit)],
    ["Verdict", "", (run) => outcome(run.status, run.verdict)],
    ["Findings", "", (run) => [...new Set(run.findings)].map(words).join(", ")],
    ["Audited (UTC)", "whole wide", (run) => utc(run.audited_at)],
  ];
  const which = hasMore ? `The latest ${MOST_RUNS} runs` : "Each run";
  draw();
  page.show(
    heading(name, regime),
    holder,
    el("p", { class: "note" }, `${which} by start time (UTC). A ring is a warning and a large dot a failure; a dot opens its report.`),
    el("h2", {}, "Latest runs"),
    table(columns, runs.slice(0, RUNS_LISTED)),
  );
}
