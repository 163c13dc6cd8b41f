// The list of audits.

import { list } from "./api.js";
import { batchName, batchState } from "./batches.js";
import { button, el, empty, field, go, heading, link, redraw, select, small, table } from "./dom.js";
import { cancelButton, state } from "./states.js";
import { uploadForm } from "./upload.js";
import { unmarked, utc } from "./wording.js";

const PAGE = 50;
const STATUSES = [["queued", "queued"], ["running", "running"], ["succeeded", "audited"], ["failed", "error or missed"], ["cancelled", "cancelled"]];
const VERDICTS = ["pass", "warn", "fail", "inconclusive"].map((name) => [name, name]);
const DAY_MS = 864e5;

const isBatch = (item) => "ended" in item;

function filters(page) {
  const keep = (name) => ({ target }) => page.keep({ [name]: target.value.trim() });
  const input = (name, type, more) => el("input", { type, value: page.query[name], oninput: keep(name), ...more });
  const choice = (label, name, values) => field(label, select(label, [["", "any"], ...values], keep(name), page.query[name]));
  const day = { min: "1800-01-01", max: "2200-01-01" };
  return [
    field("Search", input("search", "search", { placeholder: "Part of a model or file name", maxlength: 200 })),
    choice("Status", "status", STATUSES),
    choice("Verdict", "verdict", VERDICTS),
    field("From (UTC)", input("from", "date", day)),
    field("To", input("to", "date", day)),
  ];
}

/** A day that is still being typed, such as one in the year 20, filters nothing. */
const midnight = (day, later = 0) => /^(1[89]|2[01])\d\d-/.test(day) && new Date(Date.parse(day) + later).toISOString();

/** With no filter, a batch is one row. */
async function fetched({ search, status, verdict, from, to }, most) {
  const query = { search, status, verdict, since: midnight(from), until: midnight(to, DAY_MS) };
  if (Object.values(query).some(Boolean)) return { ...(await list("audits", query, most)), none: "No audit matches." };
  const lists = await Promise.all([list("audits", { in_batch: "false" }, most), list("batches", { members: "false" }, most)]);
  const items = lists.flatMap(({ items }) => items).sort((a, b) => (a.id < b.id ? 1 : -1));
  const hasMore = items.length > most || lists.some(({ hasMore }) => hasMore);
  return { items: items.slice(0, most), hasMore, none: "No audits yet. Drop a forecast above." };
}

export function auditName(audit) {
  const against = [audit.reference_name, audit.profile_name && `the profile ${audit.profile_name}`].filter(Boolean);
  const detail = unmarked(audit.error?.detail) ?? (against.length > 0 && `against ${against.join(" and ")}`);
  return [link(audit.forecast_name, "audits", audit.id), small(detail)];
}

export async function auditsView(page) {
  const chosen = new Set();
  const holder = el("div");
  const compare = button("Compare two", () => go("compare", ...[...chosen].sort()));
  const shown = () => Number(page.query.rows) || PAGE;
  const more = button("Show more", () => page.keep({ rows: shown() + PAGE }));
  compare.disabled = more.hidden = true;

  function checkbox({ id, status, forecast_name }) {
    function onchange({ target }) {
      if (target.checked) chosen.add(id);
      else chosen.delete(id);
      compare.disabled = chosen.size !== 2;
    }
    const attributes = { type: "checkbox", checked: chosen.has(id), "aria-label": `Compare ${forecast_name}` };
    return status === "succeeded" && el("input", { ...attributes, onchange });
  }

  const columns = [
    ["", "tick", checkbox],
    ["Forecast", "name", (item) => (isBatch(item) ? batchName(item) : auditName(item))],
    ["Result", "state", (item) => (isBatch(item) ? batchState(item) : state(item))],
    ["Model", "name wide", ({ model }) => model && link(model, "models", model)],
    ["Created (UTC)", "whole wide", (item) => utc(item.created_at)],
    ["", "number wide", (item) => !isBatch(item) && cancelButton(page, item)],
  ];
  const bar = el("div", { class: "tools filters" }, filters(page), compare);
  page.show(heading("Audits"), uploadForm("audits"), bar, holder, empty(more));
  await page.poll(async () => {
    const { items, hasMore, none } = await fetched(page.query, shown());
    more.hidden = !hasMore;
    redraw(holder, items.length ? table(columns, items) : empty(none));
  });
}
