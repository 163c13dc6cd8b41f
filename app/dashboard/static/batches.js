// Many forecasts audited together: the list, and one batch with its pooled result.

import { get, list, pathOf, post } from "./api.js";
import { ask, badge, button, el, empty, heading, link, redraw, select, small, table, tools } from "./dom.js";
import { downloadButton } from "./downloads.js";
import { pooledExtremes, worstEvents } from "./season.js";
import { auditBadge } from "./states.js";
import { uploadForm } from "./upload.js";
import { count, number, quantity, units, unmarked, utc, words } from "./wording.js";

const PAGE = 50;
const WORST_FIRST = ["fail", "inconclusive", "warn", "pass"];
const NOT_RUN = { input_refused: "refused", resource_limit: "over a limit", internal: "crashed" };
const URGENT_FIRST = ["fail", "failed", "inconclusive", "warn", "running", "queued", "cancelled", "pass"];

const urgency = (audit) => URGENT_FIRST.indexOf(audit.verdict ?? audit.status);

export const batchName = (batch) => link(`Batch of ${count(batch.total, "forecast")}`, "batches", batch.id);

export function batchState({ status, ended, total, verdicts, summary }) {
  const judged = WORST_FIRST.filter((name) => verdicts[name]);
  const unjudged = ended - judged.reduce((sum, name) => sum + verdicts[name], 0);
  const [together] = summary?.pooled_findings ?? [];
  const isRunning = status === "running";
  return [
    tools(
      isRunning && badge("running", `${ended} of ${total}`),
      judged.map((name) => badge(name, `${verdicts[name]} ${name}`)),
      unjudged > 0 && badge("error", `${unjudged} not audited`),
      together && badge(together.severity, `together they ${together.severity}`),
    ),
    isRunning && el("progress", { value: ended, max: total, "aria-label": "Progress" }),
  ];
}

export async function batchesView(page) {
  const holder = el("div");
  const shown = () => Number(page.query.rows) || PAGE;
  const more = button("Show more", () => page.keep({ rows: shown() + PAGE }));
  const columns = [
    ["Batch", "name", batchName],
    ["Result", "state", batchState],
    ["Model", "name wide", ({ model }) => model && link(model, "models", model)],
    ["Created (UTC)", "whole wide", (batch) => utc(batch.created_at)],
  ];
  page.show(heading("Batches"), uploadForm("batches"), el("h2", {}, "Latest batches"), holder);
  await page.poll(async () => {
    const { items, hasMore } = await list("batches", { members: "false" }, shown());
    redraw(holder, items.length ? table(columns, items) : empty("No batches yet."), hasMore && empty(more));
  });
}

function pooled(page, { results, runs, total, findings, not_run }) {
  const left = Object.entries(not_run).map(([why, amount]) => `${amount} ${NOT_RUN[why] ?? why}`);
  const found = Object.entries(findings).map(([kind, amount]) => `${words(kind)} in ${amount}`);
  const covers = `Pooled over ${runs} of ${count(total, "forecast")}${left.length ? `; left out: ${left.join(", ")}` : ""}.`;
  const says = el("p", {}, covers, runs > 0 && (found.length ? ` Findings of single runs: ${found.join(", ")}.` : " No single run has a finding."));
  if (!results.length) return says;

  const regimes = [...new Set(["all", ...results.map((row) => row.regime)])].map((name) => [name, `Regime: ${words(name)}`]);
  const regime = page.query.regime ?? "all";
  const rows = results.filter((row) => row.regime === regime);
  const span = (ends) => ends && ends.map(number).join(" to ");
  const columns = [
    ["Check", "name", (row) => [quantity(row), small(units(row.units))]],
    ["Mean, with 95% interval", "number", (row) => [number(row.mean), small(span(row.interval))]],
    ["Range", "number wide", (row) => span([row.minimum, row.maximum])],
    rows.some((row) => row.ratio) && ["Over the reference", "number wide", (row) => row.ratio && [`×${number(row.ratio)}`, small(span(row.ratio_interval))]],
    ["Failed", "number", (row) => (row.failed_runs ? badge("fail", `${row.failed_runs} of ${row.runs}`) : `0 of ${row.runs}`)],
  ];
  const choose = select("Regime", regimes, ({ target }) => page.keep({ regime: target.value }), regime);
  return [says, el("div", { class: "tools filters", "data-id": "regime" }, choose), table(columns.filter(Boolean), rows)];
}

export async function batchView(page, id) {
  async function cancel() {
    if (!(await ask("Cancel the rest of this batch?", "Cancel the rest", el("p", {}, "Finished audits keep their reports.")))) return;
    await post(pathOf("batches", id, "cancel"));
    page.refresh();
  }
  const columns = [
    ["Forecast", "name", (audit) => [link(audit.forecast_name, "audits", audit.id), small(unmarked(audit.error?.detail))]],
    ["Result", "whole", auditBadge],
  ];
  let batch = null;
  await page.poll(async () => {
    if (batch?.status !== "finished") batch = await get(pathOf("batches", id));
    const history = batch.model && link(`History of ${batch.model}`, "models", batch.model);
    const hasRuns = batch.summary.runs > 0;
    const outputs = hasRuns && [
      link("By lead", "season", id),
      [["Page", "report.html"], ["JSON", "report"], ["CSV", "results.csv"]].map(([text, name]) => downloadButton(page, text, pathOf("batches", id, name))),
    ];
    const isLinked = (audit) => batch.audits.some((each) => each.id === audit);
    page.show(
      heading(`Batch of ${count(batch.total, "forecast")}`, history, outputs, batch.status === "running" && button("Cancel", cancel)),
      el("div", { class: "card" }, batchState(batch)),
      hasRuns && [pooledExtremes(batch.summary, isLinked), worstEvents(batch.summary, isLinked)],
      el("h2", {}, "Pooled result"),
      pooled(page, batch.summary),
      el("h2", {}, "Forecasts"),
      table(columns, [...batch.audits].sort((a, b) => urgency(a) - urgency(b))),
    );
  });
}
