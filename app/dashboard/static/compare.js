// Two audits side by side.

import { get, pathOf } from "./api.js";
import { startComparison } from "./comparisons.js";
import { badge, button, el, empty, heading, link, select, table } from "./dom.js";
import { finding } from "./season.js";
import { number, quantity, utc, words } from "./wording.js";

const isHeadline = (row) =>
  row.metric === "main" && row.zone === "all" && row.band === "all" && row.value != null &&
  [row.level_hpa, row.lead_hours, row.start, row.member].every((axis) => axis == null);

async function load(id) {
  const [audit, report] = await Promise.all([get(pathOf("audits", id)), get(pathOf("audits", id, "report"))]);
  return { audit, report, rows: report.results.filter(isHeadline) };
}

function summary({ audit, report }, index) {
  const title = el("h1", {}, `${"AB"[index]}: ${report.verdict}`);
  const about = [audit.model, `from ${utc(report.forecast.times[0])} UTC`].filter(Boolean).join(", ");
  const names = el("div", {}, title, link(audit.forecast_name, "audits", audit.id), el("p", { class: "note" }, about));
  const findings = report.findings.length ? report.findings.map(finding) : empty("No findings.");
  return el("section", {}, el("div", { class: `verdict ${report.verdict}` }, names), findings);
}

const MATERIAL = 0.1; // as a log ratio

/** Smaller is not better: a blurred model has the smallest residuals of all. */
function closer(line) {
  const ratio = (row) => row?.ratio ?? row?.value / row?.profile_value;
  const [a, b] = [line[0], line[1]].map((row) => Math.abs(Math.log(ratio(row))));
  return Number.isFinite(a + b) && Math.abs(a - b) > MATERIAL ? "AB"[Number(b < a)] : "";
}

function scores(sides, regime) {
  const lines = new Map();
  sides.forEach(({ rows }, index) => {
    for (const row of rows.filter((row) => row.regime === regime)) {
      const name = quantity(row);
      lines.set(name, { ...lines.get(name), name, units: row.units, [index]: row });
    }
  });
  function cell(index, line) {
    const row = line[index];
    const flagged = ["warn", "fail"].includes(row?.status);
    return [flagged && badge(row.status), " ", number(row?.value)];
  }
  const ratio = (line) => line[1] && line[0]?.value ? `×${(line[1].value / line[0].value).toFixed(2)}` : "";
  return table(
    [
      ["Check", "name", (line) => [line.name, el("span", { class: "note" }, ` ${line.units}`)]],
      ["A", "number", (line) => cell(0, line)],
      ["B", "number", (line) => cell(1, line)],
      ["B / A", "number", ratio],
      ["Closer to its yardstick", "", closer],
    ],
    [...lines.values()],
  );
}

export const compareView = (page, first, second) => page.poll(() => compare(page, first, second).then(() => false));

async function compare(page, first, second) {
  const sides = await Promise.all([first, second].map(load));
  const regimes = [...new Set(sides.flatMap(({ rows }) => rows.map((row) => row.regime)))];
  const holder = el("div");
  const draw = () => holder.replaceChildren(scores(sides, regime.value));
  const regime = select("Regime", regimes.map((name) => [name, `Regime: ${words(name)}`]), draw);
  const setups = sides.map(({ report: { forecast } }) => JSON.stringify([forecast.grid.points, forecast.levels_hpa]));
  const caution = "The grids or levels differ, and residuals depend on both. For a fair ratio, audit one with the other as its reference.";
  const models = sides.map(({ audit }, index) => ({ name: "AB"[index], audits: [audit.id] }));
  draw();
  page.show(
    heading("Comparison", button("By level, lead and zone", () => startComparison({ models }))),
    el("div", { class: "pair" }, sides.map(summary)),
    el("h2", {}, "Headline values"),
    el("div", { class: "tools" }, regime, setups[0] !== setups[1] && el("span", { class: "note" }, caution)),
    holder,
  );
}
