// One audit: its progress, then its report.

import { get, pathOf, request } from "./api.js";
import { ask, button, el, go, heading, link, route } from "./dom.js";
import { downloadButton, fetchFile } from "./downloads.js";
import { cancelButton, isUnfinished, runAgainButton, state } from "./states.js";
import { unmarked, utc } from "./wording.js";

const LABELS = { "report.html": "Page", "report.json": "JSON", "results.csv": "CSV", "fields.nc": "Fields" };

function actions(page, audit) {
  const pathTo = (output) => pathOf("audits", audit.id, output.replace(".json", ""));
  async function remove() {
    if (!(await ask("Delete this audit?", "Delete", el("p", {}, "Its report and its place in the model's history go too.")))) return;
    await request("DELETE", pathOf("audits", audit.id));
    go("audits");
  }
  return [
    audit.status === "succeeded" && link("Explore maps", "explore", audit.id),
    audit.model && link(`History of ${audit.model}`, "models", audit.model),
    audit.batch && link("Its batch", "batches", audit.batch),
    audit.schedule && link("Its schedule", "schedules", audit.schedule),
    audit.outputs.map((output) => downloadButton(page, LABELS[output] ?? output, pathTo(output))),
    cancelButton(page, audit) || button("Delete", remove),
  ];
}

/** The stored page links to nothing, so that it can be mailed. It only names each finding's and cell's map. */
function linkToMaps(report, audit) {
  for (const part of report.querySelectorAll("[data-map]")) {
    const href = new URL(`${route("explore", audit.id)}?${part.dataset.map}`, location.href);
    const header = part.querySelector("header");
    const content = part.textContent.trim() ? [...part.childNodes] : el("small", {}, "map");
    const toMap = el("a", { href, target: "_top" }, header ? "Open the map →" : content);
    (header ?? part).append(toMap);
  }
}

function progress(audit) {
  const problem = audit.error && el("p", { class: audit.made_up_by ? "problem" : "problem fail" }, unmarked(audit.error.detail));
  const madeUp = audit.made_up_by && el("p", {}, link("This run was audited later.", "audits", audit.made_up_by));
  return el("div", { class: "card" }, el("div", { class: "state" }, state(audit)), problem, madeUp, runAgainButton(audit));
}

export async function auditView(page, id) {
  await page.poll(async () => {
    const audit = await get(pathOf("audits", id));
    const top = heading(audit.forecast_name, audit.time && el("span", { class: "note" }, `Run of ${utc(audit.time)} UTC`), actions(page, audit));
    if (audit.status === "succeeded") {
      const { address: src } = await fetchFile(page, pathOf("audits", id, "report.html"));
      const sandbox = "allow-same-origin allow-top-navigation-by-user-activation";
      const onload = ({ target }) => linkToMaps(target.contentDocument, audit);
      page.show(top, el("iframe", { src, title: "Report", sandbox, onload }));
    } else {
      page.show(top, progress(audit));
    }
    return isUnfinished(audit) || Boolean(runAgainButton(audit));
  });
}
