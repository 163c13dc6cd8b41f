// The explorer: any field of an audit at any level and time. The address holds the view.

import { get, pathOf, request } from "./api.js";
import { badge, el, heading, link, redraw, reported, route } from "./dom.js";
import { controls, layersOf, lead } from "./explorer-controls.js";
import { decoded, figures, valuesAt } from "./map.js";
import { placeAt, placeName, spanKm } from "./projection.js";
import { utc } from "./wording.js";

const MAPS_KEPT = 40;
const RETRY_MS = 1000;
const MOST_TRIES = 30;
const PLAY_MS = 700;
const STORM_SPAN_KM = 2400;
const WIDEST_SPAN_KM = 12000;
const CURSOR_STEP = 0.02; // of the map, for one key press
const DEFAULTS = { metric: "main", band: "all", zone: "all", regime: "all" };
const FREE_COLOURS = { low: null, high: null, difference: null };
const WHOLE = { lat: null, lon: null, span_km: null, storm: null };
const HELP =
  "On the map, the arrow keys move the cursor; comma and full stop step through time; Page Up and Page Down change the level; " +
  "plus, minus and a double click zoom; Enter centres on the cursor; 0 shows the whole domain.";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const given = (view) => Object.entries(view).filter(([name, value]) => value != null && value !== "" && value !== DEFAULTS[name]);
const queryOf = (view) => String(new URLSearchParams(given(view).sort(([a], [b]) => a.localeCompare(b))));
const fieldOf = ({ check, metric, variable, band, level_hpa }) => queryOf({ check, metric, variable, band, level_hpa: Number(level_hpa) || null });
const isSameField = (one, other) => fieldOf(one) === fieldOf(other);
const rounded = (value, digits) => Number(value.toFixed(digits));

/** A function that gives the map for a query. It keeps the latest maps, so that stepping back is instant. */
function mapsOf(page, id) {
  const kept = new Map();
  return async ({ storm, ...view }) => {
    const query = queryOf(view);
    if (kept.has(query)) return kept.get(query);
    const response = await request("GET", `${pathOf("audits", id, "map")}?${query}`, undefined, { signal: page.signal });
    const map = await decoded(await response.json());
    kept.set(query, map).set(queryOf(map.view), map);
    for (const old of [...kept.keys()].slice(0, -MAPS_KEPT)) kept.delete(old);
    return map;
  };
}

export async function explorerView(page, id) {
  await page.poll(async () => {
    const [audit, choices] = await Promise.all([get(pathOf("audits", id)), get(pathOf("audits", id, "explorer"))]);
    if (!page.signal.aborted) explore(page, audit, choices);
    return false;
  });
}

function explore(page, audit, choices) {
  const fetchMap = mapsOf(page, audit.id);
  let view = Object.keys(page.query).length ? { ...page.query } : Object.fromEntries(new URLSearchParams(choices.first_query));
  let [map, step, cursor, isLoading, isPlaying] = [null, 0, null, false, false];

  const title = el("h2", {});
  const time = el("output", { class: "time" });
  const notes = el("div", { class: "notes", role: "status" });
  const readout = el("output", { class: "readout", "aria-label": "Under the cursor" });
  const meaning = el("span", { class: "note" });
  const finding = el("div");
  const panels = el("div", { class: "maps", tabindex: 0, role: "application", "aria-label": "Maps", "aria-describedby": "map-keys" });
  const tool = (text, label, onclick) => el("button", { type: "button", "aria-label": label, title: label, onclick }, text);
  const play = el("button", { type: "button", onclick: togglePlaying }, "Play");
  const { menus, slider, update } = controls(choices, { change, redrawn, toStep, zoomTo });
  const stepper = el("div", { class: "stepper" }, tool("◀", "Earlier", () => toStep(step - 1)), slider, tool("▶", "Later", () => toStep(step + 1)), play, time);

  function change(changes) {
    view = { ...view, ...changes };
    load();
  }

  function redrawn(changes) {
    change({ ...FREE_COLOURS, ...changes });
  }

  /** The colours stay as they are, so that growth can be seen. A chosen storm stays in the middle. */
  function toStep(index) {
    if (!map?.steps[index]) return;
    step = index;
    const { start, lead_hours, time } = map.steps[index];
    const [, lat, lon] = choices.storms[view.storm]?.track.find(([when]) => when === time) ?? [];
    change({ lead_hours, start: view.start && start, time: null, ...(lat != null && { lat, lon }) });
  }

  function toLevel(by) {
    const [layers, index] = layersOf(choices, view, map);
    const [level_hpa, top_hpa] = layers[index + by] ?? [];
    if (level_hpa) redrawn({ level_hpa, top_hpa });
  }

  function zoomTo(where) {
    const storm = choices.storms[where];
    if (storm) {
      const [, lat, lon] = storm.track.find(([when]) => when === storm.time);
      const regime = (view.regime ?? "all") === "all" && choices.regimes.includes("cyclone") ? "cyclone" : view.regime;
      const span_km = Math.max(STORM_SPAN_KM, map?.largest.span_km ?? 0); // wider on a coarse grid
      redrawn({ storm: where, lat, lon, span_km, time: storm.time, start: storm.start, member: storm.member, regime });
    } else if (where === "largest" && map) redrawn({ ...map.largest, storm: null });
    else if (where === "seam") redrawn({ ...WHOLE, zone: "seam" });
    else if (where === "whole") redrawn({ ...WHOLE, zone: view.zone === "seam" ? null : view.zone });
  }

  function zoom(factor, at = cursor) {
    const place = map && placeAt(map.projection, at ?? [0.5, 0.5]);
    if (!place) return;
    const span = Math.max(Number(view.span_km ?? spanKm(map.projection)) * factor, 1);
    if (span > WIDEST_SPAN_KM) return zoomTo("whole");
    cursor &&= [0.5, 0.5];
    change({ lat: rounded(place.lat, 3), lon: rounded(place.lon, 3), span_km: rounded(span, 1), storm: null });
  }

  async function togglePlaying() {
    const turn = (isPlaying = !isPlaying && Symbol());
    play.textContent = isPlaying ? "Pause" : "Play";
    while (turn && isPlaying === turn && !page.signal.aborted) {
      if (!isLoading && map) toStep((step + 1) % map.steps.length);
      await pause(PLAY_MS);
    }
  }

  function point(at) {
    cursor = at;
    const place = map && at && placeAt(map.projection, at);
    for (const mark of panels.querySelectorAll(".cursor")) {
      mark.hidden = !place;
      if (place) mark.style = `left: ${100 * at[0]}%; top: ${100 * at[1]}%`;
    }
    const parts = place ? [placeName(place), ...valuesAt(map, at, choices.zones.includes("seam"))] : ["Point at the map to read a value."];
    readout.textContent = map ? parts.join(" · ") : "";
  }

  function pointerAt({ target, clientX, clientY }) {
    const box = target.closest(".plot")?.getBoundingClientRect();
    return box && [(clientX - box.left) / box.width, (clientY - box.top) / box.height].map((share) => Math.min(Math.max(share, 0), 1));
  }

  function nudge(across, down) {
    point((cursor ?? [0.5, 0.5]).map((share, axis) => Math.min(Math.max(share + CURSOR_STEP * [across, down][axis], 0), 1)));
  }

  const keys = new Map([
    ["ArrowLeft", () => nudge(-1, 0)],
    ["ArrowRight", () => nudge(1, 0)],
    ["ArrowUp", () => nudge(0, -1)],
    ["ArrowDown", () => nudge(0, 1)],
    [",", () => toStep(step - 1)],
    [".", () => toStep(step + 1)],
    ["PageUp", () => toLevel(1)],
    ["PageDown", () => toLevel(-1)],
    ["+", () => zoom(0.5)],
    ["=", () => zoom(0.5)],
    ["-", () => zoom(2)],
    ["Enter", () => zoom(1)],
    ["0", () => zoomTo("whole")],
  ]);
  panels.addEventListener("keydown", (event) => {
    if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys.get(event.key)();
  });
  for (const kind of ["pointermove", "pointerdown"]) panels.addEventListener(kind, (event) => point(pointerAt(event) ?? cursor));
  panels.addEventListener("dblclick", (event) => pointerAt(event) && zoom(0.5, pointerAt(event)));

  function showChoices() {
    if (page.signal.aborted) return;
    history.replaceState(null, "", `${route("explore", audit.id)}?${queryOf(view)}`);
    update(view, map, step);
    const shown = choices.findings.find(({ query }) => isSameField(view, Object.fromEntries(new URLSearchParams(query))));
    redraw(finding, shown && el("p", { class: "shown" }, badge(shown.severity), " ", shown.headline));
    stepper.hidden = !map;
    for (const control of stepper.querySelectorAll("button, input")) control.hidden = !(map?.steps.length > 1);
  }

  function showMap() {
    const { lead_hours, time: valid } = map.steps[map.step];
    title.textContent = map.title;
    time.textContent = `${lead(lead_hours)} · ${utc(valid)} UTC`;
    meaning.textContent = map.meaning;
    redraw(notes, map.notes.map((note) => el("p", { class: "problem warn" }, note)));
    panels.replaceChildren(...figures(map));
    panels.hidden = false;
    point(cursor);
  }

  /** An older map is taken away, so that it cannot pass for the one that was asked for. */
  function showRefusal(error) {
    const wayOut = error.status === 422 ? link("Start again.", "explore", audit.id) : link("Back to the report.", "audits", audit.id);
    redraw(notes, el("p", { class: "problem fail" }, error.message, " ", wayOut));
    title.textContent = time.textContent = meaning.textContent = readout.textContent = "";
    panels.hidden = true;
    panels.replaceChildren();
    if (error.status === 410) explorer.classList.add("gone");
    if (isPlaying) togglePlaying();
  }

  /** One request at a time. Choices made meanwhile are drawn next, and those in between are skipped. */
  const load = reported(async () => {
    showChoices();
    if (isLoading) return;
    isLoading = true;
    explorer.ariaBusy = "true";
    for (let asked = null, tries = 0; asked !== view && !page.signal.aborted; ) {
      asked = view;
      try {
        map = await fetchMap(asked);
        if (asked === view) [asked, step] = [(view = { ...map.view, storm: view.storm }), map.step];
        showChoices();
        showMap();
      } catch (error) {
        const isPassing = error.mayPass && error.status !== 500 && ++tries < MOST_TRIES;
        if (!isPassing) showRefusal(error);
        else {
          redraw(notes, el("p", { class: "problem" }, `${error.message.replace(" Ask again.", "")} This page keeps trying.`));
          await pause(RETRY_MS);
          asked = null;
        }
      }
    }
    isLoading = false;
    explorer.ariaBusy = null;
  });

  function findingLink({ severity, headline, query }, index) {
    function onclick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      history.pushState(null, "", event.currentTarget.href);
      view = Object.fromEntries(new URLSearchParams(query));
      load();
      explorer.scrollIntoView({ block: "start" });
    }
    return el("li", {}, badge(severity), el("a", { href: `${route("explore", audit.id)}?${query}`, onclick }, `${index + 1}. ${headline}`));
  }

  const zooms = [tool("+", "Zoom in", () => zoom(0.5, null)), tool("−", "Zoom out", () => zoom(2, null))];
  const fit = el("button", { type: "button", onclick: () => redrawn({}) }, "Fit colours");
  const explorer = el(
    "section",
    { class: "explorer" },
    el("div", { class: "choices" }, menus),
    finding,
    el("div", { class: "caption" }, title, meaning, el("span", { class: "busy note" }, "Drawing…"), el("div", { class: "tools" }, zooms, fit)),
    stepper,
    notes,
    readout,
    panels,
    el("p", { class: "note", id: "map-keys" }, HELP),
  );
  const findings = choices.findings.length > 0 && [el("h2", {}, "Findings"), el("ul", { class: "finding-links" }, choices.findings.map(findingLink))];
  page.show(heading(audit.forecast_name, badge(audit.verdict), link("Report", "audits", audit.id)), explorer, findings);
  load();
}
