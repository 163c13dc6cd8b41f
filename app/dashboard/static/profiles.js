// What is normal in a trusted archive.

import { list, pathOf, post, request } from "./api.js";
import { ask, badge, button, el, empty, field, form, heading, primary, redraw, small, table, tools } from "./dom.js";
import { downloadButton } from "./downloads.js";
import { profileChoice } from "./profile-choice.js";
import { begin } from "./transfers.js";
import { dropZone, filesOf, lasting } from "./upload.js";
import { count, some, unmarked, utc } from "./wording.js";

const isShort = ({ status, is_usable }) => status === "ready" && !is_usable;

function about({ summary, error }) {
  if (!summary) return unmarked(error?.detail);
  const { times, days, seasons, grid, shortfall } = summary;
  const size = `${count(times, "time")} over ${count(Number(days.toPrecision(3)), "day")} (${Object.keys(seasons).join(", ")})`;
  const needs = shortfall && `No audit can use it yet: ${/at least .*? days/.exec(shortfall)} are needed. Add more files to it.`;
  return [size, small(needs ?? `${grid.kind}, ${grid.points.toLocaleString()} points`)];
}

function newForm() {
  const archive = dropZone("archive", "Drop or choose analyses or a physics model, on your grid. All the files make one archive.");
  const extend = profileChoice("Add to a profile (optional)", ({ status }) => status === "ready");
  async function submit({ name }) {
    const files = filesOf([archive], [archive]);
    await request("POST", "audits/check", { model: name.trim() || null }).catch((error) => {
      throw new Error(error.message.replace(/^Model:/, "Name:"));
    });
    begin("profiles", { name: name.trim() || null, extend: await extend.chosen() }, "", files);
    archive.clear();
    element.reset();
  }
  const name = field("Name (optional)", el("input", { name: "name", maxlength: 200 }));
  const element = form({ class: "card" }, submit, archive.zone, el("div", { class: "fields" }, name, extend.field, primary("Calibrate")));
  return { element, profile: extend };
}

export async function profilesView(page) {
  const holder = el("div");
  const adding = lasting("profiles", newForm);

  function actions({ id, name, status }) {
    async function remove() {
      if (!(await ask(`Delete the profile ${name}?`, "Delete", el("p", {}, "Reports that used it stay.")))) return;
      await request("DELETE", pathOf("profiles", id));
      page.refresh();
    }
    const cancel = () => post(pathOf("profiles", id, "cancel")).then(page.refresh);
    return tools(
      status === "ready" && downloadButton(page, "JSON", pathOf("profiles", id, "profile.json"), `Download ${name}`),
      status === "calibrating" ? button("Cancel", cancel, `Cancel ${name}`) : button("Delete", remove, `Delete ${name}`),
    );
  }
  const tones = { ready: "pass", calibrating: "running", failed: "error" };
  const columns = [
    ["Profile", "name lead", ({ id, name, files }) => [name, small(files.join() !== name && some(files)), small(id)]],
    ["Status", "", (profile) => (isShort(profile) ? badge("warn", "too few times") : badge(tones[profile.status] ?? profile.status, profile.status))],
    ["Archive", "state", about],
    ["Made (UTC)", "whole wide", ({ created_at }) => utc(created_at)],
    ["", "", actions],
  ];

  page.show(heading("Profiles"), adding.element, el("h2", {}, "Latest profiles"), holder);
  let before = null;
  await page.poll(async () => {
    const { items } = await list("profiles");
    redraw(holder, items.length ? table(columns, items, "stacked") : empty("No profiles yet."));
    if (before !== holder.drawn) adding.profile.refresh();
    before = holder.drawn;
  });
}
