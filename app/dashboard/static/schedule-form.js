// Every field of a schedule, with a preview of the runs that it would make.

import { get, pathOf, post, request, token, withOptions } from "./api.js";
import { ask, badge, button, el, entries, field, form, go, link, primary, redraw, small, table, tools } from "./dom.js";
import { profileChoice } from "./profile-choice.js";
import { count, LABELS, sentence, utc } from "./wording.js";

const PREVIEW_PAUSE_MS = 500;
const DELIVERY_PAUSE_MS = 1000;
const LINES = ["forecast", "reference", "truth", "notify"];
const LISTS = ["expect.lead_hours", "expect.levels_hpa", "expect.variables"];
const NOTIFY_ON = [["change", "When a run's state changes"], ["every_run", "For every run"]];
const amount = (more) => ({ type: "number", step: "any", ...more });
/** Each has its attributes, a hint, and a label if the service's refusals use none. */
const FIELDS = {
  model: [{ required: true, maxlength: 200 }, "Its history is kept under this name."],
  cron: [{ required: true, placeholder: "30 2 * * *" }, "As in cron: minute, hour, day, month, weekday."],
  timezone: [{ required: true, value: "UTC" }, "Such as Europe/Oslo. It affects only when it is due."],
  forecast: [{ required: true, placeholder: "/runs/{time:%Y%m%d}/*.nc" }, "A path or address on each line."],
  reference: [{}, "Optional: a trusted model."],
  truth: [{}, "Optional: an analysis."],
  offset_hours: [amount({ required: true, value: 0 }), "−6 names the run of six hours before."],
  cycle_hours: [amount({ min: 0.01 }), "Optional: the run's time is rounded down to these."],
  deadline_hours: [amount({ required: true, min: 0, value: 6 }), "After that, the run counts as missed."],
  min_files: [amount({ required: true, min: 1, step: 1, value: 1 }), "Fewer are not even opened."],
  settle_seconds: [amount({ required: true, min: 0, value: 30 }), "So that a half-written file is not read."],
  watch_hours: [amount({ required: true, min: 0, value: 72 }), "From the deadline. The run is then audited again."],
  "expect.lead_hours": [{ placeholder: "As the earlier runs" }, "Optional, with commas: 0, 6, 12.", "Leads of a whole run (hours)"],
  "expect.levels_hpa": [{ placeholder: "As the earlier runs" }, "Optional, with commas: 850, 500.", "Levels of a whole run (hPa)"],
  "expect.variables": [{ placeholder: "As the earlier runs" }, "Optional, with commas: temperature, u, v.", "Variables of a whole run"],
  "expect.members": [amount({ min: 1, step: 1, placeholder: "As the earlier runs" }), "Optional: how many.", "Members of a whole run"],
  "expect.start_offset_hours": [amount(), "Optional: if the paths name another time than the start.", "Hours from the run's time to its start"],
  options: [{}, "Optional: JSON, as in an options file."],
  notify: [{ placeholder: "mailtos://user:password@example.org?to=team@example.org", autocomplete: "off", spellcheck: "false" }, "Optional: an Apprise URL on each line. Once saved, it is never shown again."],
  notify_on: [{}, "A first pass is no change."],
  webhook_url: [{ type: "url" }, "Optional: called for each audit."],
};
const NAMES = [...Object.keys(FIELDS), "profile"];
const labelOf = (name) => FIELDS[name]?.[2] ?? LABELS[name];

function input(name) {
  const [attributes, hint] = FIELDS[name];
  let control = el([...LINES, "options"].includes(name) ? "textarea" : "input", { name, ...attributes });
  if (name === "notify_on") control = el("select", { name }, NOTIFY_ON.map(([value, text]) => el("option", { value }, text)));
  return field(labelOf(name), control, hint);
}

/** A stored field as the form shows it. */
function textOf(schedule, name) {
  const stored = name.split(".").reduce((holder, key) => holder?.[key], schedule);
  if (name === "options") return Object.keys(stored).length ? JSON.stringify(stored) : "";
  return [stored ?? []].flat().join(LISTS.includes(name) ? ", " : "\n");
}

function valueOf(name, text) {
  if (!text) return null;
  if (FIELDS[name]?.[0].type === "number") return Number(text);
  if (LISTS.includes(name)) return text.split(/[\s,]+/).filter(Boolean).map((item) => (Number.isNaN(Number(item)) ? item : Number(item)));
  const lines = text.split("\n").map((line) => line.trim()).filter(Boolean);
  return lines.length > 1 || name === "notify" ? lines : text;
}

function bodyOf({ options, ...typed }) {
  const body = { expect: {} };
  for (const [name, text] of Object.entries(typed)) {
    const [outer, inner] = name.split(".");
    (inner ? body.expect : body)[inner ?? outer] = valueOf(name, text.trim());
  }
  return withOptions(body, options);
}

/** Says how a test notice fared at its first attempt, for each address. */
async function tested(page, id) {
  const sent = (await post(pathOf("schedules", id, "notify"))).items.map((delivery) => delivery.id);
  while (!page.signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, DELIVERY_PAUSE_MS));
    const own = (await get("webhooks/deliveries", { subject: id })).items.filter((delivery) => sent.includes(delivery.id));
    if (own.every((each) => each.status === "delivered" || each.last_error)) return own.map((each) => `${each.url}: ${each.last_error ?? "sent."}`).join(" ");
  }
  return "";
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
  const profile = profileChoice();
  let timer = null;
  let turn = 0;

  async function planned(typed) {
    const plan = await post("schedules/preview", bodyOf({ ...typed, notify: "" }));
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
  function show(stored, names = NAMES) {
    schedule = stored;
    for (const name of names.filter((each) => each in FIELDS)) element.elements[name].value = textOf(stored, name);
    if (names.includes("profile")) profile.choose(stored.profile).catch(() => {}); // the page reports an outage
  }
  /** Only what the user changed is taken from the form, since a colleague may have changed the rest. */
  async function save(typed) {
    const path = pathOf("schedules", schedule.id);
    const current = await get(path);
    const isEdited = (name) => typed[name].trim() !== textOf(schedule, name);
    const [edited, untouched] = [NAMES.filter(isEdited), NAMES.filter((name) => !isEdited(name))];
    const clashes = edited.filter((name) => ![textOf(schedule, name), typed[name].trim()].includes(textOf(current, name)));
    const theirs = clashes.map((name) => `${labelOf(name)} is now “${textOf(current, name)}”.`);
    show(current, untouched);
    if (clashes.length) throw new Error(`Nothing was saved, since someone else has changed this schedule. ${theirs.join(" ")} Save again to overrule that.`);
    const merged = { ...typed, ...Object.fromEntries(untouched.map((name) => [name, textOf(current, name)])) };
    show(await (await request("PATCH", `${path}?revision=${current.revision}`, bodyOf(merged))).json());
    saved.textContent = "Saved. Runs that wait for files follow the change.";
    page.refresh();
  }
  async function test() {
    if (entries(element).notify.trim() !== textOf(schedule, "notify")) throw new Error("Save the addresses first.");
    saved.textContent = "Sending…";
    saved.textContent = await tested(page, schedule.id).finally(() => saved.replaceChildren());
  }
  async function submit(typed) {
    await profile.chosen();
    if (schedule) return save(typed);
    const [, twin] = await planned(typed);
    if (twin && !(await ask("An identical schedule exists", "Add it anyway", el("p", {}, "Each run would be audited twice.")))) return;
    return go("schedules", (await post("schedules", bodyOf(typed), { once: attempt })).id);
  }
  const element = form(
    { class: "card", oninput },
    submit,
    el("div", { class: "fields top" }, Object.keys(FIELDS).map(input), profile.field),
    el("h3", {}, "Preview"),
    preview,
    tools(primary(schedule ? "Save the changes" : "Add the schedule"), button("Look for the files again", showPreview), schedule && button("Send a test notice", test), saved),
  );
  profile.choice.name = "profile";
  if (schedule) show(schedule);
  profile.refresh();
  showPreview();
  return element;
}
