// What is normal in a trusted archive.

import { list, pathOf, post, request } from "./api.js";
import { badge, button, el, empty, field, form, heading, primary, redraw, table } from "./dom.js";
import { sendAll } from "./transfers.js";
import { utc } from "./wording.js";

/** A choice among the profiles that are ready, for a form. */
export function profileField(label = "Profile (optional)", name = "profile") {
  const choice = el("select", { name }, el("option", { value: "" }, "None"));
  const refill = async () => {
    const ready = (await list("profiles")).items.filter(({ status }) => status === "ready");
    const known = new Set([...choice.options].map((option) => option.value));
    choice.append(...ready.filter(({ id }) => !known.has(id)).map(({ id, name }) => el("option", { value: id }, name)));
  };
  choice.addEventListener("focus", () => refill().catch(() => {}));
  refill().catch(() => {}); // the page's own requests report an outage
  return field(label, choice);
}

function about({ summary, error }) {
  if (!summary) return error?.detail ?? "";
  const { times, days, seasons, grid, shortfall } = summary;
  const size = `${times} times over ${Number(days.toPrecision(3))} days (${Object.keys(seasons).join(", ")})`;
  return [size, el("small", {}, shortfall ?? `${grid.kind}, ${grid.points.toLocaleString()} points`)];
}

export async function profilesView(page) {
  const holder = el("div");

  function actions({ id, status }) {
    async function download() {
      const file = await (await request("GET", pathOf("profiles", id, "profile.json"))).blob();
      el("a", { href: URL.createObjectURL(file), download: "profile.json" }).click();
    }
    const remove = () => confirm("Delete this profile?") && request("DELETE", pathOf("profiles", id)).then(refresh);
    return el("div", { class: "tools" }, status === "ready" && button("Download", download), button("Delete", remove));
  }
  const columns = [
    ["Profile", "name", ({ id, name }) => [name, el("small", {}, id)]],
    ["Status", "", ({ status }) => badge(status)],
    ["Archive", "", about],
    ["Made (UTC)", "whole", ({ created_at }) => utc(created_at)],
    ["", "", actions],
  ];

  async function refresh() {
    const { items } = await list("profiles");
    redraw(holder, items.length ? table(columns, items) : empty("No profiles yet."));
  }

  const files = el("input", { type: "file", multiple: true, required: true, "aria-label": "archive" });
  const bar = el("progress", { hidden: true, "aria-label": "Upload" });
  async function submit({ name, extend }) {
    bar.hidden = false;
    const dataset = await sendAll(files.files).finally(() => (bar.hidden = true));
    await post("profiles", { dataset, name: name.trim() || null, extend: extend || null });
    adding.reset();
    await refresh();
  }
  const adding = form(
    { class: "card" },
    submit,
    el(
      "div",
      { class: "fields" },
      field("Analyses or a physics model, on your grid", files),
      field("Name (optional)", el("input", { name: "name", maxlength: 200 })),
      profileField("Add to a profile (optional)", "extend"),
    ),
    primary("Calibrate"),
    bar,
  );
  page.show(heading("Profiles"), holder, el("h2", {}, "New profile"), adding);
  await page.poll(refresh);
}
