// The explorer's choices. They are made once and then updated, so that they keep the focus.

import { el, field, redraw } from "./dom.js";
import { sentence, utc, words } from "./wording.js";

export const lead = (hours) => `${hours < 0 ? "" : "+"}${hours} h`;
const layerName = ([level, top]) => (top ? `${level}–${top} hPa` : `${level} hPa`);
const isField = (view) => (one) =>
  one.check === (view.check ?? null) && one.metric === (view.metric ?? "main") && one.variable === (view.variable ?? null);

function menu(label, choose) {
  const input = el("select", { "aria-label": label, onchange: () => choose(input.value) });
  const holder = field(label, input);
  /** Each of `options` is [value, text, group]. With no choice to make, the menu is hidden. */
  holder.offer = (options, chosen, fewest = 2) => {
    const option = ([value, text]) => el("option", { value }, text);
    const groups = Map.groupBy(options, ([, , group]) => group);
    redraw(input, [...groups].map(([label, own]) => (label ? el("optgroup", { label }, own.map(option)) : own.map(option))));
    input.value = String(chosen);
    holder.hidden = options.length < fewest;
  };
  return holder;
}

/** The levels or layers of the field in `view`, from the ground up, and the index of the one shown. */
export function layersOf(choices, view, map) {
  const layers = view.check ? (choices.fields.find(isField(view))?.layers ?? []) : (map?.levels_hpa ?? []).map((level) => [level, null]);
  return [layers, layers.findIndex(([level, top]) => level === Number(view.level_hpa) && top === (Number(view.top_hpa) || null))];
}

/** `actions` has what the choices do: change, redrawn (which also frees the colours), toStep and zoomTo. */
export function controls(choices, actions) {
  let shown = { view: {}, map: null };

  function chooseField(index) {
    const { check, metric, variable, layers } = choices.fields[index];
    const apart = ([level]) => Math.abs(level - (shown.view.level_hpa ?? 500));
    const [level_hpa, top_hpa] = check ? (layers.toSorted((a, b) => apart(a) - apart(b))[0] ?? []) : [shown.view.level_hpa];
    actions.redrawn({ check, metric, variable, level_hpa, top_hpa, band: null });
  }

  function chooseLayer(index) {
    const [level_hpa, top_hpa] = layersOf(choices, shown.view, shown.map)[0][index];
    actions.redrawn({ level_hpa, top_hpa });
  }

  const menus = {
    field: menu("Field", chooseField),
    level: menu("Level", chooseLayer),
    band: menu("Scales", (band) => actions.redrawn({ band })),
    start: menu("Start (UTC)", (start) => actions.change({ start, storm: null })),
    member: menu("Member", (member) => actions.change({ member, storm: null })),
    zone: menu("Zone", (zone) => actions.redrawn({ zone, lat: null, lon: null, span_km: null, storm: null })),
    regime: menu("Outline", (regime) => actions.change({ regime })),
    zoom: menu("Zoom to", actions.zoomTo),
  };
  const slider = el("input", { type: "range", min: 0, max: 0, "aria-label": "Lead", oninput: () => actions.toStep(slider.valueAsNumber) });

  function update(view, map, step) {
    shown = { view, map };
    const fields = choices.fields.map((one, index) => [index, one.title, one.check ? "Residuals" : "Variables"]);
    menus.field.offer(fields, choices.fields.findIndex(isField(view)), 1);
    const [layers, layer] = layersOf(choices, view, map);
    menus.level.offer(layers.map((one, index) => [index, layerName(one)]), layer, 1);
    menus.band.offer([["all", "all"], ["grid", "under 6 spacings"]], view.band ?? "all");
    menus.start.offer((map?.starts ?? []).map((start) => [start, utc(start)]), view.start);
    menus.member.offer((map?.members ?? []).map((member) => [member, String(member)]), view.member);
    menus.zone.offer(choices.zones.map((zone) => [zone, zone]), view.zone ?? "all");
    menus.regime.offer(choices.regimes.map((name) => [name, name === "all" ? "no regime" : words(name)]), view.regime ?? "all");
    const places = [
      ["whole", view.zone === "fine" ? "the fine zone" : "the whole domain"],
      ["largest", map?.panels[0].marked ? "the marked points" : "the largest values"],
      choices.zones.includes("seam") && ["seam", "the seam"],
      view.lat != null && view.storm == null && ["here", `${view.span_km} km around this place`],
      ...choices.storms.map(({ name }, index) => [index, sentence(name), "Storms"]),
    ];
    menus.zoom.offer(places.filter(Boolean), view.storm ?? (view.lat == null ? "whole" : "here"));
    if (!map) return;
    const time = map.steps[step];
    Object.assign(slider, { max: map.steps.length - 1, value: step, ariaValueText: `${lead(time.lead_hours)}, ${utc(time.time)} UTC` });
  }

  return { menus: Object.values(menus), slider, update };
}
