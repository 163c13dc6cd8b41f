// The form that starts an audit or a batch, and the parts that other forms with files share.

import { request, withOptions } from "./api.js";
import { button, el, field, form, primary, redraw } from "./dom.js";
import { profileChoice } from "./profile-choice.js";
import { begin, isSameFile } from "./transfers.js";
import { bytes, sentence } from "./wording.js";

const HINTS = {
  audits: "Drop or choose NetCDF, GRIB or zipped Zarr. Several files make one forecast.",
  batches: "Drop or choose many files. Each is audited as a forecast of its own.",
};
/** A form lasts, so that what was chosen is still there after a look at another page. */
const forms = {};

export function lasting(kind, make) {
  forms[kind] ??= make(kind);
  forms[kind].profile.refresh();
  return forms[kind];
}

export function dropZone(role, hint) {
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
  const clear = () => ((files.length = 0), draw());
  return { role, files, clear, zone: el("div", {}, target, listed) };
}

export const yardstickZones = () => [dropZone("reference", "Optional: a trusted model for the same times"), dropZone("truth", "Optional: an analysis, for RMSE")];
export const optionsField = () => field("Options (optional; JSON)", el("input", { name: "options", placeholder: '{"fields": true}' }));

/** The chosen files by role. It refuses an empty file, and a `required` zone with none. */
export function filesOf(zones, required) {
  const bare = required.find(({ files }) => !files.length);
  if (bare) throw new Error(`Add the ${bare.role} files first.`);
  for (const { role, files } of zones) {
    const blank = files.find((file) => !file.size);
    if (blank) throw new Error(`The ${role} file ${blank.name} is empty.`);
  }
  return Object.fromEntries(zones.map(({ role, files }) => [role, [...files]]));
}

function newForm(kind) {
  const forecast = dropZone("forecast", HINTS[kind]);
  const zones = [forecast, ...yardstickZones()];
  const profile = profileChoice();

  async function submit({ model, options }) {
    const files = filesOf(zones, [forecast]);
    const body = { model: model.trim() || null, profile: await profile.chosen() };
    await request("POST", "audits/check", withOptions(body, options));
    begin(kind, body, options, files);
    forecast.clear();
  }

  const element = form(
    { class: "card" },
    submit,
    el("div", { class: "fields top" }, zones.map(({ zone }) => zone)),
    el(
      "div",
      { class: "fields" },
      field("Model (optional; keeps a history)", el("input", { name: "model", maxlength: 200 })),
      profile.field,
      optionsField(),
      primary(kind === "audits" ? "Start the audit" : "Start the batch"),
    ),
  );
  return { element, profile };
}

export const uploadForm = (kind) => lasting(kind, newForm).element;
