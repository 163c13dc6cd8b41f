// The form that starts an audit or a batch.

import { request, withOptions } from "./api.js";
import { button, el, field, form, primary, redraw } from "./dom.js";
import { profileField } from "./profiles.js";
import { begin, isSameFile } from "./transfers.js";
import { bytes, sentence } from "./wording.js";

const SHARED = { reference: "Optional: a trusted model for the same times", truth: "Optional: an analysis, for RMSE" };
const HINTS = {
  audits: { forecast: "Drop or choose NetCDF, GRIB or zipped Zarr. Several files make one forecast.", ...SHARED },
  batches: { forecast: "Drop or choose many files. Each is audited as a forecast of its own.", ...SHARED },
};
/** A form lasts, so that what was chosen is still there after a look at another page. */
const forms = {};

function dropZone(role, hint) {
  const files = [];
  const listed = el("ul", { class: "files" });
  function draw() {
    const remove = (file) => () => (files.splice(files.indexOf(file), 1), draw(), input.focus());
    const item = (file) =>
      el("li", { "data-id": file.lastModified }, el("span", {}, file.name), el("small", { class: "whole" }, bytes(file.size)), button("Remove", remove(file), `Remove ${file.name} from the ${role}`));
    redraw(listed, files.map(item));
    target.className = files.length ? "drop filled" : "drop";
  }
  function add(chosen) {
    files.push(...[...chosen].filter((file) => !files.some((other) => isSameFile(file, other))));
    input.value = "";
    draw();
  }
  function ondrop(event) {
    event.preventDefault();
    const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    add(hasFolder ? [] : event.dataTransfer.files);
    if (hasFolder) throw new Error("A folder cannot be sent. Drop its files, or a Zarr store as a zip.");
  }
  const input = el("input", { type: "file", multiple: true, "aria-label": `Add ${role} files`, onchange: () => add(input.files) });
  const events = { ondrop, ondragover: () => target.classList.add("over"), ondragleave: draw };
  const target = el("label", { class: "drop", ...events }, el("b", {}, sentence(role)), el("small", {}, hint), input);
  return { role, files, draw, zone: el("div", {}, target, listed) };
}

function newForm(kind) {
  const zones = Object.entries(HINTS[kind]).map(([role, hint]) => dropZone(role, hint));
  const [forecast] = zones;

  async function submit({ model, options, profile }) {
    if (!forecast.files.length) throw new Error("Add a forecast file first.");
    for (const { role, files } of zones) {
      const blank = files.find((file) => !file.size);
      if (blank) throw new Error(`The ${role} file ${blank.name} is empty.`);
    }
    const name = model.trim() || null;
    await request("POST", "audits/check", withOptions({ model: name }, options));
    begin(kind, name, options, Object.fromEntries(zones.map(({ role, files }) => [role, files])), profile || null);
    forecast.files.length = 0;
    forecast.draw();
  }

  return form(
    { class: "card" },
    submit,
    el("div", { class: "fields top" }, zones.map(({ zone }) => zone)),
    el(
      "div",
      { class: "fields" },
      field("Model (optional; keeps a history)", el("input", { name: "model", maxlength: 200 })),
      profileField(),
      field("Options (optional; JSON)", el("input", { name: "options", placeholder: '{"fields": true}' })),
      primary(kind === "audits" ? "Start the audit" : "Start the batch"),
    ),
  );
}

export const uploadForm = (kind) => (forms[kind] ??= newForm(kind));
