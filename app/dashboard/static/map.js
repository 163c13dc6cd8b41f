// Paints a map that a worker has drawn: each panel's pixels, its lines, and its keys.

import { el, svg } from "./dom.js";
import { sentence, words } from "./wording.js";

const [MARKED, IN_REGIME, ZONE_SHIFT] = [1, 2, 2];
const ZONES = ["fine", "seam", "coarse"];
const IN_COARSE_ZONE = ZONES.indexOf("coarse") << ZONE_SHIFT;
const COLOURS = { marked: "#e6007e", missing: "#e2e5e9", outside: "#ffffff" };

async function unpacked(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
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

/** A colour as the four bytes of one pixel. */
const pixelOf = (colour) => new Uint32Array(Uint8Array.of(...[1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)), 255).buffer)[0];

function painted({ values, flags, scale: { colours, bounds } }, { columns, rows }) {
  const classes = Uint32Array.from(colours, pixelOf);
  const [marked, missing, outside] = Object.values(COLOURS).map(pixelOf);
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < values.length; at++) {
    const value = values[at];
    let index = 0;
    while (index < classes.length - 1 && value >= bounds[index + 1]) index++;
    pixels[at] = value === Infinity ? outside : flags[at] & MARKED ? marked : Number.isNaN(value) ? missing : classes[index];
  }
  const canvas = el("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A path between pixels that differ in a flag. It runs along their sides, and so follows the model's own cells. */
function outline({ values, flags }, { columns, rows }, flag) {
  const sides = [];
  for (let y = 0, at = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++, at++) {
      if (values[at] === Infinity) continue;
      if (x && (flags[at] ^ flags[at - 1]) & flag && values[at - 1] !== Infinity) sides.push(`M${x} ${y}v1`);
      if (y && (flags[at] ^ flags[at - columns]) & flag && values[at - columns] !== Infinity) sides.push(`M${x} ${y}h1`);
    }
  }
  return sides.join("");
}

function linesOf(map, panel) {
  const regime = outline(panel, map.projection, IN_REGIME);
  const seam = outline(panel, map.projection, IN_COARSE_ZONE);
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
    panel.values.includes(NaN) && key("missing", "Left out or missing"),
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
