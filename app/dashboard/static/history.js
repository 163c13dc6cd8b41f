// One model's runs over time.

import { get, list } from "./api.js";
import { el, empty, heading, link, select, small, table } from "./dom.js";
import { pendingAudits, pendingRun } from "./models.js";
import { pooledExtremes, worstEvents } from "./season.js";
import { explained, runBadge } from "./states.js";
import { timeAxis, trend, verdicts } from "./trend.js";
import { kinds, quantity, units, utc, words } from "./wording.js";

const POLL_MS = 5000;
const SPANS = ["30", "100", "400"];
const KEY =
  "A ring is a run that warned and a red dot one that failed; it is larger on the checks at fault. " +
  "Grey bands are gaps with no audited run. A dashed line is a change of grid, levels or leads.";

function trends(runs, axis) {
  const series = new Map();
  for (const run of runs) {
    for (const value of run.values) {
      if (!series.has(quantity(value))) series.set(quantity(value), []);
      series.get(quantity(value)).push({ ...value, run });
    }
  }
  return [...series].map(([title, points]) => trend(title, units(points[0].units), points, axis));
}

const columns = (schedules) => [
  ["Start (UTC)", "whole", (run) => (run.is_expired ? [utc(run.start), small("The report has expired")] : link(utc(run.start), "audits", run.audit))],
  ["Verdict", "", runBadge],
  ["Findings", "state", (run) => [kinds(run.findings), explained(run, schedules)]],
  ["Audited (UTC)", "whole wide", (run) => run.status === "audited" && utc(run.audited_at)],
];

export async function historyView(page, name) {
  const history = (query) => get("models/history", { name, ...query });
  const choose = (label, key, choices, chosen) => select(label, choices, ({ target }) => page.keep({ [key]: target.value }), chosen);
  await page.poll(async () => {
    const { regime = "all", runs: most = SPANS[0] } = page.query;
    const limit = Math.min(Number(most) || SPANS[0], SPANS.at(-1));
    const asked = [history({ regime, limit }), history({ limit: 10 }), list("schedules", { model: name }), pendingAudits(name)];
    const [season, recent, schedules, pending] = await Promise.all(asked);
    const underWay = pending.length > 0 && el("div", { class: "card state" }, pending.map(pendingRun));
    const { items } = season;
    if (!items.length) return page.show(heading(name), empty("No audit of this model has finished yet."), underWay);
    const regimes = new Set(["all", regime, ...recent.items.flatMap((run) => run.values.map((value) => value.regime))]);
    const runs = [...items].reverse();
    const axis = timeAxis(runs);
    const isLinked = (audit) => items.some((run) => run.audit === audit && !run.is_expired);
    return page.show(
      heading(
        name,
        choose("Runs shown", "runs", SPANS.map((span) => [span, `The latest ${span} runs`]), most),
        choose("Regime", "regime", [...regimes].map((each) => [each, `Regime: ${words(each)}`]), regime),
      ),
      season.extremes.length > 0 && [pooledExtremes(season, isLinked), el("h2", {}, "Run by run")],
      verdicts(runs, axis),
      el("p", { class: "note" }, KEY),
      el("div", { class: "trends" }, trends(runs, axis)),
      worstEvents(season, isLinked),
      el("h2", {}, "Runs"),
      underWay,
      table(columns(schedules.items), items.map((run) => ({ ...run, id: run.start })), "stacked"),
    );
  }, POLL_MS);
}
