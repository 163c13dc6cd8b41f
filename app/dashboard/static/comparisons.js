// Models side by side, each with many starts.

import { get, list, pathOf, post, request } from "./api.js";
import { badge, button, el, empty, field, form, heading, link, primary, route, table } from "./dom.js";
import { profileField } from "./profiles.js";
import { sendAll } from "./transfers.js";
import { utc } from "./wording.js";

const filesInput = (label, required) => el("input", { type: "file", multiple: true, required, "aria-label": label });

export async function startComparison(body) {
  location.hash = route("comparisons", (await post("comparisons", body)).id);
}

export async function comparisonsView(page) {
  const models = [];
  const rows = el("div");
  function addModel() {
    const number = models.length + 1;
    const name = el("input", { required: true, maxlength: 200, "aria-label": `name ${number}` });
    const files = filesInput(`model ${number}`, true);
    models.push({ name, files });
    rows.append(el("div", { class: "fields" }, field(`Model ${number}`, name), field("Its forecasts", files)));
  }
  addModel();
  addModel();
  const yardsticks = { reference: filesInput("reference"), truth: filesInput("truth") };
  const bar = el("progress", { hidden: true, "aria-label": "Upload" });

  async function submit({ profile }) {
    const send = (input) => sendAll(input.files);
    const body = { models: [], profile: profile || null };
    bar.hidden = false;
    try {
      for (const [role, input] of Object.entries(yardsticks)) if (input.files.length) body[role] = await send(input);
      for (const { name, files } of models) body.models.push({ name: name.value.trim(), forecasts: [await send(files)] });
    } finally {
      bar.hidden = true;
    }
    await startComparison(body);
  }
  const adding = form(
    { class: "card" },
    submit,
    rows,
    el("div", { class: "fields" }, field("Reference (optional)", yardsticks.reference), field("Truth (optional)", yardsticks.truth), profileField()),
    el("div", { class: "tools" }, primary("Compare"), button("Add a model", addModel)),
    bar,
  );
  const columns = [
    ["Models", "name", ({ id, name }) => link(name, "comparisons", id)],
    ["Status", "", ({ status }) => badge(status)],
    ["Audits", "number", ({ total }) => total],
    ["Made (UTC)", "whole", ({ created_at }) => utc(created_at)],
  ];
  const { items } = await list("comparisons", {}, 100);
  const earlier = items.length ? table(columns, items) : empty("No comparisons yet.");
  page.show(heading("Comparisons"), earlier, el("h2", {}, "New comparison"), adding);
}

export async function comparisonView(page, id) {
  let view;
  await page.poll(async () => {
    view = await get(pathOf("comparisons", id));
    page.show(heading(view.name), el("progress", { value: view.ended, max: view.total, "aria-label": "Audits" }));
    return view.status === "running";
  });
  if (view && !page.signal.aborted) await showPage(page, view.name, pathOf("comparisons", id, "report.html"));
}

export const seasonView = (page, batch) => showPage(page, "The batch as one season", pathOf("batches", batch, "report.html"));

async function showPage(page, title, path) {
  page.show(heading(title));
  const report = await (await request("GET", path)).blob();
  const src = URL.createObjectURL(report);
  page.signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  page.show(heading(title), el("iframe", { src, title: "The comparison", sandbox: "allow-same-origin" }));
}
