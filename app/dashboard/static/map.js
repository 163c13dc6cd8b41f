// Paints a map that a worker has drawn: each panel's pixels, its lines, and its keys.

import { el, svg } from "./dom.js";
import { sentence, words } from "./wording.js";

const [MARKED, IN_REGIME, ZONE_SHIFT] = [1, 2, 2];
const ZONES = ["fine", "seam", "coarse"];
const COLOURS = { marked: "#e6007e", missing: "#e2e5e9", outside: "#ffffff" };

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/** The service's answer, with each panel's values and flags as arrays. */
export async function decoded(map) {
  for (const panel of map.panels) {
    panel.values = new Float32Array(await unpacked(panel.values));
    panel.flags = new Uint8Array(await unpacked(panel.flags));
  }
  return map;
}

/** Five digits, so that a height or a pressure keeps its last whole one. */
export function reading(value) {
  const size = Math.abs(value);
  const text = size && (size < 1e-3 || size >= 1e7) ? value.toExponential(2) : String(Number(value.toPrecision(size >= 100 ? 5 : 3)));
  return text.replace("-", "−");
}

function painted({ values, flags, scale }, { columns, rows }) {
  const bytesOf = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)).concat(255);
  const classes = scale.colours.map(bytesOf);
  const [marked, missing, outside] = Object.values(COLOURS).map(bytesOf);
  const image = new ImageData(columns, rows);
  values.forEach((value, pixel) => {
    let index = 0;
    while (index < classes.length - 1 && value >= scale.bounds[index + 1]) index++;
    const special = value === Infinity ? outside : flags[pixel] & MARKED ? marked : Number.isNaN(value) && missing;
    image.data.set(special || classes[index], 4 * pixel);
  });
  const canvas = el("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A path along the sides of pixels, so that it follows the model's own cells. */
function outline({ values, flags }, { columns }, isIn) {
  const sides = [];
  const differs = (one, other) => other >= 0 && isIn(flags[one]) !== isIn(flags[other]) && values[one] !== Infinity && values[other] !== Infinity;
  for (let pixel = 0; pixel < flags.length; pixel++) {
    const [x, y] = [pixel % columns, Math.floor(pixel / columns)];
    if (x && differs(pixel, pixel - 1)) sides.push(`M${x} ${y}v1`);
    if (differs(pixel, pixel - columns)) sides.push(`M${x} ${y}h1`);
  }
  return sides.join("");
}

function linesOf(map, panel) {
  const regime = outline(panel, map.projection, (flags) => flags & IN_REGIME);
  const seam = outline(panel, map.projection, (flags) => ZONES[flags >> ZONE_SHIFT] === "coarse");
  return [
    ...map.lines,
    ...panel.lines,
    { kind: "halo", path: seam },
    { kind: "seam", path: seam, label: "Seam" },
    { kind: "halo", path: regime },
    { kind: "regime", path: regime, label: `${sentence(words(map.view.regime))} regime` },
  ].filter(({ path }) => path);
}

function colourBar({ colours, labels, units }) {
  const boxes = colours.map((colour) => el("i", { style: `background: ${colour}` }));
  const bar = el("div", {}, el("div", {}, boxes), el("div", {}, labels.map((label) => el("b", {}, label))));
  return el("div", { class: "scale" }, bar, el("span", { class: "whole" }, units));
}

function legend(panel, lines) {
  const key = (kind, label) => el("span", {}, el("i", { class: kind }), label);
  return el(
    "div",
    { class: "legend" },
    panel.marked && key("marked", panel.marked),
    lines.filter(({ label }) => label).map(({ kind, label }) => key(kind, label)),
    panel.values.some(Number.isNaN) && key("missing", "Left out or missing"),
  );
}

function statistics({ view, units }, { statistics: { least, mean, rms, greatest } }) {
  if (mean === undefined) return "";
  const where = view.zone === "all" ? "Whole domain" : `${sentence(view.zone)} zone`;
  return `${where}: ${reading(least)} to ${reading(greatest)} ${units}, mean ${reading(mean)}, RMS ${reading(rms)}`;
}

/** A figure for each panel. Its `.plot` is the picture itself. */
export function figures(map) {
  const { columns, rows } = map.projection;
  const at = ({ x, y }) => `left: ${(100 * x) / columns}%; top: ${(100 * y) / rows}%`;
  return map.panels.map((panel) => {
    const lines = linesOf(map, panel);
    const paths = lines.map(({ kind, path }) => svg("path", { class: kind, d: path }));
    const texts = [...map.texts, ...panel.texts].map((text) => el("span", { class: text.kind, style: at(text) }, text.text));
    const picture = { class: "plot", role: "img", "aria-label": `${panel.name}: ${map.title}`, style: `aspect-ratio: ${columns} / ${rows}` };
    const overlay = svg("svg", { viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none" }, paths);
    return el(
      "figure",
      { style: `--aspect: ${columns / rows}` },
      map.panels.length > 1 && el("figcaption", {}, panel.name === "Difference" ? "Forecast minus reference" : panel.name),
      el("div", picture, painted(panel, map.projection), overlay, texts, el("i", { class: "cursor", hidden: true })),
      colourBar(panel.scale),
      legend(panel, lines),
      el("small", {}, statistics(map, panel)),
    );
  });
}

/** What the panels hold at a place, where `across` and `down` run from 0 to 1. */
export function valuesAt(map, [across, down], isStretched) {
  const { columns, rows } = map.projection;
  const pixel = Math.min(Math.floor(down * rows), rows - 1) * columns + Math.min(Math.floor(across * columns), columns - 1);
  const { flags, values } = map.panels[0];
  if (values[pixel] === Infinity) return ["outside the grid"];
  const said = (value) => (Number.isFinite(value) ? `${reading(value)} ${map.units}`.trim() : "no value");
  return [
    ...map.panels.map((panel) => `${panel.name} ${said(panel.values[pixel])}`),
    isStretched && `${ZONES[flags[pixel] >> ZONE_SHIFT]} zone`,
    flags[pixel] & IN_REGIME && `in the ${words(map.view.regime)} regime`,
  ].filter(Boolean);
}
