// The table of extremes over many runs, with its findings and the worst storms.

import { badge, el, empty, link, small, table } from "./dom.js";
import { count, number, sentence, unmarked, utc, words } from "./wording.js";

const YARDSTICKS = { reference: "the reference", profile: "the profile", built_in: "sound models" };
const NONE = "No run has a balance that was measured inside extreme weather.";

const ratio = (value) => (value > 0.3 && value < 9.9 ? value.toFixed(2) : number(value));
const withInterval = (value, ends) => value != null && [ratio(value), small(ends?.map(ratio).join(" to "))];
const statusBadge = (status) => badge(status, status === "not_assessed" ? "not judged" : status);
const shown = (entry) => entry.grid_band ?? entry;
const degrees = (value, signs) => `${Math.abs(value).toFixed(1)}°${signs[Number(value < 0)]}`;

export function finding({ severity, kind, headline, message }) {
  const rest = message.startsWith(headline) ? message.slice(headline.length) : message;
  return el(
    "article",
    { class: `finding ${severity}` },
    el("header", {}, badge(severity), el("h3", {}, sentence(words(kind)))),
    el("p", { class: "headline" }, unmarked(headline)),
    el("p", {}, unmarked(rest)),
  );
}

function extremes(entries, isLinked) {
  function name({ regime, zone, check, grid_band, worst_audit }) {
    const title = sentence(words(regime)) + (zone === "all" ? "" : `, ${zone}`);
    return [isLinked(worst_audit) ? link(title, "audits", worst_audit) : title, small(words(check), grid_band && ", grid scale")];
  }
  const flagged = ({ flagged_runs, runs }) => flagged_runs > 0 && `flagged in ${flagged_runs} of ${runs}`;
  const columns = [
    ["Regime and check", "", name],
    ["Ratio (95%)", "number", (entry) => withInterval(shown(entry).ratio, shown(entry).ratio_interval)],
    ["In quiet weather", "number wide", (entry) => withInterval(shown(entry).quiet_ratio)],
    ["Over quiet (95%)", "number", (entry) => withInterval(shown(entry).excess, shown(entry).excess_interval)],
    ["Events", "number wide", (entry) => [entry.events, small(`in ${count(entry.runs, "run")}`)]],
    ["Status", "", (entry) => [statusBadge(entry.status), small(flagged(entry))]],
  ];
  return table(columns, entries, "extremes");
}

/** `isLinked` says whether an audit can still be opened. */
export function pooledExtremes({ extremes: entries, pooled_findings }, isLinked) {
  const title = el("h2", {}, "Balance in extremes");
  if (!entries.length) return [title, empty(NONE)];
  const leading = entries.filter((entry, index) => entries.findIndex(({ regime }) => regime === entry.regime) === index);
  const used = [...new Set(entries.filter((entry) => entry.ratio).map((entry) => entry.yardstick))];
  const against = used.map((name) => YARDSTICKS[name] + (name === "built_in" ? " for event balance" : "")).join(", or to ");
  const note =
    `Each regime's worst check, linked to its worst run. ${used.length ? `The ratio is to ${against}.` : "A reference or a profile would give ratios."} ` +
    "Runs that see the same weather count as one sample.";
  const all = entries.length > leading.length && el("details", {}, el("summary", {}, `All ${entries.length} entries`), extremes(entries, isLinked));
  return [title, pooled_findings.map(finding), extremes(leading, isLinked), el("p", { class: "note" }, note), all];
}

export function worstEvents({ worst_events }, isLinked) {
  function name({ kind, lat, lon, time, audit }) {
    const title = `${sentence(words(kind))} at ${degrees(lat, "NS")} ${degrees(((lon + 540) % 360) - 180, "EW")}`;
    return [isLinked(audit) ? link(title, "audits", audit) : title, small(`${utc(time)} UTC`)];
  }
  const columns = [
    ["Storm", "", name],
    ["Pressure", "number wide", ({ pressure_hpa }) => pressure_hpa && `${Math.round(pressure_hpa)} hPa`],
    worst_events.some((event) => event.ratio) && ["Over the reference", "number", (event) => event.ratio && [`×${ratio(event.ratio)}`, small(words(event.check))]],
    ["Runs", "number wide", ({ runs }) => runs],
    ["Status", "", ({ status }) => statusBadge(status)],
  ];
  return worst_events.length > 0 && [el("h2", {}, "Worst events"), table(columns.filter(Boolean), worst_events, "events")];
}
