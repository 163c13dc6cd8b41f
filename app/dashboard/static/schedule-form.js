// Every field of a schedule, with a preview of the runs that it would make.

import { pathOf, post, request, token, withOptions } from "./api.js";
import { ask, badge, button, el, entries, field, form, go, link, primary, redraw, small, table, tools } from "./dom.js";
import { count, LABELS, sentence, utc } from "./wording.js";

const PREVIEW_PAUSE_MS = 500;
const TEMPLATES = ["forecast", "reference", "truth"];
const amount = (more) => ({ type: "number", step: "any", ...more });
/** Each has its attributes and a hint. */
const FIELDS = {
  model: [{ required: true, maxlength: 200 }, "Its history is kept under this name."],
  cron: [{ required: true, placeholder: "30 2 * * *" }, "As in cron: minute, hour, day, month, weekday."],
  timezone: [{ required: true, value: "UTC" }, "Such as Europe/Oslo. It affects only when it is due."],
  forecast: [{ required: true, placeholder: "/runs/{time:%Y%m%d%H}/*.nc" }, "A path or address on each line."],
  reference: [{}, "Optional: a trusted model."],
  truth: [{}, "Optional: an analysis."],
  offset_hours: [amount({ required: true, value: 0 }), "−6 names the run of six hours before."],
  cycle_hours: [amount({ min: 0.01 }), "Optional: the run's time is rounded down to these."],
  deadline_hours: [amount({ required: true, min: 0, value: 6 }), "After that, the run counts as missed."],
  min_files: [amount({ required: true, min: 1, step: 1, value: 1 }), "Set it if each step has a file."],
  settle_seconds: [amount({ required: true, min: 0, value: 30 }), "So that a half-written file is not read."],
  webhook_url: [{ type: "url" }, "Optional: a webhook for each audit."],
  profile: [{}, "Optional: the id of a profile."],
  options: [{}, "Optional: JSON, as in an options file."],
};

function input(name, schedule) {
  const [attributes, hint] = FIELDS[name];
  const stored = schedule?.[name];
  let control = el("input", { name, ...attributes, value: stored ?? attributes.value });
  if (TEMPLATES.includes(name)) control = el("textarea", { name, rows: 2, ...attributes }, [stored ?? []].flat().join("\n"));
  if (name === "options") control = el("textarea", { name, rows: 2 }, Object.keys(stored ?? {}).length > 0 && JSON.stringify(stored));
  return field(LABELS[name], control, hint);
}

function bodyOf({ options, ...typed }) {
  function value(name, text) {
    if (!text) return null;
    if (FIELDS[name][0].type === "number") return Number(text);
    const lines = text.split("\n").map((line) => line.trim()).filter(Boolean);
    return lines.length > 1 ? lines : text;
  }
  return withOptions(Object.fromEntries(Object.entries(typed).map(([name, text]) => [name, value(name, text.trim())])), options);
}

function previewOf({ runs }, twin, wanted) {
  function files({ files, is_past }) {
    const forecasts = files.filter(({ role }) => role === "forecast").reduce((sum, { found }) => sum + found, 0);
    return files.map(({ role, uri, found }) => {
      let mark = badge("pass", count(found, "file"));
      if (found === null) mark = badge("warn", "cannot be listed");
      else if (!found) mark = is_past ? badge("warn", "no files") : badge("waiting", "not there yet");
      else if (role === "forecast" && forecasts < wanted) mark = badge("warn", `${forecasts} of ${wanted} files`);
      return el("div", {}, mark, " ", role !== "forecast" && `${sentence(role)}: `, uri);
    });
  }
  const columns = [
    ["Due (UTC)", "whole", (run) => [utc(run.due_at), small(run.is_past && "the last due time")]],
    ["Run's time", "whole wide", (run) => utc(run.time)],
    ["Files", "name lead", files],
  ];
  const warning = twin && el("p", { class: "problem warn" }, link("Another schedule", "schedules", twin), " already audits these files for this model at these times.");
  return [warning, table(columns, runs, "stacked")];
}

/** With no `schedule`, it makes a new one. */
export function scheduleForm(page, schedule) {
  const preview = el("div", { class: "preview", "aria-live": "polite" });
  const saved = el("span", { class: "note", role: "status" });
  const attempt = token();
  let timer = null;
  let turn = 0;

  async function planned(typed) {
    const plan = await post("schedules/preview", bodyOf(typed));
    return [plan, plan.same_as.find((id) => id !== schedule?.id)];
  }
  async function showPreview() {
    const [own, typed] = [++turn, entries(element)];
    let shown = el("p", { class: "note" }, "Give the model, the time and the files to see the next runs.");
    try {
      if (element.checkValidity()) shown = previewOf(...(await planned(typed)), Number(typed.min_files));
    } catch (error) {
      shown = el("p", { class: "problem fail" }, error.message);
    }
    if (own === turn) redraw(preview, shown);
  }
  function oninput() {
    saved.textContent = "";
    clearTimeout(timer);
    timer = setTimeout(showPreview, PREVIEW_PAUSE_MS);
  }
  async function submit(typed) {
    if (schedule) {
      await request("PATCH", pathOf("schedules", schedule.id), bodyOf(typed));
      saved.textContent = "Saved. Audits already made keep their terms.";
      return page.refresh();
    }
    const [, twin] = await planned(typed);
    if (twin && !(await ask("An identical schedule exists", "Add it anyway", el("p", {}, "Each run would be audited twice.")))) return;
    return go("schedules", (await post("schedules", bodyOf(typed), { once: attempt })).id);
  }
  const element = form(
    { class: "card", oninput },
    submit,
    el("div", { class: "fields top" }, Object.keys(FIELDS).map((name) => input(name, schedule))),
    el("h3", {}, "Preview"),
    preview,
    tools(primary(schedule ? "Save the changes" : "Add the schedule"), button("Look for the files again", showPreview), saved),
  );
  showPreview();
  return element;
}
