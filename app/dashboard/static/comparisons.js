// Models side by side, each with many starts.

import { get, list, pathOf, post, request, withOptions } from "./api.js";
import { ask, badge, button, el, empty, field, form, go, heading, link, primary, redraw, small, table, tools } from "./dom.js";
import { downloadButton, fetchFile } from "./downloads.js";
import { profileChoice } from "./profile-choice.js";
import { begin } from "./transfers.js";
import { dropZone, filesOf, lasting, optionsField, yardstickZones } from "./upload.js";
import { some, utc } from "./wording.js";

const PAGE = 50;
const MOST_MODELS = 12;

export async function startComparison(body) {
  go("comparisons", (await post("comparisons", body)).id);
}

function newForm() {
  const models = [];
  const rows = el("div", { class: "fields top" });
  const yardsticks = yardstickZones();
  const profile = profileChoice();

  function addModel() {
    const role = `model ${models.length + 1}`;
    const name = el("input", { required: true, maxlength: 200 });
    const files = dropZone(role, "Drop or choose its forecasts");
    models.push({ role, name, files });
    rows.append(el("div", { class: "model" }, field(`Name of ${role}`, name), files.zone));
    showButtons();
    return name;
  }
  function removeModel() {
    models.pop();
    rows.lastChild.remove();
    showButtons();
    models.at(-1).name.focus();
  }
  function showButtons() {
    more.hidden = models.length >= MOST_MODELS;
    fewer.hidden = models.length <= 2;
  }
  const more = button("Add a model", () => addModel().focus());
  const fewer = button("Remove the last model", removeModel);
  addModel();
  addModel();

  async function submit({ options, apart }) {
    const zones = models.map(({ files }) => files);
    const files = filesOf([...zones, ...yardsticks], zones);
    const names = models.map(({ name }) => name.value.trim());
    if (new Set(names).size < names.length || names.includes("")) throw new Error("Give each model a name of its own.");
    const body = { profile: await profile.chosen(), models: models.map(({ role }, index) => ({ role, name: names[index], isApart: Boolean(apart) })) };
    for (const model of names) await request("POST", "audits/check", withOptions({ model, profile: body.profile }, options));
    begin("comparisons", body, options, files);
    zones.forEach((zone) => zone.clear());
  }
  const element = form(
    { class: "card" },
    submit,
    rows,
    tools(more, fewer, el("label", {}, el("input", { type: "checkbox", name: "apart" }), " Each file is a run of its own")),
    el("div", { class: "fields top" }, yardsticks.map(({ zone }) => zone)),
    el("div", { class: "fields" }, profile.field, optionsField(), primary("Compare")),
  );
  return { element, profile };
}

/** What each model's audits read, and what they were held against. */
function inputs({ models }) {
  const against = (role) => {
    const names = [...new Set(models.flatMap((model) => model[`${role}_names`]))];
    return names.length > 0 && `${role} ${some(names)}`;
  };
  const yardsticks = ["reference", "truth", "profile"].map(against).filter(Boolean);
  const own = models.filter((model) => model.forecast_names.length).map((model) => small(`${model.name}: ${some(model.forecast_names)}`));
  return [own, small(yardsticks.length > 0 && `With ${yardsticks.join("; ")}`)];
}

const state = ({ status, ended, total }) =>
  status === "running" ? [badge("running", `${ended} of ${total}`), el("progress", { value: ended, max: total, "aria-label": "Progress" })] : badge(status);

function cancelOrDelete(page, { id, name, status }, afterwards) {
  async function cancel() {
    if (!(await ask("Cancel the rest of this comparison?", "Cancel the rest", el("p", {}, "The audits that have finished are still compared.")))) return;
    await post(pathOf("comparisons", id, "cancel"));
    page.refresh();
  }
  async function remove() {
    if (!(await ask("Delete this comparison?", "Delete", el("p", {}, "Its audits stay.")))) return;
    await request("DELETE", pathOf("comparisons", id));
    afterwards();
  }
  return [status === "running" && button("Cancel", cancel, `Cancel ${name}`), button("Delete", remove, `Delete ${name}`)];
}

export async function comparisonsView(page) {
  const holder = el("div");
  const shown = () => Number(page.query.rows) || PAGE;
  const more = button("Show more", () => page.keep({ rows: shown() + PAGE }));
  const columns = [
    ["Models", "name lead", (each) => [link(each.name, "comparisons", each.id), inputs(each)]],
    ["Status", "", state],
    ["Made (UTC)", "whole wide", ({ created_at }) => utc(created_at)],
    ["", "", (each) => tools(cancelOrDelete(page, each, page.refresh))],
  ];
  more.hidden = true;
  page.show(heading("Comparisons"), lasting("comparisons", newForm).element, el("h2", {}, "Latest comparisons"), holder, empty(more));
  await page.poll(async () => {
    const { items, hasMore } = await list("comparisons", {}, shown());
    more.hidden = !hasMore;
    redraw(holder, items.length ? table(columns, items, "stacked") : empty("No comparisons yet."));
  });
}

async function showReport(page, title, steps, ...actions) {
  const { address } = await fetchFile(page, pathOf(...steps, "report.html"));
  const downloads = [downloadButton(page, "Page", pathOf(...steps, "report.html")), downloadButton(page, "JSON", pathOf(...steps, "report"))];
  page.show(heading(title, downloads, actions), el("iframe", { src: address, title: "Report", sandbox: "allow-same-origin" }));
  return false;
}

export const comparisonView = (page, id) =>
  page.poll(async () => {
    const view = await get(pathOf("comparisons", id));
    const actions = cancelOrDelete(page, view, () => go("comparisons"));
    if (view.status === "finished") return showReport(page, view.name, ["comparisons", id], actions);
    page.show(heading(view.name, actions), el("div", { class: "card" }, el("div", { class: "state" }, state(view), inputs(view))));
    return true;
  });

export const seasonView = (page, batch) =>
  page.poll(() => showReport(page, "The batch as one season", ["batches", batch], link("Its batch", "batches", batch)));
